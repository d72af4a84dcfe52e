//! The two places where a core loses bits: f32 to bf16, and bf16 to block floats. Both work on
//! the bits of f32 values, in loops without branches, so that they vectorise.

use designs::Rounding;

const SIGN: u32 = 1 << 31;
const EXPONENT: u32 = 0xFF << 23;

/// Values along k that share one exponent in bfp16.
const BLOCK: usize = 8;

/// Rounds each value to bf16, which is the upper half of an f32.
pub(super) fn to_bf16(values: &mut [u32], rounding: Rounding) {
    match rounding {
        // Cutting bits goes toward zero, so a negative value first moves away from it.
        Rounding::Floor => round_each(values, |bits| (bits >> 31) * 0xFFFF),
        Rounding::Nearest => round_each(values, |bits| 0x7FFF + (bits >> 16 & 1)),
    }
}

fn round_each(values: &mut [u32], increment: impl Fn(u32) -> u32) {
    const QUIET: u32 = 1 << 22;
    for bits in values {
        let is_nan = (*bits & !SIGN) as i32 > EXPONENT as i32;
        let rounded = if is_nan {
            *bits | QUIET
        } else {
            bits.wrapping_add(increment(*bits))
        };
        *bits = rounded & 0xFFFF_0000;
    }
}

/// Converts A to bfp16: neighbours in a row share an exponent.
pub(super) fn rows_to_bfp16(values: &mut [u32], rounding: Rounding) {
    for block in values.as_chunks_mut::<BLOCK>().0 {
        let top = block
            .iter()
            .fold(0.0, |top, &bits| larger_power(top, bits, rounding));
        *block = block.map(|bits| quantise(bits, top, rounding));
    }
}

/// Converts B, whose rows are `width` long, to bfp16: neighbours in a column share an exponent.
pub(super) fn columns_to_bfp16(values: &mut [u32], width: usize, rounding: Rounding) {
    const GROUP: usize = super::multiply::BLOCK_COLUMNS;
    let groups = width / GROUP;
    for band in values.as_chunks_mut::<GROUP>().0.chunks_mut(BLOCK * groups) {
        for group in 0..groups {
            let mut tops = [0.0; GROUP];
            for row in band[group..].iter().step_by(groups) {
                for (top, &bits) in tops.iter_mut().zip(row) {
                    *top = larger_power(*top, bits, rounding);
                }
            }
            for row in band[group..].iter_mut().step_by(groups) {
                for (bits, &top) in row.iter_mut().zip(&tops) {
                    *bits = quantise(*bits, top, rounding);
                }
            }
        }
    }
}

/// The larger of `top` and the power of two at or below the value's magnitude. A value whose
/// mantissa would round to +128 counts as the next power; -128 fits.
#[inline(always)]
fn larger_power(top: f32, bits: u32, rounding: Rounding) -> f32 {
    const HALF_UNIT: u32 = 1 << 16;
    let can_carry =
        rounding == Rounding::Nearest && (1 << 23..EXPONENT - HALF_UNIT).contains(&bits);
    let power = f32::from_bits((bits + u32::from(can_carry) * HALF_UNIT) & EXPONENT);
    if power > top { power } else { top }
}

/// Keeps a signed 8-bit mantissa, whose unit is 2^-6 of `top`. A subnormal counts as zero, and a
/// block that holds an infinity or a NaN becomes NaN.
#[inline(always)]
fn quantise(bits: u32, top: f32, rounding: Rounding) -> u32 {
    // Adding and subtracting this rounds a small value to the nearest integer, ties to even.
    const WHOLE: f32 = (3 << 22) as f32;
    let unit = top.max(f32::MIN_POSITIVE) / 64.0;
    let units = f32::from_bits(if bits & EXPONENT == 0 { 0 } else { bits }) / unit;
    let nearest = units + WHOLE - WHOLE;
    let ceiling = if rounding == Rounding::Floor {
        units
    } else {
        127.5
    };
    let mantissa = if nearest > ceiling {
        nearest - 1.0
    } else {
        nearest
    };
    (mantissa * unit).to_bits()
}
