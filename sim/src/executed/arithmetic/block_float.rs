//! bfp16: eight signed bytes m share an exponent e, and each stands for m x 2^(e-133).

use bytemuck::{Pod, Zeroable};

use super::fixed::Lane;
use super::float::{exponent, significand, with_sign};
use super::rounding::Rounding;

/// What an `ex` register holds.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(in crate::executed) struct Blocks {
    pub(in crate::executed) mantissas: [[i8; 8]; 8],
    pub(in crate::executed) exponents: [u8; 8],
}

impl Blocks {
    /// A block takes the largest exponent of its f32 values, or one more if a mantissa would round
    /// to +128. Subnormals count as zero.
    #[inline(always)]
    pub(in crate::executed) fn from_f32(values: &[[u32; 8]; 8], rounding: Rounding) -> Self {
        let mut blocks = Self::zeroed();
        for (block, values) in values.iter().enumerate() {
            let mut top = 0;
            for &value in values {
                top = top.max(exponent(value));
            }
            let mut mantissas = quantise(values, top, rounding);
            if mantissas.contains(&128) && top < 0xFF {
                top += 1;
                mantissas = quantise(values, top, rounding);
            }
            for (byte, mantissa) in blocks.mantissas[block].iter_mut().zip(mantissas) {
                *byte = mantissa.min(127) as i8;
            }
            blocks.exponents[block] = top as u8;
        }
        blocks
    }

    /// In memory each block's exponent comes before its mantissas.
    pub(in crate::executed) fn from_memory(bytes: [[u8; 9]; 8]) -> Self {
        let mut blocks = Self::zeroed();
        for (block, [exponent, mantissas @ ..]) in bytes.iter().enumerate() {
            blocks.exponents[block] = *exponent;
            blocks.mantissas[block] = bytemuck::cast(*mantissas);
        }
        blocks
    }

    pub(in crate::executed) fn to_memory(self) -> [[u8; 9]; 8] {
        std::array::from_fn(|block| {
            let mut bytes = [self.exponents[block]; 9];
            bytes[1..].copy_from_slice(bytemuck::bytes_of(&self.mantissas[block]));
            bytes
        })
    }
}

#[inline(always)]
fn quantise(values: &[u32; 8], top: i32, rounding: Rounding) -> [i32; 8] {
    let mut mantissas = [0; 8];
    for (mantissa, &value) in mantissas.iter_mut().zip(values) {
        let magnitude = if exponent(value) == 0 {
            0
        } else {
            significand(value)
        };
        let shift = (17 + top - exponent(value)).min(31) as u32;
        *mantissa = rounding.shift_right(with_sign(magnitude, value), shift);
    }
    mantissas
}

/// The value of a mantissa of 1.
#[inline(always)]
pub(in crate::executed) fn unit(exponent: u8) -> f64 {
    f64::from_bits((u64::from(exponent) + 1023 - 133) << 52)
}

/// The type of some blocks' mantissas, the mantissas, and the exponents.
type Factor<'a> = (Lane, &'a [u8], &'a [u8]);

/// The exact products of `a`'s first blocks, a row each, with all of `b`'s: 64 in all.
#[inline(always)]
pub(in crate::executed) fn products(a: Factor, b: Factor) -> [f64; 64] {
    let ((a_lane, a, a_exponents), (b_lane, b, b_exponents)) = (a, b);
    let columns = b_exponents.len();
    // The sums stay below 2^24, so f32 holds them.
    let (mut terms, mut units) = ([[0f32; 16]; 8], [0.0; 16]);
    for column in 0..columns {
        units[column] = unit(b_exponents[column]);
        for (term, values) in terms.iter_mut().enumerate() {
            values[column] = b_lane.get(b, 8 * column + term) as f32;
        }
    }
    let mut products = [0.0; 64];
    for (row, products) in products.chunks_exact_mut(columns).enumerate() {
        let mut sums = [0f32; 16];
        for (term, values) in terms.iter().enumerate() {
            let mantissa = a_lane.get(a, 8 * row + term) as f32;
            for (sum, &other) in sums.iter_mut().zip(values) {
                *sum += mantissa * other;
            }
        }
        for ((product, sum), unit_b) in products.iter_mut().zip(sums).zip(units) {
            *product = f64::from(sum) * unit_b * unit(a_exponents[row]);
        }
    }
    products
}
