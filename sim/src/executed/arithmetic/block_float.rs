//! bfp16: eight signed bytes m share an exponent e, and each stands for m x 2^(e-133).

use bytemuck::{Pod, Zeroable};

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

/// The exact product of each of `a`'s blocks with each of `b`'s.
#[inline(always)]
pub(in crate::executed) fn products(a: &Blocks, b: &Blocks) -> [[f64; 8]; 8] {
    // The sums stay below 2^24, so f32 holds them.
    let (mut rows, mut units) = ([[0f32; 8]; 8], [0.0; 8]);
    for (column, mantissas) in b.mantissas.iter().enumerate() {
        units[column] = unit(b.exponents[column]);
        for (row, &mantissa) in rows.iter_mut().zip(mantissas) {
            row[column] = mantissa.into();
        }
    }
    let mut products = [[0.0; 8]; 8];
    for (block, products) in products.iter_mut().enumerate() {
        let mut sums = [0f32; 8];
        for (&mantissa, row) in a.mantissas[block].iter().zip(&rows) {
            for (sum, &other) in sums.iter_mut().zip(row) {
                *sum += f32::from(mantissa) * other;
            }
        }
        for column in 0..8 {
            products[column] = f64::from(sums[column]) * units[column] * unit(a.exponents[block]);
        }
    }
    products
}
