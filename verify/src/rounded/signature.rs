//! Tests whether errors that no model reproduces still look like rounding.
//!
//! A worst-case bound must allow every rounding to go the same way, so at a large K it admits a
//! scaled, transposed or constant C. Their errors differ from rounding's as a whole, and the
//! models show what rounding does to these very operands.

use super::limits::Expectation;

/// Elements of equal weight below which only the size of the errors says anything.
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

/// An element of the sample. Its values are multiplied by `weight`.
struct Member {
    index: usize,
    weight: f64,
    reference: f64,
    /// `reference` less its mean.
    centred: f64,
}

/// The elements on which signatures are compared.
pub(super) struct Population {
    members: Vec<Member>,
    /// Whether each element counts in proportion to its own magnitude.
    scaled: bool,
    /// The root-mean-square worst-case bound.
    bound: f64,
    /// The standard deviation of the reference.
    spread: f64,
    /// How many elements of equal magnitude would tell as much.
    effective: f64,
    /// Errors up to this may come from f32 sums, which the models do not reproduce.
    pub(super) floor: f64,
}

impl Population {
    /// The elements as they are, so that signatures are in the units of C.
    pub(super) fn new(expectations: &[Expectation], members: &[usize]) -> Self {
        Self::of(expectations, members, false)
    }

    /// The elements as they are if enough of them weigh alike, and otherwise each over its magnitude.
    /// That is the second choice because it erases the ups and downs of a product of positive inputs.
    pub(super) fn balanced(expectations: &[Expectation], members: &[usize]) -> Self {
        let plain = Self::new(expectations, members);
        match plain.is_large() {
            true => plain,
            false => Self::of(expectations, members, true),
        }
    }

    fn of(expectations: &[Expectation], members: &[usize], scaled: bool) -> Self {
        let weight = |index: usize| match scaled {
            true => f64::from(expectations[index].magnitude).recip(),
            false => 1.0,
        };
        let moment = |value: fn(&Expectation) -> f32, centre: f64, power: i32| {
            let each = members.iter().map(|&index| {
                (weight(index) * f64::from(value(&expectations[index])) - centre).powi(power)
            });
            each.sum::<f64>() / members.len().max(1) as f64
        };
        let centre = moment(|element| element.reference, 0.0, 1);
        let magnitude = |power| moment(|element| element.magnitude, 0.0, power);
        let member = |&index: &usize| {
            let weight = weight(index);
            let reference = weight * f64::from(expectations[index].reference);
            Member {
                index,
                weight,
                reference,
                centred: reference - centre,
            }
        };
        let evenness = match scaled {
            true => 1.0,
            false => magnitude(2).powi(2) / magnitude(4).max(f64::MIN_POSITIVE),
        };
        Self {
            members: members.iter().map(member).collect(),
            scaled,
            bound: moment(|element| element.bound, 0.0, 2).sqrt(),
            spread: moment(|element| element.reference, centre, 2).sqrt(),
            effective: members.len() as f64 * evenness,
            floor: 4.0 * moment(|element| element.f32_noise, 0.0, 2).sqrt(),
        }
    }

    pub(super) fn is_scaled(&self) -> bool {
        self.scaled
    }

    /// The members' entries in `values`, each times its weight.
    pub(super) fn weighted(&self, values: &[f32]) -> impl Iterator<Item = f64> {
        (self.members.iter()).map(|member| member.weight * f64::from(values[member.index]))
    }

    pub(super) fn is_large(&self) -> bool {
        self.effective >= FEWEST
    }

    /// The mean of a function of each member's error and centred reference.
    fn mean(&self, values: &[f32], value: &dyn Fn(f64, f64) -> f64) -> f64 {
        let each = (self.weighted(values).zip(&self.members))
            .map(|(seen, member)| value(seen - member.reference, member.centred));
        each.sum::<f64>() / self.members.len().max(1) as f64
    }

    pub(super) fn signature(&self, values: &[f32]) -> Signature {
        let mean = |value: &dyn Fn(f64, f64) -> f64| self.mean(values, value);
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

    /// Why `seen` cannot come from rounding like that of `models`, if it cannot. The worst-case
    /// bound allows for so many `narrowings`.
    pub(super) fn objection(
        &self,
        seen: &[f32],
        models: &[&[f32]],
        narrowings: usize,
    ) -> Option<&'static str> {
        if self.is_large() {
            let models: Vec<_> = models.iter().map(|model| self.signature(model)).collect();
            return self.compare(self.signature(seen), &models);
        }
        let size = |values: &[f32]| self.mean(values, &|error, _| error * error).sqrt();
        let worst = models.iter().map(|model| size(model)).fold(0.0, f64::max);
        // On a few elements every model may be lucky, so what a random walk loses is allowed too.
        let walk = self.bound / (narrowings as f64).sqrt();
        let limit = (worst * (2.0 + 8.0 / self.effective.sqrt())).max(walk);
        (size(seen) > limit + self.floor).then_some("they are many times those of any model")
    }

    /// A model excuses one statistic only if another does not rule the model out: a constant C
    /// is what floor rounding gives at a very large K, but then it is far too low as well.
    fn compare(&self, seen: Signature, models: &[Signature]) -> Option<&'static str> {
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
