//! The rounding modes of a core, and the two places where it applies them: bf16 and bfp16.

use std::fmt;

use strum::VariantArray;

use crate::simd::{each, update};

/// One bf16 ulp is at most this share of a value.
pub(super) const BF16_ULP: f32 = 1.0 / 128.0;

/// The share of a value that rounding to the nearest f32 can lose.
pub(super) const HALF_ULP: f32 = f32::EPSILON / 2.0;

/// Values along k that share one exponent in bfp16.
const BFP16_BLOCK: usize = 8;

/// How bits are dropped. `Nearest` takes ties to even, and the `Ties` modes are nearest too.
/// The two that toolchains use come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, VariantArray)]
pub(crate) enum Narrowing {
    Floor,
    Nearest,
    Truncate,
    Ceiling,
    Away,
    TiesUp,
    TiesAway,
    TiesDown,
    TiesTruncated,
    TiesOdd,
}

use Narrowing::*;

impl Narrowing {
    /// Its direction; what it does with ties; and what it adds to the bits that are dropped: of a
    /// positive value, of a negative one, and besides if the bits that stay are odd.
    fn rule(self) -> (&'static str, &'static str, [u32; 3]) {
        match self {
            Floor => ("floor", "", [0, 0xFFFF, 0]),
            Nearest => ("nearest", "", [0x7FFF, 0x7FFF, 1]),
            Truncate => ("truncate", "", [0, 0, 0]),
            Ceiling => ("ceiling", "", [0xFFFF, 0, 0]),
            Away => ("outward", "", [0xFFFF, 0xFFFF, 0]),
            TiesUp => ("nearest", " (ties up)", [0x8000, 0x7FFF, 0]),
            TiesAway => ("nearest", " (ties outward)", [0x8000, 0x8000, 0]),
            TiesDown => ("nearest", " (ties down)", [0x7FFF, 0x8000, 0]),
            TiesTruncated => ("nearest", " (ties inward)", [0x7FFF, 0x7FFF, 0]),
            TiesOdd => ("nearest", " (ties to odd)", [0x8000, 0x8000, u32::MAX]),
        }
    }

    pub(super) fn direction(self) -> &'static str {
        self.rule().0
    }

    pub(super) fn is_nearest(self) -> bool {
        self.direction() == Nearest.direction()
    }

    /// Rounds a finite value to bf16, which is the upper half of an f32.
    #[inline(always)]
    fn to_bf16(self) -> impl Fn(f32) -> f32 + Copy {
        let [positive, negative, odd] = self.rule().2;
        #[inline(always)]
        move |value| {
            let bits = value.to_bits();
            let by_sign = positive ^ ((bits >> 31).wrapping_neg() & (positive ^ negative));
            let by_parity = (bits >> 16 & 1).wrapping_neg() & odd;
            f32::from_bits(bits.wrapping_add(by_sign).wrapping_add(by_parity) & 0xFFFF_0000)
        }
    }

    /// Rounds a value below 128 to a whole number: from 128 to 256, bf16 holds nothing else.
    #[inline(always)]
    fn to_whole(self) -> impl Fn(f32) -> f32 + Copy {
        let round = self.to_bf16();
        #[inline(always)]
        move |value: f32| {
            let is_lost = (value != 0.0) & (value.abs() < 1e-4);
            let size = if is_lost { 1e-4 } else { value.abs() };
            round((size + 128.0).copysign(value)) - 128f32.copysign(value)
        }
    }
}

impl fmt::Display for Narrowing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} rounding{}", self.direction(), self.rule().1)
    }
}

#[inline(always)]
pub(super) fn flushed(value: f32) -> f32 {
    let is_normal = value.to_bits() & f32::INFINITY.to_bits() != 0;
    if is_normal { value } else { 0.0 }
}

/// The largest power of two that divides a value; infinite for zero.
#[inline(always)]
pub(super) fn grain(value: f32) -> f32 {
    let (size, bits) = (value.abs(), value.abs().to_bits());
    let rest = if bits << 9 == 0 { 0 } else { bits & (bits - 1) };
    if bits == 0 {
        f32::INFINITY
    } else {
        size - f32::from_bits(rest)
    }
}

/// Adds `terms` to `sums`, and stores those as bf16 if a `narrowing` says how.
pub(super) fn accumulate(sums: &mut [f32], terms: &[f32], narrowing: Option<Narrowing>) {
    match narrowing.map(Narrowing::to_bf16) {
        Some(round) => update(sums, terms, move |sum, term| round(sum + term)),
        None => update(sums, terms, |sum, term| sum + term),
    }
}

/// Part of A or of B, row by row, with `width` values in a row.
#[derive(Clone, Copy)]
pub(super) enum Panel {
    /// k runs along the rows.
    A { width: usize },
    /// k runs down the columns.
    B { width: usize },
}

impl Panel {
    /// For each value, the unit of its signed 8-bit mantissa in bfp16: 2^-6 of the power of two at
    /// or below its block's largest magnitude, and twice that if a mantissa would reach +128.
    pub(super) fn bfp16_units(self, values: &[f32], narrowing: Narrowing) -> Vec<f32> {
        let larger = |left: f32, right: f32| if right > left { right } else { left };
        let whole = narrowing.to_whole();
        let mut units = each(values, move |value| {
            let power = f32::from_bits(value.to_bits() & f32::INFINITY.to_bits());
            let unit = larger(power, f32::MIN_POSITIVE) / 64.0;
            unit + unit * f32::from(whole(flushed(value) / unit) == 128.0)
        });
        match self {
            Self::A { width } => {
                let rows = units.chunks_mut(width);
                for block in rows.flat_map(|row| row.chunks_mut(BFP16_BLOCK)) {
                    block.fill(block.iter().copied().fold(0.0, larger));
                }
            }
            Self::B { width } => {
                for band in units.chunks_mut(BFP16_BLOCK * width) {
                    let (tops, rest) = band.split_at_mut(width);
                    (rest.chunks(width)).for_each(|row| update(tops, row.iter().copied(), larger));
                    (rest.chunks_mut(width)).for_each(|row| row.copy_from_slice(tops));
                }
            }
        }
        units
    }

    pub(super) fn to_bfp16(self, values: &[f32], narrowing: Narrowing) -> Vec<f32> {
        let (mut result, whole) = (self.bfp16_units(values, narrowing), narrowing.to_whole());
        update(&mut result, values, move |unit, &x| {
            unit * whole(flushed(x) / unit)
        });
        result
    }
}
