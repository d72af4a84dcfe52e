//! Sums up how accurate a rounded product is, and what a reader of the verdict should know.

use std::iter::Sum;

use designs::Rounding;

use super::agreement::Agreement;
use super::fit::Fit;
use super::limits::Expectation;
use crate::{Accuracy, Settings};

/// The relative error from which a correct result gets a warning.
const POOR_ACCURACY: f64 = 0.05;

/// Sums over the finite elements.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    count: f64,
    error: f64,
    squared_error: f64,
    error_times_reference: f64,
    reference: f64,
    absolute_reference: f64,
    squared_reference: f64,
    squared_bound: f64,
    /// Whether the product itself has an element that is not finite.
    overflowed: bool,
    /// Whether a finite element has no finite bound.
    unbounded: bool,
}

impl Totals {
    pub(super) fn of(actual: &[f32], expectations: &[Expectation]) -> Self {
        let element = |(&actual, expectation): (&f32, &Expectation)| {
            let reference = f64::from(expectation.reference);
            let error = f64::from(actual) - reference;
            if !error.is_finite() {
                return Self {
                    overflowed: !reference.is_finite(),
                    ..Self::default()
                };
            }
            Self {
                count: 1.0,
                error,
                squared_error: error * error,
                error_times_reference: error * reference,
                reference,
                absolute_reference: reference.abs(),
                squared_reference: reference * reference,
                squared_bound: f64::from(expectation.bound.min(f32::MAX)).powi(2),
                overflowed: false,
                unbounded: !expectation.bound.is_finite(),
            }
        };
        actual.iter().zip(expectations).map(element).sum()
    }

    pub(super) fn accuracy(&self, fit: &Fit) -> Accuracy {
        let ratio = |top: f64, bottom: f64| if bottom > 0.0 { top / bottom } else { 0.0 };
        let squared_spread = self.squared_reference - ratio(self.reference.powi(2), self.count);
        let (fitting, reproduces) = match fit.agreement {
            Agreement::Undeclared(arithmetic) => (Some(arithmetic), true),
            Agreement::Followed { .. } if fit.rounds => (Some(fit.arithmetic), true),
            Agreement::Plausible if fit.rounds => (Some(fit.arithmetic), false),
            _ => (None, false),
        };
        Accuracy {
            relative_error: ratio(self.squared_error, self.squared_reference).sqrt(),
            bias: ratio(self.error, self.count),
            relative_bias: ratio(self.error, self.absolute_reference),
            scale_error: ratio(self.error_times_reference, self.squared_reference),
            bound_over_spread: ratio(self.squared_bound, squared_spread).sqrt(),
            rounding: fitting.map(|arithmetic| arithmetic.narrowing.name()),
            arithmetic: fitting
                .filter(|_| reproduces)
                .map(|arithmetic| arithmetic.to_string()),
        }
    }
}

impl Sum for Totals {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            count: sum.count + part.count,
            error: sum.error + part.error,
            squared_error: sum.squared_error + part.squared_error,
            error_times_reference: sum.error_times_reference + part.error_times_reference,
            reference: sum.reference + part.reference,
            absolute_reference: sum.absolute_reference + part.absolute_reference,
            squared_reference: sum.squared_reference + part.squared_reference,
            squared_bound: sum.squared_bound + part.squared_bound,
            overflowed: sum.overflowed | part.overflowed,
            unbounded: sum.unbounded | part.unbounded,
        })
    }
}

/// The texts hold no figure that changes from launch to launch, so that a run shows each once.
pub(super) fn warnings(
    accuracy: &Accuracy,
    totals: &Totals,
    fit: &Fit,
    settings: &Settings,
    passed: bool,
) -> Vec<String> {
    let mut warnings = Vec::new();
    if totals.overflowed {
        warnings.push(
            "the product is not finite: A or B holds NaN or infinity, or a sum overflows".into(),
        );
    }
    let derived = settings.tolerance.is_none();
    if let (Agreement::Implausible(reason), false, true) = (fit.agreement, passed, derived) {
        warnings.push(format!(
            "the errors are not those of rounding ({reason}), so every element that the closest \
             model of the device does not reproduce counts as wrong"
        ));
    }
    if totals.unbounded && derived && !passed {
        warnings.push(
            "the worst-case bound overflows, so only what a model of the device gives can pass; \
             use smaller values, or set tolerances"
                .into(),
        );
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
        warnings.push(format!(
            "poor accuracy: the relative error is over {}%; {advice}",
            POOR_ACCURACY * 100.0
        ));
    }
    if derived && accuracy.bound_over_spread >= 1.0 {
        let support = match fit.agreement {
            Agreement::Followed { .. } => {
                "the pass rests on a model of the device that reproduces C"
            }
            _ => {
                "the pass rests on the statistics of the errors, and a fault in a few tiles could hide; exact inputs would show it"
            }
        };
        warnings.push(format!(
            "the worst-case bound is too loose to mean anything here, being wider than the spread of C; {support}"
        ));
    }
    if settings.rounding == Some(Rounding::Floor)
        && accuracy.arithmetic.is_some()
        && accuracy.fits(Rounding::Nearest)
    {
        warnings.push("floor rounding was declared, but C was rounded to nearest".into());
    }
    warnings
}
