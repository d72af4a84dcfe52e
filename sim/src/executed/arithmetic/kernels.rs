//! The signed matrix products of the stock kernels, on AVX2 where the machine has it.
//!
//! Operands are row-major, and each product is added to the sums that it is given.

/// The methods as given are portable.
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

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::{__m128i, __m256i};

    use bytemuck::cast;
    use pulp::x86::V3;

    /// A sum of two products of i16 lies in -2^31 + 2^16 ..= 2^31. With this it fits a u32.
    const BIAS: i32 = 0x7FFF_0000;

    /// Adds the products of one row with four columns.
    #[inline(always)]
    fn add_row(simd: V3, row: i64, columns: __m256i, sums: __m256i) -> __m256i {
        let V3 { avx, avx2, .. } = simd;
        let pairs = avx2._mm256_madd_epi16(avx._mm256_set1_epi64x(row), columns);
        let pairs = avx2._mm256_add_epi32(pairs, avx._mm256_set1_epi32(BIAS));
        let low = avx2._mm256_and_si256(pairs, avx._mm256_set1_epi64x(0xFFFF_FFFF));
        let both = avx2._mm256_add_epi64(low, avx2._mm256_srli_epi64::<32>(pairs));
        let both = avx2._mm256_sub_epi64(both, avx._mm256_set1_epi64x(2 * i64::from(BIAS)));
        avx2._mm256_add_epi64(sums, both)
    }

    /// The columns of a 4 x 4 matrix of i16.
    #[inline(always)]
    fn transpose(V3 { avx2, .. }: V3, rows: __m256i) -> __m256i {
        const PAIRS: [u8; 16] = [0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15];
        let pairs = avx2._mm256_shuffle_epi8(rows, cast([PAIRS; 2]));
        avx2._mm256_permutevar8x32_epi32(pairs, cast([0, 4, 1, 5, 2, 6, 3, 7]))
    }

    impl super::Kernels for V3 {
        #[inline(always)]
        fn i16_4x4x4(self, a: [i16; 16], b: [i16; 16], sums: [i64; 16]) -> [i64; 16] {
            let (rows, mut sums): ([i64; 4], [__m256i; 4]) = (cast(a), cast(sums));
            let columns = transpose(self, cast(b));
            for (sums, row) in sums.iter_mut().zip(rows) {
                *sums = add_row(self, row, columns, *sums);
            }
            cast(sums)
        }

        #[inline(always)]
        fn i16_4x4x8(self, a: [i16; 16], b: [i16; 32], sums: [i64; 32]) -> [i64; 32] {
            let (rows, mut sums): ([i64; 4], [[__m256i; 2]; 4]) = (cast(a), cast(sums));
            let ([top, bottom], avx2): ([__m256i; 2], _) = (cast(b), self.avx2);
            let (left, right) = (
                avx2._mm256_permute4x64_epi64::<0xD8>(avx2._mm256_unpacklo_epi64(top, bottom)),
                avx2._mm256_permute4x64_epi64::<0xD8>(avx2._mm256_unpackhi_epi64(top, bottom)),
            );
            let columns = [transpose(self, left), transpose(self, right)];
            for (sums, row) in sums.iter_mut().zip(rows) {
                for half in 0..2 {
                    sums[half] = add_row(self, row, columns[half], sums[half]);
                }
            }
            cast(sums)
        }

        #[inline(always)]
        fn i8_4x8x8(self, a: [i8; 32], b: [i8; 64], sums: [i32; 32]) -> [i32; 32] {
            const PAIRS: [u8; 16] = [0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15];
            let V3 { avx2, ssse3, .. } = self;
            let (a, b): ([i64; 4], [__m128i; 4]) = (cast(a), cast(b));
            let mut pairs = [self.avx._mm256_setzero_si256(); 4];
            for (pairs, rows) in pairs.iter_mut().zip(b) {
                *pairs = avx2._mm256_cvtepi8_epi16(ssse3._mm_shuffle_epi8(rows, cast(PAIRS)));
            }
            let mut sums: [__m256i; 4] = cast(sums);
            for (sums, row) in sums.iter_mut().zip(a) {
                let row = avx2._mm256_cvtepi8_epi16(self.sse2._mm_set1_epi64x(row));
                let factors = [
                    avx2._mm256_shuffle_epi32::<0x00>(row),
                    avx2._mm256_shuffle_epi32::<0x55>(row),
                    avx2._mm256_shuffle_epi32::<0xAA>(row),
                    avx2._mm256_shuffle_epi32::<0xFF>(row),
                ];
                for (factor, pairs) in factors.into_iter().zip(pairs) {
                    *sums = avx2._mm256_add_epi32(*sums, avx2._mm256_madd_epi16(factor, pairs));
                }
            }
            cast(sums)
        }
    }
}
