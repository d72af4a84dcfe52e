//! The kernels on AVX2.

use std::arch::x86_64::{__m128i, __m256, __m256i, _CMP_UNORD_Q};

use bytemuck::cast;
use pulp::x86::V3;

use super::block_float::Blocks;
use super::kernels::Kernels;

/// Compiles `work` for AVX2. Only a closure that is known to be `FnOnce` is inlined all the way.
#[inline(always)]
pub(in crate::executed) fn compile<T>(simd: V3, work: impl FnOnce() -> T) -> T {
    simd.vectorize(work)
}

/// Adds the products of one row with four columns.
///
/// A sum of two products of i16 may be 2^31, but 2^31 less that sum always fits a u32.
#[inline(always)]
fn add_row(V3 { avx, avx2, .. }: V3, row: i64, columns: __m256i, sums: __m256i) -> __m256i {
    let pairs = avx2._mm256_madd_epi16(avx._mm256_set1_epi64x(row), columns);
    let rests = avx2._mm256_sub_epi32(avx._mm256_set1_epi32(i32::MIN), pairs);
    let low_less_both_biases = avx2._mm256_or_si256(rests, avx._mm256_set1_epi64x(-1 << 32));
    let high = avx2._mm256_srli_epi64::<32>(rests);
    avx2._mm256_sub_epi64(sums, avx2._mm256_add_epi64(low_less_both_biases, high))
}

/// The columns of a 4 x 4 matrix of i16.
#[inline(always)]
fn transpose(V3 { avx2, .. }: V3, rows: __m256i) -> __m256i {
    const PAIRS: [u8; 16] = [0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15];
    let pairs = avx2._mm256_shuffle_epi8(rows, cast([PAIRS; 2]));
    avx2._mm256_permutevar8x32_epi32(pairs, cast([0, 4, 1, 5, 2, 6, 3, 7]))
}

