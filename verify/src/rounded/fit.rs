//! Finds, on a sample of C, the model that is closest to the device, and the rivals to that model
//! which the sample cannot rule out.

use designs::Rounding;

use super::Task;
use super::arithmetic::Arithmetic;
use super::limits::WorstCase;
use super::narrowing::{BF16_ULP, Narrowing};
use super::objection::objection;
use super::sample::{EVIDENCE, Sample, Trial, most_reproducing, nearest};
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
    /// The fit, and the rivals.
    pub(super) fn new(task: Task) -> (Self, Vec<Arithmetic>) {
        let is_nearest = task.settings.rounding == Some(Rounding::Nearest);
        let loss = BF16_ULP * f32::from(task.narrows()) / if is_nearest { 2.0 } else { 1.0 };
        let (step, bfp16) = (task.presumed_step(), task.settings.bfp16);
        let mut worst = WorstCase {
            step,
            is_guess: task.settings.tile.is_none(),
            loss,
            bfp16,
        };
        let sample = Sample::new(task, worst);
        let is_presumed = |one: &&Trial| task.is_allowed(&one.model) && one.model.step >= step;
        let trials = search(&sample, task, &is_presumed);
        let presumed = Vec::from_iter(trials.iter().filter(is_presumed));

        // A device that is ruled out, or finer than presumed, must show more than a chance match.
        let mut closest = most_reproducing(presumed.iter().copied());
        let best = most_reproducing(&trials);
        let (wins, is_allowed) = (sample.wins(best, closest), task.is_allowed(&best.model));
        let is_better = sample.follows(best) && wins.len() > 4 * sample.wins(closest, best).len();
        if is_better && is_allowed && sample.variety(&wins) >= EVIDENCE.min(wins.len() / 2) {
            closest = best;
        }
        let agreement = if is_better && !is_allowed && wins.len() >= EVIDENCE {
            Agreement::Undeclared(best.model)
        } else if sample.follows(closest) {
            Agreement::Followed
        } else if let Some((reason, trial)) = objection(&sample, task, &presumed) {
            closest = trial;
            Agreement::Implausible(reason)
        } else {
            closest = nearest(presumed.iter().copied()).unwrap_or(closest);
            Agreement::Plausible
        };

        let (model, is_followed) = (closest.model, agreement == Agreement::Followed);
        let siblings = task.siblings(model);
        let is_sibling =
            |one: &&Trial| siblings.contains(&one.model) && task.is_allowed(&one.model);
        let mut rivals = Vec::from_iter(trials.iter().filter(is_sibling));
        // A device that follows no model is at least as far from this one as another order is.
        let reordered = (rivals.iter()).filter(|one| model.orders().contains(&one.model));
        let results = reordered.map(|one| &one.values).chain([&sample.actual]);
        let distances = results.map(|values| sample.distance(values, &closest.values));
        let level = distances.filter(|_| !is_followed).fold(0.0, f32::max);
        rivals.retain(|one| match is_followed {
            true => sample.wins(closest, one).len() <= 4 * sample.wins(one, closest).len() + 4,
            false => one.distance <= 2.5 * level,
        });
        // A device that certainly rounds once is not allowed the errors of k-tiles.
        let is_once = |one: &&Trial| one.model.step.min(one.model.span) == Arithmetic::ONCE;
        let once = is_followed && sample.is_certain(closest) && is_once(&closest);
        if model.step < step || (once && rivals.iter().all(is_once)) {
            worst.step = model.step;
        }

        let whole = Population::new(&sample, sample.telling());
        let is_usual = |one: &&Trial| !is_followed && one.model.narrowing <= Narrowing::Nearest;
        let like = presumed.iter().copied().filter(is_usual).chain([closest]);
        let signatures = Vec::from_iter(like.map(|one| whole.signature(&one.values)));
        let noise = (signatures.iter()).fold(0.0, |most, one| one.noise.max(most));
        let bias = (signatures.iter()).fold(0.0, |most, one| one.bias.abs().max(most));
        let is_rounded = |at: usize| closest.values[at] != sample.expected[at].reference;
        let expected = sample.telling().map(|at| sample.expected[at]);
        let hidden = expected.filter(|one| one.tile < one.tip * (0.25 + 4.0 * level));
        let fit = Self {
            arithmetic: model,
            agreement,
            noise: whole.tip * (2.0 * noise + whole.floor),
            bias: whole.tip * if is_followed { 0.0 } else { 1.5 * bias },
            level,
            rounds: (task.narrows() || bfp16) && sample.telling().any(is_rounded),
            hides_tile: task.narrows() && 2 * hidden.count() > sample.size(),
            bound_over_spread: whole.bound_over_spread,
            worst,
        };
        (fit, rivals.iter().map(|one| one.model).collect())
    }
}

/// Tries candidates until a presumed one is certain, and then improves the best a trait at a time.
fn search(sample: &Sample, task: Task, is_presumed: &dyn Fn(&&Trial) -> bool) -> Vec<Trial> {
    let (mut trials, mut known) = (Vec::new(), 0);
    let shares_work =
        |a: &Arithmetic, b: &Arithmetic| a.is_kin(b) || a.bfp16.is_some_and(|_| a.bfp16 == b.bfp16);
    for batch in task.candidates().chunk_by(shares_work) {
        trials.extend(sample.try_models(batch));
        let latest = trials.iter().rev().take(batch.len());
        if latest.filter(is_presumed).any(|one| sample.is_certain(one)) {
            break;
        }
    }
    while std::mem::replace(&mut known, trials.len()) < trials.len() {
        let presumed = most_reproducing(trials.iter().filter(is_presumed));
        // A model that is wrong only in its last rounding misses half of C, but narrowly.
        let narrowly = nearest(trials.iter().filter(|one| task.is_tiled(&one.model)));
        let seeds = [
            presumed,
            most_reproducing(&trials),
            narrowly.unwrap_or(presumed),
        ];
        for mut untried in seeds.map(|one| task.siblings(one.model)) {
            untried.retain(|&model| trials.iter().all(|known| known.model != model));
            trials.extend(sample.try_models(&untried));
        }
    }
    trials
}
