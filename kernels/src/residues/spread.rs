//! Judges from the operands how many moduli match the accuracy of native arithmetic.
//!
//! Take a row a and a column b, a complex one as twice as many reals, and let u be the unit
//! roundoff. With rounding errors taken as independent, their root mean square is
//!
//! - for residues, ‖a‖‖b‖ / (√6 R), where R is the norm that lines are scaled to;
//! - for K fused multiply-adds in a row, 0.3 u √(K Σ a²b²), or more if the terms share a sign.
//!
//! The second is at least 0.3 u ρ ‖a‖‖b‖, where the *overlap* ρ is Σ|a||b| / ‖a‖‖b‖. It is small
//! when the large elements of a miss those of b. Two figures of each line bound it from below for
//! every pair of lines at once.

use bytemuck::{Pod, Zeroable};

use super::basis::{Basis, SCALE_BITS};
use crate::gemm::{Choice, Method, Reason};
use crate::{Real, Scalar};

/// A norm may be from 2^-400 to 2^400, so that neither its square nor two scales leave the doubles.
pub(crate) const MAX_NORM_EXPONENT: i32 = 400;
/// The 0.3 above. A rounding errs by 0.42 u on average, and partial sums hold half of the terms.
const NATIVE_ERROR: f64 = 0.3;
/// Below this a few terms make up each sum, so that native errors no longer grow as √K.
const LEAST_TRUSTED_OVERLAP: f64 = 1.0 / 4096.0;

/// How even the magnitudes are within a line, or within the worst of several. Both figures are
/// means over the root mean square, so 1 is the most. `survey.cu` has the same layout.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Spread {
    /// Also the cosine of the angle between the magnitudes and a line of ones. It is negative for a
    /// line that cannot be scaled.
    arithmetic: f64,
    geometric: f64,
}

impl Spread {
    /// That of no lines, and of zeros, whose products are exact.
    pub(crate) const EVEN: Self = Self {
        arithmetic: 1.0,
        geometric: 1.0,
    };

    /// The 2-norm and the spread of a line.
    pub(crate) fn survey<T: Scalar>(line: impl Iterator<Item = T>) -> (f64, Self) {
        let (mut terms, mut sum, mut squares, mut logs) = (0.0, 0.0, 0.0, 0);
        for element in line {
            for &part in bytemuck::cast_slice::<T, T::Real>(&[element]) {
                let size: f64 = part.abs().into();
                terms += 1.0;
                sum += size;
                squares += size * size;
                // The high word is a fixed-point logarithm, at most 0.09 too small.
                logs += size.to_bits() >> 32;
            }
        }
        let (norm, rms) = (f64::sqrt(squares), f64::sqrt(squares / terms));
        let spread = if sum == 0.0 {
            Self::EVEN
        } else if norm.log2().abs() <= MAX_NORM_EXPONENT.into() {
            Self {
                arithmetic: sum / terms / rms,
                geometric: (logs as f64 / terms / f64::from(1 << 20) - 1023.0).exp2() / rms,
            }
        } else {
            Self {
                arithmetic: -1.0,
                geometric: 0.0,
            }
        };
        (norm, spread)
    }

    /// The spread of both sets of lines.
    pub(crate) fn worst(self, other: Self) -> Self {
        Self {
            arithmetic: self.arithmetic.min(other.arithmetic),
            geometric: self.geometric.min(other.geometric),
        }
    }

    /// The least overlap of one of these lines with one of `other`. The first bound is the triangle
    /// inequality for angles, and bears some zeros. The second is that of the arithmetic and
    /// geometric means, and bears some large values.
    pub(super) fn overlap(self, other: Self) -> f64 {
        let angle = |spread: Self| spread.arithmetic.min(1.0).acos();
        let by_angles = (angle(self) + angle(other)).cos();
        by_angles.max(self.geometric * other.geometric)
    }
}

/// The smallest of `bases` that is as accurate as native `T`, and for [`Method::Auto`] whether to
/// use it at all. Speed is the caller's to judge.
pub(crate) fn choose<T: Scalar>(method: Method, bases: &[Basis], [a, b]: [Spread; 2]) -> Choice {
    if a.worst(b).arithmetic < 0.0 {
        return Choice::native(Reason::OutOfRange);
    }
    let overlap = a.overlap(b);
    let native_error = NATIVE_ERROR * T::Real::EPSILON / 2.0 * overlap;
    let shortfall = 1.0 + 2.0 / f64::from(1 << SCALE_BITS);
    let is_enough = |basis: &&Basis| shortfall / (6_f64.sqrt() * basis.radius) <= native_error;
    let (moduli, reason) = match (method, bases.iter().find(is_enough)) {
        (Method::Auto, Some(basis)) if overlap >= LEAST_TRUSTED_OVERLAP => {
            (basis.moduli, Reason::Better)
        }
        (Method::Auto, _) => return Choice::native(Reason::WideSpread),
        (_, Some(basis)) => (basis.moduli, Reason::Asked),
        (_, None) => (bases.len(), Reason::AskedDespiteSpread),
    };
    Choice {
        moduli: Some(moduli),
        reason,
    }
}