impl Kernels for V3 {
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
        let mut pairs: [__m128i; 4] = cast(b);
        for pairs in &mut pairs {
            *pairs = self.ssse3._mm_shuffle_epi8(*pairs, cast(PAIRS));
        }
        cast(add_byte_rows::<4>(self, cast(a), pairs, cast(sums)))
    }

    /// Within the range that it accepts nothing overflows or is subnormal, so products are exact in
    /// f32, and a conversion to i32 does the rounding of each term.
    #[inline(always)]
    fn bf16_4x8x4(self, a: [u16; 32], b: [u16; 32], sums: [f32; 16]) -> Option<[f32; 16]> {
        let V3 { avx, avx2, .. } = self;
        let mut is_tame = true;
        for value in cast::<_, [u16; 64]>([a, b]) {
            is_tame &= (value << 1 == 0) | ((value << 1).wrapping_sub((127 - 40) << 8) < 80 << 8);
        }
        for value in cast::<_, [u32; 16]>(sums) {
            is_tame &=
                (value << 1 == 0) | ((value << 1).wrapping_sub((127 - 90) << 24) < 180 << 24);
        }
        if !is_tame {
            return None;
        }
        let (powers, one) = (cast([0x7F80_0000; 8]), avx._mm256_set1_ps(1.0));
        let (a, b, mut sums): ([__m256i; 2], [i64; 8], [__m256; 2]) =
            (cast(a), cast(b), cast(sums));
        for (a, sums) in a.into_iter().zip(&mut sums) {
            let mut top = avx._mm256_max_ps(
                avx._mm256_and_ps(*sums, powers),
                cast([(127 - 100) << 23; 8]),
            );
            let mut products = [one; 8];
            for (inner, product) in products.iter_mut().enumerate() {
                let lane = i32::from_le_bytes([0x80, 0x80, 2 * inner as u8, 2 * inner as u8 + 1]);
                let left = cast(avx2._mm256_shuffle_epi8(a, avx._mm256_set1_epi32(lane)));
                let right = avx._mm256_set1_epi64x(b[inner]);
                let right = cast(avx2._mm256_unpacklo_epi16(avx._mm256_setzero_si256(), right));
                *product = avx._mm256_mul_ps(left, right);
                let power = avx._mm256_mul_ps(
                    avx._mm256_and_ps(left, powers),
                    avx._mm256_and_ps(right, powers),
                );
                top = avx._mm256_max_ps(top, power);
            }
            let unit = avx2._mm256_sub_epi32(cast(top), avx._mm256_set1_epi32(23 << 23));
            let per_unit = cast(avx2._mm256_sub_epi32(avx._mm256_set1_epi32(254 << 23), unit));
            let mut total = avx._mm256_cvtps_epi32(avx._mm256_mul_ps(*sums, per_unit));
            for product in products {
                total = avx2._mm256_add_epi32(
                    total,
                    avx._mm256_cvtps_epi32(avx._mm256_mul_ps(product, per_unit)),
                );
            }
            *sums = avx._mm256_mul_ps(avx._mm256_cvtepi32_ps(total), cast(unit));
        }
        Some(cast(sums))
    }

    #[inline(always)]
    fn bf16_lanes(self, a: [u16; 32], b: [u16; 32], sums: [f32; 32]) -> Option<[f32; 32]> {
        let (a, b, mut sums): ([__m128i; 4], [__m128i; 4], [__m256; 4]) =
            (cast(a), cast(b), cast(sums));
        for ((sums, a), b) in sums.iter_mut().zip(a).zip(b) {
            let a = self
                .avx2
                ._mm256_slli_epi32::<16>(self.avx2._mm256_cvtepu16_epi32(a));
            let b = self
                .avx2
                ._mm256_slli_epi32::<16>(self.avx2._mm256_cvtepu16_epi32(b));
            *sums = self.fma._mm256_fmadd_ps(cast(a), cast(b), *sums);
        }
        has_no_nan(self, &sums).then_some(cast(sums))
    }

    #[inline(always)]
    fn bfp16_8x8x8(self, a: Blocks, b: Blocks, sums: [f32; 64]) -> Option<[f32; 64]> {
        let V3 { avx, avx2, .. } = self;
        // A block of zeros has the exponent 0, and may as well have any other.
        let (mut is_tame, mut exponents) = (true, [a.exponents, b.exponents]);
        let blocks: [u64; 16] = cast([a.mantissas, b.mantissas]);
        for (exponent, block) in exponents.as_flattened_mut().iter_mut().zip(blocks) {
            *exponent = if block == 0 { 133 } else { *exponent };
            is_tame &= exponent.wrapping_sub(133 - 60) < 120;
        }
        if !is_tame {
            return None;
        }
        let columns: [[u16; 4]; 8] = cast(b.mantissas);
        let mut pairs = [[0u16; 8]; 4];
        for (column, rows) in columns.into_iter().enumerate() {
            for (pairs, pair) in pairs.iter_mut().zip(rows) {
                pairs[column] = pair;
            }
        }
        let products = add_byte_rows::<8>(self, cast(a.mantissas), cast(pairs), cast([0i32; 64]));
        let of_b = avx2._mm256_cvtepu8_epi32(cast([exponents[1]; 2]));
        let mut sums: [__m256; 8] = cast(sums);
        for ((sums, products), of_a) in sums.iter_mut().zip(products).zip(exponents[0]) {
            let field =
                avx2._mm256_add_epi32(of_b, avx._mm256_set1_epi32(i32::from(of_a) - 2 * 133 + 127));
            let unit = cast(avx2._mm256_slli_epi32::<23>(field));
            *sums = self
                .fma
                ._mm256_fmadd_ps(avx._mm256_cvtepi32_ps(products), unit, *sums);
        }
        has_no_nan(self, &sums).then_some(cast(sums))
    }

    #[inline(always)]
    fn permute(self, bytes: [u8; 128], sources: [u8; 64]) -> [u8; 64] {
        let V3 { avx, avx2, .. } = self;
        let (pieces, mut halves): ([__m128i; 8], [__m256i; 2]) = (cast(bytes), cast(sources));
        for half in &mut halves {
            let mut found = avx._mm256_setzero_si256();
            for (index, piece) in pieces.into_iter().enumerate() {
                // A source outside this piece gets its top bit set, which gives zero.
                let within = avx2._mm256_xor_si256(*half, avx._mm256_set1_epi8(16 * index as i8));
                let within = avx2._mm256_adds_epu8(within, avx._mm256_set1_epi8(0x70));
                let piece = avx2._mm256_broadcastsi128_si256(piece);
                found = avx2._mm256_or_si256(found, avx2._mm256_shuffle_epi8(piece, within));
            }
            *half = found;
        }
        cast(halves)
    }
}

/// Adds the products of rows of eight bytes with a matrix, each two rows of which are interleaved.
#[inline(always)]
fn add_byte_rows<const ROWS: usize>(
    simd: V3,
    rows: [i64; ROWS],
    pairs: [__m128i; 4],
    mut sums: [__m256i; ROWS],
) -> [__m256i; ROWS] {
    let V3 { avx2, sse2, .. } = simd;
    for (sums, row) in sums.iter_mut().zip(rows) {
        let row = avx2._mm256_cvtepi8_epi16(sse2._mm_set1_epi64x(row));
        let factors = [
            avx2._mm256_shuffle_epi32::<0x00>(row),
            avx2._mm256_shuffle_epi32::<0x55>(row),
            avx2._mm256_shuffle_epi32::<0xAA>(row),
            avx2._mm256_shuffle_epi32::<0xFF>(row),
        ];
        for (factor, pairs) in factors.into_iter().zip(pairs) {
            let products = avx2._mm256_madd_epi16(factor, avx2._mm256_cvtepi8_epi16(pairs));
            *sums = avx2._mm256_add_epi32(*sums, products);
        }
    }
    sums
}

/// The payload of a NaN depends on the way it was computed, so only one way may compute it.
#[inline(always)]
fn has_no_nan(V3 { avx, .. }: V3, values: &[__m256]) -> bool {
    let mut found = avx._mm256_setzero_ps();
    for &[a, b] in values.as_chunks().0 {
        found = avx._mm256_or_ps(found, avx._mm256_cmp_ps::<_CMP_UNORD_Q>(a, b));
    }
    avx._mm256_movemask_ps(found) == 0
}
