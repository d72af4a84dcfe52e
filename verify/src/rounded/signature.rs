//! Tests whether errors that no model reproduces still look like rounding.
//!
//! At a large K the worst-case bound admits a scaled, transposed or constant C. Their errors differ
//! from rounding's as a whole, and the models show what rounding does to these very operands.

use super::limits::Expectation;
use super::narrowing::BF16_ULP;
use super::sample::{EVIDENCE, Sample, Trial, variety};

/// Different elements below which only the size of the errors says anything.
const FEWEST: f64 = 32.0;

/// Standard errors that a statistic may stray.
const STANDARD_ERRORS: f64 = 6.0;

/// A line fitted to the errors against the reference.
pub(super) struct Signature {
    /// The mean error.
    pub(super) bias: f64,
    /// Zero if C follows the reference's ups and downs, -1 if it ignores them.
    slope: f64,
    /// The root-mean-square error that the line leaves.
    pub(super) noise: f64,
    /// The root-mean-square error.
    size: f64,
}

/// The sample's elements, each counted in its own tips so that all weigh alike.
pub(super) struct Population<'a> {
    expected: &'a [Expectation],
    /// The references less their mean, how many different ones there are, and their spread.
    centred: Vec<f64>,
    count: f64,
    spread: f64,
    /// Errors up to this may come from f32 sums, which the models do not reproduce.
    pub(super) floor: f64,
    /// The root-mean-square tip, in the units of C.
    pub(super) tip: f64,
    pub(super) bound_over_spread: f64,
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64
}

fn mean_product(these: &[f64], those: &[f64]) -> f64 {
    mean(&Vec::from_iter(these.iter().zip(those).map(|(x, y)| x * y)))
}

fn rms(values: &[f64]) -> f64 {
    mean_product(values, values).sqrt()
}

impl<'a> Population<'a> {
    pub(super) fn new(Sample { expected, .. }: &'a Sample) -> Self {
        let tips = |value: &dyn Fn(&Expectation) -> f64| {
            Vec::from_iter(expected.iter().map(|one| value(one) / f64::from(one.tip)))
        };
        let centre = mean(&tips(&|one| one.reference.into())) / mean(&tips(&|_| 1.0));
        let centred = tips(&|one| f64::from(one.reference) - centre);
        let count = variety(&Vec::from_iter(expected.iter().map(|one| one.reference)));
        let (bound, spread) = (rms(&tips(&|one| one.bound.into())), rms(&centred));
        Self {
            floor: 4.0 * rms(&tips(&|one| one.noise.into())),
            tip: rms(&tips(&|one| f64::from(one.tip).powi(2))),
            bound_over_spread: if count > 1 { bound / spread } else { 0.0 },
            count: count as f64,
            expected,
            centred,
            spread,
        }
    }

    /// `values` less so many `references`.
    fn tips(&self, values: &[f32], references: f64) -> Vec<f64> {
        let each = values.iter().zip(self.expected);
        let each = each.map(|(&value, one)| [value, one.reference, one.tip].map(f64::from));
        Vec::from_iter(each.map(|[value, right, tip]| (value - references * right) / tip))
    }

    pub(super) fn signature(&self, values: &[f32]) -> Signature {
        let errors = self.tips(values, 1.0);
        let (bias, size, trend) = (
            mean(&errors),
            rms(&errors),
            mean_product(&errors, &self.centred),
        );
        let slope = trend / self.spread.powi(2).max(f64::MIN_POSITIVE);
        Signature {
            bias,
            slope,
            noise: (size * size - bias * bias - slope * trend).abs().sqrt(),
            size,
        }
    }

    /// Whether C shares a `model`'s very roundings, but not its scale. No other arithmetic does,
    /// and a scale can hide in the statistics by undoing the bias of floor rounding.
    pub(super) fn is_multiple(&self, actual: &[f32], model: &[f32]) -> bool {
        let [c, of] = [actual, model].map(|values| self.tips(values, 0.0));
        let factor = mean_product(&c, &of) / rms(&of).powi(2);
        let left = (rms(&c).powi(2) - (factor * rms(&of)).powi(2)).abs().sqrt();
        // Scaling adds one rounding, and the test has power only if the model's own noise is more.
        (self.count >= FEWEST && (factor - 1.0).abs() > 0.03)
            && left < 0.4 * f64::from(BF16_ULP) * rms(&c)
            && left < 0.85 * factor * self.signature(model).noise
            && variety(model) >= EVIDENCE / 2
    }

    /// Why `actual` cannot come from so many `narrowings` like those of `trials`, if it cannot.
    pub(super) fn objection(
        &self,
        actual: &[f32],
        trials: &[&Trial],
        narrowings: usize,
    ) -> Option<&'static str> {
        let (seen, floor, root) = (self.signature(actual), self.floor, self.count.sqrt());
        let mut models = Vec::from_iter(trials.iter().map(|one| self.signature(&one.values)));
        if self.count < FEWEST {
            // On a few elements every model may be lucky, so a random walk is allowed too.
            let worst = models.iter().fold(0.0, |worst, one| one.size.max(worst));
            let walk = (narrowings as f64).sqrt();
            let is_far = seen.size > 1.25 * worst + walk + floor;
            return is_far.then_some("they are many times those of any model");
        }
        // Errors are shared along rows and columns, so the mean is known only to about the noise.
        let margin = |noise: f64| noise * (STANDARD_ERRORS / root).max(0.5) + floor;
        let slope_margin = ((0.1 + STANDARD_ERRORS / root) * seen.noise + floor) / self.spread;
        // One model must excuse all three statistics, and be no worse than C by far: a constant C
        // is what floor rounding gives at a very large K, but then it is far too low as well.
        let mut unless = |excuses: &dyn Fn(&Signature) -> bool, reason| {
            models.retain(excuses);
            models.is_empty().then_some(reason)
        };
        let as_biased = |one: &Signature| {
            within(seen.bias, 1.5 * one.bias, margin(seen.noise))
                && one.bias.abs() <= 2.5 * seen.bias.abs() + margin(one.noise)
        };
        let as_sloped = |one: &Signature| {
            within(seen.slope, 1.25 * one.slope, slope_margin)
                && one.noise <= 3.0 * seen.noise + floor
        };
        unless(&as_biased, "their mean is too large")
            .or(unless(
                &|one| seen.noise <= 2.0 * one.noise + floor,
                "they are too large",
            ))
            .or(unless(
                &as_sloped,
                "C does not rise and fall with the product as it should",
            ))
    }
}

/// Whether `value` is within `margin` of the range from zero to `end`.
fn within(value: f64, end: f64, margin: f64) -> bool {
    !(value < end.min(0.0) - margin || value > end.max(0.0) + margin)
}
