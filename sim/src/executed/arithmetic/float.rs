//! bf16 and f32, on their bits.
//!
//! The loops have no branches and run across lanes, so that they vectorise.

use super::rounding::Rounding;

pub(in crate::executed) const SIGN: u32 = 1 << 31;
const INFINITY: u32 = 0xFF << 23;
const FRACTION: u32 = (1 << 23) - 1;

#[inline(always)]
pub(in crate::executed) fn from_bf16(value: u16) -> u32 {
    u32::from(value) << 16
}

#[inline(always)]
pub(in crate::executed) fn exponent(value: u32) -> i32 {
    (value >> 23 & 0xFF) as i32
}

/// `magnitude`, with the sign of the float `value`.
#[inline(always)]
pub(in crate::executed) fn with_sign(magnitude: u32, value: u32) -> i32 {
    let sign = value as i32 >> 31;
    (magnitude as i32 ^ sign).wrapping_sub(sign)
}

/// 24 bits, with the leading one that all but subnormals have.
#[inline(always)]
pub(in crate::executed) fn significand(value: u32) -> u32 {
    value & FRACTION | u32::from(exponent(value) != 0) << 23
}

/// Subnormals are kept. A NaN is cut, and kept from becoming an infinity by its lowest bit.
#[inline(always)]
pub(in crate::executed) fn to_bf16(value: u32, rounding: Rounding) -> u16 {
    let magnitude = value & !SIGN;
    let rounded = rounding.shift_right(with_sign(magnitude, value), 16);
    let result = if magnitude > INFINITY {
        magnitude >> 16 | u32::from(magnitude >> 16 == INFINITY >> 16)
    } else {
        rounded.unsigned_abs()
    };
    (result | (value & SIGN) >> 16) as u16
}

#[inline(always)]
pub(in crate::executed) fn all_to_bf16(values: &[u32; 32], rounding: Rounding) -> [u16; 32] {
    let mut results = [0; 32];
    for (result, &value) in results.iter_mut().zip(values) {
        *result = to_bf16(value, rounding);
    }
    results
}

/// Orders bf16 values, with -0 below +0. A NaN has no place.
pub(in crate::executed) fn rank(value: u16) -> Option<i16> {
    let is_nan = from_bf16(value) & !SIGN > INFINITY;
    (!is_nan).then_some(value as i16 ^ (value as i16 >> 15 & 0x7FFF))
}

/// The whole number at or below `value` x 2^`shift`, where the shift has six bits and a sign.
pub(in crate::executed) fn floor(value: u16, shift: u32) -> i32 {
    let scale = 2f64.powi((shift << 26) as i32 >> 26);
    (f64::from(f32::from_bits(from_bf16(value))) * scale).floor() as i32
}

/// The lanes of AIE2's float adder.
pub(in crate::executed) const LANES: usize = 16;

/// The pairs that meet in each lane of a 4 x 8 by 8 x 4 product, with `sign` applied.
#[inline(always)]
pub(in crate::executed) fn matrix_4x8x4(
    a: &[u16; 32],
    b: &[u16; 32],
    sign: u32,
) -> [[[u32; LANES]; 2]; 8] {
    let mut factors = [[[0; LANES]; 2]; 8];
    for (inner, [left, right]) in factors.iter_mut().enumerate() {
        for lane in 0..LANES {
            left[lane] = from_bf16(a[lane / 4 * 8 + inner]) ^ sign;
            right[lane] = from_bf16(b[inner * 4 + lane % 4]);
        }
    }
    factors
}

/// The same for a product lane by lane, which adds the upper half of the lanes to the lower.
#[inline(always)]
pub(in crate::executed) fn lane_by_lane(
    a: &[u16; 32],
    b: &[u16; 32],
    sign: u32,
) -> [[[u32; LANES]; 2]; 2] {
    let mut factors = [[[0; LANES]; 2]; 2];
    for (half, [left, right]) in factors.iter_mut().enumerate() {
        for lane in 0..LANES {
            left[lane] = from_bf16(a[half * LANES + lane]) ^ sign;
            right[lane] = from_bf16(b[half * LANES + lane]);
        }
    }
    factors
}

/// Adds the products of pairs of bf16 values, given as f32, to f32 values, as AIE2 does.
///
/// Each term is rounded to even at 2^-23 of the largest exponent, which for a product is the sum
/// of its factors'. The terms are added exactly, and the sum is rounded once. A result that would
/// be subnormal is zero.
#[inline(always)]
pub(in crate::executed) fn aligned_sum(
    factors: &[[[u32; LANES]; 2]],
    addends: &[[u32; LANES]],
) -> [u32; LANES] {
    const NONE: i32 = -1000;
    let scale = |value: u32| {
        if value & !SIGN == 0 {
            NONE
        } else {
            exponent(value).max(1)
        }
    };
    let (mut top, mut special) = ([NONE; LANES], false);
    for [a, b] in factors {
        for lane in 0..LANES {
            top[lane] = top[lane].max(scale(a[lane]) + scale(b[lane]) - 127);
            special |= (exponent(a[lane]) == 0xFF) | (exponent(b[lane]) == 0xFF);
        }
    }
    for addend in addends {
        for lane in 0..LANES {
            top[lane] = top[lane].max(scale(addend[lane]));
            special |= exponent(addend[lane]) == 0xFF;
        }
    }
    let mut sums = [0i32; LANES];
    let mut add = |lane: usize, term: i32, scale: i32| {
        let shift = (top[lane] - scale).clamp(0, 31) as u32;
        sums[lane] = sums[lane].wrapping_add(Rounding::NEAREST_EVEN.shift_right(term, shift));
    };
    for [a, b] in factors {
        for lane in 0..LANES {
            let (a, b) = (a[lane], b[lane]);
            let product = (significand(a) >> 16).wrapping_mul(significand(b) >> 16) << 9;
            add(lane, with_sign(product, a ^ b), scale(a) + scale(b) - 127);
        }
    }
    for addend in addends {
        for (lane, &value) in addend.iter().enumerate() {
            add(lane, with_sign(significand(value), value), scale(value));
        }
    }
    let mut results = [0; LANES];
    for lane in 0..LANES {
        let rounded = (sums[lane] as f32).to_bits();
        // A sum that only rounding would make normal is still flushed.
        let carried =
            sums[lane].unsigned_abs() < 1u32.wrapping_shl((exponent(rounded) - 127) as u32);
        let exponent = exponent(rounded) + top[lane] - 150;
        let magnitude = if sums[lane] == 0 || exponent - i32::from(carried) <= 0 {
            0
        } else {
            ((exponent.min(0xFF) as u32) << 23 | rounded & FRACTION).min(INFINITY)
        };
        results[lane] = rounded & SIGN | magnitude;
    }
    if special {
        mark_special(&mut results, factors, addends);
    }
    results
}

/// Infinities and NaNs take part in the sum as numbers, and are then marked in its result.
#[cold]
fn mark_special(
    results: &mut [u32; LANES],
    factors: &[[[u32; LANES]; 2]],
    addends: &[[u32; LANES]],
) {
    for (lane, result) in results.iter_mut().enumerate() {
        let value = |lanes: &[u32; LANES]| f64::from(f32::from_bits(lanes[lane]));
        let products = factors.iter().map(|[a, b]| value(a) * value(b));
        let sum: f64 = products.chain(addends.iter().map(value)).sum();
        if sum.is_nan() {
            *result |= INFINITY | 1;
        } else if sum.is_infinite() {
            *result = (sum as f32).to_bits();
        }
    }
}
