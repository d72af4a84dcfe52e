//! Finds, on a sample of C, the model that is closest to the device, and the rivals to that model
//! which the sample cannot rule out.

use super::Task;
use super::arithmetic::Arithmetic;
use super::limits::WorstCase;
use super::narrowing::Narrowing;
use super::objection::objection;
use super::sample::{EVIDENCE, Sample, Trial, most_reproducing, nearest, variety};
use super::signature::Population;

/// How far C agrees with the models.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Agreement {
    /// The model reproduces C wherever C is right.
    Followed,
    /// No model reproduces C, but its errors look like rounding.
    Plausible,
    /// The errors are not those of rounding, for this reason.
    Implausible(&'static str),
    /// C follows this arithmetic, which the settings rule out.
    Undeclared(Arithmetic),
}

/// What a sample of C says about the device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fit {
    /// The closest model that the settings allow.
    pub(crate) arithmetic: Arithmetic,
    pub(crate) agreement: Agreement,
    /// The most scatter that rounding can put on an element, as a root mean square.
    pub(crate) noise: f64,
    /// The most by which the device's mean error can differ from the model's.
    pub(crate) bias: f64,
    /// The usual distance of a right element from the model, in tips.
    pub(super) level: f32,
    /// Whether the model rounds anything in the sample.
    pub(super) rounds: bool,
    /// Whether a k-tile mostly weighs less than an element may differ by.
    pub(super) hides_tile: bool,
    pub(super) bound_over_spread: f64,
    pub(crate) worst: WorstCase,
}

impl Fit {
    pub(super) fn new(task: Task, sample: &Sample) -> Self {
        let trials = search(task, sample);
        let presumed = Vec::from_iter(trials.iter().filter(|one| task.presumes(&one.model)));

        // A device that is ruled out, or finer than presumed, must show more than a chance match.
        let mut closest = most_reproducing(presumed.iter().copied());
        let best = most_reproducing(&trials);
        let (wins, is_allowed) = (sample.wins(best, closest), task.is_allowed(&best.model));
        let is_better = sample.follows(best) && wins.len() > 4 * sample.wins(closest, best).len();
        if is_better && is_allowed && variety(&wins) >= EVIDENCE.min(wins.len() / 2) {
            closest = best;
        }
        let is_shown = is_better && wins.len() >= EVIDENCE && sample.is_certain(best);
        let agreement = if is_shown && !is_allowed {
            Agreement::Undeclared(best.model)
        } else if sample.follows(closest) {
            Agreement::Followed
        } else if let Some((reason, trial)) = objection(task, sample, &presumed) {
            closest = trial;
            Agreement::Implausible(reason)
        } else {
            closest = nearest(presumed.iter().copied()).unwrap_or(closest);
            Agreement::Plausible
        };
        let (model, is_followed) = (closest.model, agreement == Agreement::Followed);

        // A device that follows no model is at least as far from this one as another order is.
        let reordered = (trials.iter()).filter(|one| model.orders().contains(&one.model));
        let results = reordered.map(|one| &one.values).chain([&sample.actual]);
        let distances = results.map(|values| sample.distance(values, &closest.values));
        let level = f32::from(!is_followed) * distances.fold(0.25, f32::max);

        let mut worst = task.worst_case();
        worst.step = worst.step.min(model.stride());

        let whole = Population::new(sample);
        let is_usual = |one: &&Trial| !is_followed && one.model.narrowing <= Narrowing::Nearest;
        let like = presumed.iter().copied().filter(is_usual).chain([closest]);
        let signatures = Vec::from_iter(like.map(|one| whole.signature(&one.values)));
        let noise = (signatures.iter()).fold(0.0, |most, one| one.noise.max(most));
        let bias = (signatures.iter()).fold(0.0, |most, one| one.bias.abs().max(most));
        let expected = sample.expected.iter();
        let hidden = expected.filter(|one| one.tile < one.tip * (0.25 + 4.0 * level));
        Self {
            arithmetic: model,
            agreement,
            noise: whole.tip * (2.0 * noise + whole.floor),
            bias: whole.tip * if is_followed { 0.0 } else { 1.5 * bias },
            level,
            rounds: (task.narrows() || worst.bfp16) && sample.rounded(&closest.values) > 0,
            hides_tile: task.narrows() && 2 * hidden.count() > sample.actual.len(),
            bound_over_spread: whole.bound_over_spread,
            worst,
        }
    }

    /// The models that the sample cannot tell from the closest. A sound accumulator may tip any
    /// rounding, so a model that only drifts need not do as well as that one.
    pub(super) fn rivals(&self, task: Task, sample: &Sample) -> Vec<Arithmetic> {
        let mut trials = Vec::new();
        sample.try_models(&[self.arithmetic], &mut trials);
        sample.try_models(&task.siblings(self.arithmetic), &mut trials);
        let closest = &trials[0];
        let is_rival = |one: &&Trial| match self.agreement {
            _ if !task.is_allowed(&one.model) => false,
            Agreement::Followed if one.model.drift != closest.model.drift => sample.follows(one),
            Agreement::Followed => {
                sample.wins(closest, one).len() <= 4 * sample.wins(one, closest).len() + 4
            }
            _ => one.distance <= 2.5 * self.level,
        };
        Vec::from_iter(trials[1..].iter().filter(is_rival).map(|one| one.model))
    }
}

/// Tries candidates until a presumed one is certain. If none is, improves the best a trait at a time.
fn search(task: Task, sample: &Sample) -> Vec<Trial> {
    let (mut trials, mut known) = (Vec::new(), 0);
    let is_presumed = |one: &&Trial| task.presumes(&one.model);
    for batch in task.candidates().chunk_by(Arithmetic::is_kin) {
        sample.try_models(batch, &mut trials);
        let mut latest = trials.iter().rev().take(batch.len()).filter(is_presumed);
        if latest.any(|one| sample.is_certain(one)) {
            return trials;
        }
    }
    while std::mem::replace(&mut known, trials.len()) < trials.len() {
        // A model that is wrong only in its last rounding misses half of C, but narrowly.
        let narrowly = nearest(trials.iter().filter(|one| task.is_tiled(&one.model)));
        let presumed = most_reproducing(trials.iter().filter(is_presumed));
        let seeds = [
            presumed,
            most_reproducing(&trials),
            narrowly.unwrap_or(presumed),
        ];
        for siblings in seeds.map(|one| task.siblings(one.model)) {
            sample.try_models(&siblings, &mut trials);
        }
    }
    trials
}
