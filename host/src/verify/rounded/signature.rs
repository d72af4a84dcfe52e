//! Tests whether errors that no model reproduces still look like rounding.
//!
//! A worst-case bound must allow every rounding to go the same way, so at a large K it admits a
//! scaled, transposed or constant C. Their errors differ from rounding's as a whole, and the
//! models show what rounding does to these very operands.

use super::limits::Expectation;

/// Elements of equal weight below which the statistics say nothing.
const FEWEST: f64 = 32.0;

/// Standard errors that a statistic may stray.
const STANDARD_ERRORS: f64 = 6.0;

/// A line fitted to the errors against the reference.
#[derive(Clone, Copy, Debug)]
pub(super) struct Signature {
    /// The mean error.
    pub(super) bias: f64,
    /// Zero if C follows the reference's ups and downs, -1 if it ignores them.
    slope: f64,
    /// The root-mean-square error that the line leaves.
    pub(super) noise: f64,
    /// The standard error of `slope`, which allows for noise that grows with the reference.
    slope_error: f64,
}

/// The elements on which signatures are compared.
pub(super) struct Population {
    /// Positions in the sample, each with its reference and that less the mean reference.
    members: Vec<(usize, f64, f64)>,
    /// The standard deviation of the reference.
    spread: f64,
    /// How many elements of equal magnitude would tell as much.
    effective: f64,
    /// Errors up to this may come from f32 sums, which the models do not reproduce.
    pub(super) floor: f64,
}

impl Population {
    pub(super) fn new(expectations: &[Expectation], members: &[usize]) -> Self {
        let mean = |value: &dyn Fn(&Expectation) -> f64| {
            members
                .iter()
                .map(|&index| value(&expectations[index]))
                .sum::<f64>()
                / members.len().max(1) as f64
        };
        let centre = mean(&|expectation| expectation.reference.into());
        let moment = |power| mean(&|expectation| f64::from(expectation.magnitude).powi(power));
        let member = |&index: &usize| {
            let reference = f64::from(expectations[index].reference);
            (index, reference, reference - centre)
        };
        Self {
            members: members.iter().map(member).collect(),
            spread: mean(&|expectation| (f64::from(expectation.reference) - centre).powi(2)).sqrt(),
            effective: members.len() as f64 * moment(2).powi(2) / moment(4).max(f64::MIN_POSITIVE),
            floor: 4.0 * mean(&|expectation| f64::from(expectation.f32_noise).powi(2)).sqrt(),
        }
    }

    pub(super) fn is_large(&self) -> bool {
        self.effective >= FEWEST
    }

    pub(super) fn signature(&self, values: &[f32]) -> Signature {
        let mean = |value: &dyn Fn(f64, f64) -> f64| {
            let each = self.members.iter().map(|&(index, reference, centred)| {
                value(f64::from(values[index]) - reference, centred)
            });
            each.sum::<f64>() / self.members.len().max(1) as f64
        };
        let variance = self.spread.powi(2).max(f64::MIN_POSITIVE);
        let bias = mean(&|error, _| error);
        let slope = mean(&|error, centred| (error - bias) * centred) / variance;
        let left = |error: f64, centred: f64| error - bias - slope * centred;
        let weighted = mean(&|error, centred| (left(error, centred) * centred).powi(2));
        Signature {
            bias,
            slope,
            noise: mean(&|error, centred| left(error, centred).powi(2)).sqrt(),
            slope_error: (weighted / self.members.len().max(1) as f64).sqrt() / variance,
        }
    }

    /// Why `seen` cannot come from rounding like that of `models`, if it cannot.
    ///
    /// A model excuses one statistic only if another does not rule the model out: a constant C
    /// is what floor rounding gives at a very large K, but then it is far too low as well.
    pub(super) fn objection(&self, seen: Signature, models: &[Signature]) -> Option<&'static str> {
        if !self.is_large() {
            return None;
        }
        // Errors are shared along rows and columns, so the mean is known only to about the noise.
        let bias_margin =
            |noise: f64| noise * (STANDARD_ERRORS / self.effective.sqrt()).max(0.5) + self.floor;
        let as_noisy = models
            .iter()
            .filter(|model| model.noise <= 3.0 * seen.noise + self.floor);
        if !within(
            seen.bias,
            as_noisy.map(|model| 1.5 * model.bias),
            bias_margin(seen.noise),
        ) {
            return Some("their mean is too large");
        }
        let as_biased = || {
            (models.iter()).filter(|model| {
                model.bias.abs() <= 2.5 * seen.bias.abs() + bias_margin(model.noise)
            })
        };
        let noisiest = as_biased().map(|model| model.noise).fold(0.0, f64::max);
        if seen.noise > 2.0 * noisiest + self.floor {
            return Some("they are too large");
        }
        let slope_margin =
            STANDARD_ERRORS * seen.slope_error + (0.1 * seen.noise + self.floor) / self.spread;
        if !within(
            seen.slope,
            as_biased().map(|model| 1.25 * model.slope),
            slope_margin,
        ) {
            return Some("C does not rise and fall with the product as it should");
        }
        None
    }
}

/// Whether `value` is within `margin` of the range that holds zero and all of `others`.
fn within(value: f64, others: impl Iterator<Item = f64>, margin: f64) -> bool {
    let (low, high) = others.fold((0.0, 0.0), |(low, high), other| {
        (other.min(low), other.max(high))
    });
    !(value < low - margin || value > high + margin)
}
