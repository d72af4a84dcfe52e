//! Sums up how accurate a rounded product is, and what a reader of the verdict should know.

use designs::Rounding;

use super::fit::{Agreement, Fit};
use crate::{Accuracy, Settings};

/// The relative error from which a correct result gets a warning.
const POOR_ACCURACY: f64 = 0.05;

const STATISTICS: &str = "the statistics of the errors, and a fault of their size could hide; \
                          exact inputs would show it";

/// Sums over the finite elements: of one, the error, its square, the error times the reference,
/// and the reference's magnitude and square. Last comes the count of references that are not finite.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals([f64; 7]);

impl Totals {
    pub(super) fn of(actual: &[f32], reference: &[f32]) -> Self {
        let one = |(&actual, &reference): (&f32, &f32)| {
            let r = f64::from(reference);
            let e = f64::from(actual) - r;
            Self(match e.is_finite() {
                true => [1.0, e, e * e, e * r, r.abs(), r * r, 0.0],
                false => [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, f64::from(!r.is_finite())],
            })
        };
        (actual.iter().zip(reference).map(one)).fold(Self::default(), Self::plus)
    }

    #[inline]
    pub(super) fn plus(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] + other.0[at]))
    }

    pub(super) fn accuracy(&self, fit: &Fit) -> Accuracy {
        let [count, error, squared_error, trend, magnitude, square, _] = self.0;
        let ratio = |top: f64, bottom: f64| if bottom > 0.0 { top / bottom } else { 0.0 };
        let (fitting, reproduces) = match fit.agreement {
            Agreement::Undeclared(arithmetic) => (Some(arithmetic), true),
            Agreement::Followed if fit.rounds => (Some(fit.arithmetic), true),
            Agreement::Plausible if fit.rounds => (Some(fit.arithmetic), false),
            _ => (None, false),
        };
        Accuracy {
            relative_error: ratio(squared_error, square).sqrt(),
            bias: ratio(error, count),
            relative_bias: ratio(error, magnitude),
            scale_error: ratio(trend, square),
            bound_over_spread: fit.bound_over_spread,
            rounding: fitting.map(|arithmetic| arithmetic.narrowing.direction()),
            arithmetic: (fitting.filter(|_| reproduces)).map(|arithmetic| arithmetic.to_string()),
        }
    }

    /// The texts hold no figure that changes from launch to launch, so that a run shows each once.
    pub(super) fn warnings(&self, fit: &Fit, settings: &Settings, passed: bool) -> Vec<String> {
        let (accuracy, derived) = (self.accuracy(fit), settings.tolerance.is_none());
        let mut warnings = Vec::new();
        if self.0[6] > 0.0 {
            let why = "A or B holds NaN or infinity, or a sum overflows";
            warnings.push(format!("the product is not finite: {why}"));
        }
        if let (Agreement::Implausible(reason), false, true) = (fit.agreement, passed, derived) {
            warnings.push(format!(
                "the errors are not those of rounding ({reason}), so every element that the closest \
                 model of the device does not reproduce counts as wrong"
            ));
        }
        if !passed {
            return warnings;
        }
        if accuracy.relative_error > POOR_ACCURACY {
            let advice = match accuracy.fits(Rounding::Floor) {
                true => {
                    "floor rounding is the likely cause; round to nearest, or keep partial sums in f32"
                }
                false => "a larger k-tile, or partial sums in f32, would lose less",
            };
            let limit = POOR_ACCURACY * 100.0;
            warnings.push(format!(
                "poor accuracy: the relative error is over {limit}%; {advice}"
            ));
        }
        let support = match fit.agreement {
            Agreement::Followed => "a model of the device that reproduces C",
            _ => STATISTICS,
        };
        if derived && fit.bound_over_spread >= 1.0 {
            warnings.push(format!(
                "the worst-case bound is too loose to mean anything here, being wider than the spread of C; the pass rests on {support}"
            ));
        } else if derived && fit.agreement != Agreement::Followed {
            warnings.push(format!(
                "no model of the device reproduces C; the pass rests on {support}"
            ));
        }
        if derived && fit.hides_tile {
            let why = "one weighs less than the rounding";
            warnings.push(format!(
                "these operands cannot show every lost k-tile: {why}"
            ));
        }
        let is_nearest = accuracy.arithmetic.is_some() && accuracy.fits(Rounding::Nearest);
        if is_nearest && settings.rounding == Some(Rounding::Floor) {
            warnings.push("floor rounding was declared, but C was rounded to nearest".into());
        }
        warnings
    }
}
