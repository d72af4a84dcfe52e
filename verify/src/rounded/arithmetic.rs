//! The ways in which a correct device may round a float product.

use std::fmt;

use designs::Rounding;

use crate::simd::vectorised;

/// One bf16 ulp is at most this share of a value.
pub(super) const BF16_ULP: f32 = 1.0 / 128.0;

/// Values along k that share one exponent in bfp16.
const BFP16_BLOCK: usize = 8;

/// How bits are dropped. Cores offer more than the two modes that a user can declare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Narrowing {
    Floor,
    Nearest,
    Truncate,
}

impl Narrowing {
    pub(super) const fn name(self) -> &'static str {
        [Rounding::Floor.name(), Rounding::Nearest.name(), "truncate"][self as usize]
    }

    /// Rounds a finite value to bf16, which is the upper half of an f32.
    #[inline(always)]
    fn to_bf16(self, value: f32) -> f32 {
        let bits = value.to_bits();
        let increment = match self {
            Self::Floor => (bits >> 31) * 0xFFFF,
            Self::Nearest => 0x7FFF + ((bits >> 16) & 1),
            Self::Truncate => 0,
        };
        f32::from_bits(bits.wrapping_add(increment) & 0xFFFF_0000)
    }

    pub(super) fn all_to_bf16(self, values: &mut [f32]) {
        vectorised(
            #[inline(always)]
            || {
                values
                    .iter_mut()
                    .for_each(|value| *value = self.to_bf16(*value))
            },
        );
    }

    #[inline(always)]
    fn to_whole(self, value: f32) -> f32 {
        match self {
            Self::Floor => value.floor(),
            Self::Nearest => value.round_ties_even(),
            Self::Truncate => value.trunc(),
        }
    }
}

/// A model of a device. It sums in f32, in rising k, and stores a bf16 C after every `step` terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Arithmetic {
    /// The k-tile; 1 for a scalar kernel; K or more if partial sums stay in f32.
    pub(crate) step: usize,
    pub(crate) narrowing: Narrowing,
    /// Whether the inputs are first converted to block floats.
    pub(crate) bfp16: bool,
    /// Whether each step's sum is narrowed before it is added, as a scalar bf16 product is.
    pub(crate) narrow_terms: bool,
}

impl Arithmetic {
    /// The step of a device that narrows once, at the end.
    pub(super) const ONCE: usize = usize::MAX;

    /// The best that a device can do.
    pub(crate) const IDEAL: Self = Self {
        step: Self::ONCE,
        narrowing: Narrowing::Nearest,
        bfp16: false,
        narrow_terms: false,
    };
}

impl fmt::Display for Arithmetic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} rounding", self.narrowing.name())?;
        match self.step {
            Self::ONCE if self.bfp16 => write!(f, " of bfp16 inputs, summed in f32"),
            Self::ONCE => write!(f, " of an f32 sum"),
            1 => write!(f, " after every term"),
            step if self.bfp16 => write!(f, " of bfp16 inputs and after every {step} terms"),
            step => write!(f, " after every {step} terms"),
        }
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
    /// For each value, the unit of the 8-bit mantissa that bfp16 gives it: 2^-6 of the power of
    /// two at or below its block's largest magnitude.
    pub(super) fn bfp16_units(self, values: &[f32]) -> Vec<f32> {
        let exponent = f32::INFINITY.to_bits();
        let mut units: Vec<f32> = (values.iter())
            .map(|value| (f32::from_bits(value.to_bits() & exponent) / 64.0).max(f32::MIN_POSITIVE))
            .collect();
        let larger = |left: f32, right: f32| if right > left { right } else { left };
        match self {
            Self::A { width } => {
                for block in units
                    .chunks_mut(width)
                    .flat_map(|row| row.chunks_mut(BFP16_BLOCK))
                {
                    block.fill(block.iter().copied().fold(0.0, larger));
                }
            }
            Self::B { width } => {
                for band in units.chunks_mut(BFP16_BLOCK * width) {
                    let (tops, rest) = band.split_at_mut(width);
                    for row in rest.chunks(width) {
                        tops.iter_mut()
                            .zip(row)
                            .for_each(|(top, &unit)| *top = larger(*top, unit));
                    }
                    rest.chunks_mut(width)
                        .for_each(|row| row.copy_from_slice(tops));
                }
            }
        }
        units
    }

    pub(super) fn to_bfp16(self, values: &[f32], narrowing: Narrowing) -> Vec<f32> {
        let mut result = self.bfp16_units(values);
        vectorised(
            #[inline(always)]
            || {
                for (unit, value) in result.iter_mut().zip(values) {
                    *unit *= narrowing.to_whole(value / *unit).min(127.0);
                }
            },
        );
        result
    }
}
