//! The frequent products and the shuffle, in forms that a machine's vectors can speed up.
//!
//! Operands are row-major, and each product is added to the sums that it is given.

use super::block_float::Blocks;

/// The methods as given are portable. Those for floats may decline, and leave it to the general way.
pub(in crate::executed) trait Kernels: Copy {
    fn i16_4x4x4(self, a: [i16; 16], b: [i16; 16], sums: [i64; 16]) -> [i64; 16] {
        product::<_, _, 4, 4, _>(&a, &b, sums, |sum, a, b| {
            sum.wrapping_add(i64::from(a) * i64::from(b))
        })
    }

    fn i16_4x4x8(self, a: [i16; 16], b: [i16; 32], sums: [i64; 32]) -> [i64; 32] {
        product::<_, _, 4, 8, _>(&a, &b, sums, |sum, a, b| {
            sum.wrapping_add(i64::from(a) * i64::from(b))
        })
    }

    fn i8_4x8x8(self, a: [i8; 32], b: [i8; 64], sums: [i32; 32]) -> [i32; 32] {
        product::<_, _, 8, 8, _>(&a, &b, sums, |sum, a, b| {
            sum.wrapping_add(i32::from(a) * i32::from(b))
        })
    }

    #[inline(always)]
    fn i8_8x8x8(self, a: [[i8; 32]; 2], b: [i8; 64], sums: [[i32; 32]; 2]) -> [[i32; 32]; 2] {
        [
            self.i8_4x8x8(a[0], b, sums[0]),
            self.i8_4x8x8(a[1], b, sums[1]),
        ]
    }

    /// On AIE2.
    fn bf16_4x8x4(self, _a: [u16; 32], _b: [u16; 32], _sums: [f32; 16]) -> Option<[f32; 16]> {
        None
    }

    /// On AIE2P.
    fn bf16_lanes(self, _a: [u16; 32], _b: [u16; 32], _sums: [f32; 32]) -> Option<[f32; 32]> {
        None
    }

    /// With B transposed.
    fn bfp16_8x8x8(self, _a: Blocks, _b: Blocks, _sums: [f32; 64]) -> Option<[f32; 64]> {
        None
    }

    #[inline(always)]
    fn permute(self, bytes: [u8; 128], sources: [u8; 64]) -> [u8; 64] {
        sources.map(|source| bytes[usize::from(source & 127)])
    }
}

#[derive(Clone, Copy)]
pub(in crate::executed) struct Portable;

impl Kernels for Portable {}

#[inline(always)]
fn product<T: Copy, Sum: Copy, const INNER: usize, const COLUMNS: usize, const SUMS: usize>(
    a: &[T],
    b: &[T],
    mut sums: [Sum; SUMS],
    multiply_add: impl Fn(Sum, T, T) -> Sum,
) -> [Sum; SUMS] {
    for (sums, a) in sums.chunks_exact_mut(COLUMNS).zip(a.chunks_exact(INNER)) {
        for (&a, b) in a.iter().zip(b.chunks_exact(COLUMNS)) {
            for (sum, &b) in sums.iter_mut().zip(b) {
                *sum = multiply_add(*sum, a, b);
            }
        }
    }
    sums
}
