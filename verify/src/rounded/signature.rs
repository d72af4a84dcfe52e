//! Tests whether errors that no model reproduces still look like rounding.
//!
//! A worst-case bound must allow every rounding to go the same way, so at a large K it admits a
//! scaled, transposed or constant C. Their errors differ from rounding's as a whole, and the
//! models show what rounding does to these very operands. Each error is counted in its element's
//! tips, so that all weigh alike.

use std::collections::HashSet;

use super::limits::Expectation;
use super::narrowing::BF16_ULP;
use super::sample::{Sample, Trial};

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

/// The elements on which signatures are compared.
pub(super) struct Population {
    /// Each one's index, weight, reference, and that less the mean.
    pub(super) members: Vec<(usize, f64, f64, f64)>,
    /// How many different references they have, and the spread of those.
    count: f64,
    spread: f64,
    /// Errors up to this may come from f32 sums, which the models do not reproduce.
    pub(super) floor: f64,
    /// The root-mean-square tip, in the units of C.
    pub(super) tip: f64,
    pub(super) bound_over_spread: f64,
}

impl Population {
    pub(super) fn new(sample: &Sample, indices: impl Iterator<Item = usize>) -> Self {
        let all = Vec::from_iter(indices.map(|index| (index, sample.expected[index])));
        let mean = |value: &dyn Fn(f64, f64, &Expectation) -> f64| {
            let each =
                |(_, one): &(_, Expectation)| value(one.reference.into(), one.tip.into(), one);
            all.iter().map(each).sum::<f64>() / all.len().max(1) as f64
        };
        let centre = mean(&|right, tip, _| right / tip) / mean(&|_, tip, _| 1.0 / tip);
        let spread = mean(&|right, tip, _| ((right - centre) / tip).powi(2)).sqrt();
        let floor = 4.0 * mean(&|_, tip, one| (f64::from(one.noise) / tip).powi(2)).sqrt();
        let values = HashSet::<u32>::from_iter(all.iter().map(|(_, one)| one.reference.to_bits()));
        let bound = mean(&|_, tip, one| (f64::from(one.bound) / tip).powi(2)).sqrt();
        let member = |&(index, one): &(usize, Expectation)| {
            let (weight, right) = (1.0 / f64::from(one.tip), f64::from(one.reference));
            (index, weight, weight * right, weight * (right - centre))
        };
        let bound_over_spread = if values.len() > 1 {
            bound / spread
        } else {
            0.0
        };
        Self {
            members: all.iter().map(member).collect(),
            count: values.len() as f64,
            spread,
            floor,
            tip: mean(&|_, tip, _| tip * tip).sqrt(),
            bound_over_spread,
        }
    }

    pub(super) fn signature(&self, values: &[f32]) -> Signature {
        let [bias, trend, square] = self.means(|(index, weight, right, centred)| {
            let error = weight * f64::from(values[index]) - right;
            [error, error * centred, error * error]
        });
        let slope = trend / self.spread.powi(2).max(f64::MIN_POSITIVE);
        Signature {
            bias,
            slope,
            noise: (square - bias * bias - slope * trend).abs().sqrt(),
            size: square.sqrt(),
        }
    }

    fn means(&self, terms: impl Fn((usize, f64, f64, f64)) -> [f64; 3]) -> [f64; 3] {
        let add = |sums: [f64; 3], terms: [f64; 3]| [0, 1, 2].map(|at| sums[at] + terms[at]);
        let sums = self.members.iter().copied().map(terms).fold([0.0; 3], add);
        sums.map(|sum| sum / self.members.len().max(1) as f64)
    }

    /// Whether C shares a `model`'s very roundings, but not its scale. No other arithmetic does,
    /// and a scale can hide in the statistics by undoing the bias of floor rounding.
    pub(super) fn is_multiple(&self, actual: &[f32], model: &[f32]) -> bool {
        let [c, both, square] = self.means(|(index, weight, ..)| {
            let [c, model] = [actual[index], model[index]].map(|x| weight * f64::from(x));
            [c * c, c * model, model * model]
        });
        let (factor, left) = (both / square, (c - both * both / square).abs().sqrt());
        // Scaling adds one rounding, and the test has power only if the model's own noise is more.
        self.count >= FEWEST
            && (factor - 1.0).abs() > 0.03
            && left < 0.6 * f64::from(BF16_ULP) * c.sqrt()
            && left < 0.85 * factor * self.signature(model).noise
    }

    /// Why `actual` cannot come from rounding like that of `trials`, if it cannot. A device may
    /// make so many `narrowings`.
    pub(super) fn objection(
        &self,
        actual: &[f32],
        trials: &[&Trial],
        narrowings: usize,
    ) -> Option<&'static str> {
        let (seen, floor, root) = (self.signature(actual), self.floor, self.count.sqrt());
        let models = Vec::from_iter(trials.iter().map(|one| self.signature(&one.values)));
        if self.count < FEWEST {
            // On a few elements every model may be lucky, so a random walk is allowed too.
            let worst = models.iter().fold(0.0, |worst, one| one.size.max(worst));
            let limit = worst * (1.5 + 2.0 / root) + (narrowings as f64).sqrt() + floor;
            return (seen.size > limit).then_some("they are many times those of any model");
        }
        // A model excuses one statistic only if another does not rule the model out: a constant C
        // is what floor rounding gives at a very large K, but then it is far too low as well.
        // Errors are shared along rows and columns, so the mean is known only to about the noise.
        let margin = |noise: f64| noise * (STANDARD_ERRORS / root).max(0.5) + floor;
        let as_noisy = |one: &&Signature| one.noise <= 3.0 * seen.noise + floor;
        let as_biased =
            |one: &&Signature| one.bias.abs() <= 2.5 * seen.bias.abs() + margin(one.noise);
        let biases = models.iter().filter(as_noisy).map(|one| 1.5 * one.bias);
        let noises = models.iter().filter(as_biased).map(|one| 2.0 * one.noise);
        let no_less =
            |one: &&Signature| seen.bias.abs() <= 2.5 * one.bias.abs() + margin(seen.noise);
        let alike = models
            .iter()
            .filter(|one| as_noisy(one) && as_biased(one) && no_less(one));
        let slopes = alike.map(|one| 1.25 * one.slope);
        let slope_margin = ((0.1 + STANDARD_ERRORS / root) * seen.noise + floor) / self.spread;
        if !within(seen.bias, biases, margin(seen.noise)) {
            Some("their mean is too large")
        } else if !within(seen.noise, noises, floor) {
            Some("they are too large")
        } else {
            (!within(seen.slope, slopes, slope_margin))
                .then_some("C does not rise and fall with the product as it should")
        }
    }
}

/// Whether `value` is within `margin` of the range that holds zero and all of `others`.
fn within(value: f64, others: impl Iterator<Item = f64>, margin: f64) -> bool {
    let (low, high) = others.fold((0.0, 0.0), |(low, high), one| (one.min(low), one.max(high)));
    !(value < low - margin || value > high + margin)
}
