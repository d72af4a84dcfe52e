//! The inner product of one kernel call, on AVX2 where the machine has it.
//!
//! Operands are 32-bit lanes: an f32, or two i16 that are neighbours along k. Both paths give the
//! same bits, since integers wrap and the product of two bf16 values is exact in f32.

/// Rows of sums computed together. Every micro-tile has a multiple of this many.
const BLOCK_ROWS: usize = 4;

/// Columns of sums computed together. Rows of B and of the sums are padded to a multiple of it.
pub(super) const BLOCK_COLUMNS: usize = 16;

/// A (rows x `depth`) and B (`depth` x `width`), both row-major.
pub(super) struct Operands<'a> {
    pub(super) a: &'a [u32],
    pub(super) b: &'a [u32],
    pub(super) depth: usize,
    pub(super) width: usize,
    pub(super) float: bool,
}

/// The two integers of a lane.
pub(super) fn halves(lane: u32) -> [i16; 2] {
    [lane as i16, (lane >> 16) as i16]
}

/// Adds A x B to `sums`.
#[allow(unsafe_code)]
pub(super) fn accumulate(operands: &Operands, sums: &mut [u32]) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        // SAFETY: the function is safe but for needing the two features that were just detected.
        return unsafe { avx2::accumulate(operands, sums) };
    }
    accumulate_portably(operands, sums);
}

pub(super) fn accumulate_portably(operands: &Operands, sums: &mut [u32]) {
    let Operands {
        a,
        b,
        depth,
        width,
        float,
    } = *operands;
    for (a_row, sums) in a.chunks_exact(depth).zip(sums.chunks_exact_mut(width)) {
        for (&a, b_row) in a_row.iter().zip(b.chunks_exact(width)) {
            let lanes = sums.iter_mut().zip(b_row);
            if float {
                for (sum, &b) in lanes {
                    *sum = (f32::from_bits(*sum) + f32::from_bits(a) * f32::from_bits(b)).to_bits();
                }
            } else {
                let [a0, a1] = halves(a).map(i32::from);
                for (sum, &b) in lanes {
                    let [b0, b1] = halves(b).map(i32::from);
                    *sum = sum.wrapping_add_signed((a0 * b0).wrapping_add(a1 * b1));
                }
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{BLOCK_COLUMNS, BLOCK_ROWS, Operands};

    #[target_feature(enable = "avx2,fma")]
    pub(super) fn accumulate(operands: &Operands, sums: &mut [u32]) {
        if operands.float {
            by_blocks(operands, sums, |sum, a, b| {
                cast(_mm256_fmadd_ps(cast(a), cast(b), cast(sum)))
            });
        } else {
            by_blocks(operands, sums, |sum, a, b| {
                _mm256_add_epi32(sum, _mm256_madd_epi16(a, b))
            });
        }
    }

    #[target_feature(enable = "avx2,fma")]
    fn by_blocks(
        operands: &Operands,
        sums: &mut [u32],
        multiply_add: impl Fn(__m256i, __m256i, __m256i) -> __m256i,
    ) {
        let Operands {
            a, b, depth, width, ..
        } = *operands;
        let blocks = width / BLOCK_COLUMNS;
        let b = b.as_chunks::<BLOCK_COLUMNS>().0;
        let sums = sums.as_chunks_mut::<BLOCK_COLUMNS>().0;
        let bands = a
            .chunks_exact(BLOCK_ROWS * depth)
            .zip(sums.chunks_exact_mut(BLOCK_ROWS * blocks));
        for (a, sums) in bands {
            let a: [&[u32]; BLOCK_ROWS] = std::array::from_fn(|row| &a[row * depth..][..depth]);
            for block in 0..blocks {
                let mut held: [[__m256i; 2]; BLOCK_ROWS] =
                    std::array::from_fn(|row| cast(sums[row * blocks + block]));
                for lane in 0..depth {
                    let [left, right]: [__m256i; 2] = cast(b[lane * blocks + block]);
                    for (held, a) in held.iter_mut().zip(a) {
                        let a = _mm256_set1_epi32(a[lane] as i32);
                        *held = [
                            multiply_add(held[0], a, left),
                            multiply_add(held[1], a, right),
                        ];
                    }
                }
                for (row, held) in held.into_iter().enumerate() {
                    sums[row * blocks + block] = cast(held);
                }
            }
        }
    }
}
