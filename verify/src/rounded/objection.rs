//! Weighs a sample of C that no model reproduces.

use std::ops::Range;

use super::Task;
use super::arithmetic::{Arithmetic, Order};
use super::narrowing::Narrowing;
use super::sample::{EVIDENCE, Sample, Trial, most_reproducing, variety};
use super::sampling::PATCH_SHARE;
use super::signature::Population;
use super::slip::Slip;

/// Why rounding like that of `trials` cannot have made the sample, if it cannot, and the trial to
/// hold C against.
pub(super) fn objection<'a>(
    task: Task,
    sample: &Sample,
    trials: &[&'a Trial],
) -> Option<(&'static str, &'a Trial)> {
    let (actual, expected) = (&sample.actual, &sample.expected);
    let whole = Population::new(sample);
    if let Some(trial) = (trials.iter()).find(|one| whole.is_multiple(actual, &one.values)) {
        return Some(("C is a multiple of what a model gives", trial));
    }
    let best = most_reproducing(trials.iter().copied());
    let patch = (sample.patches.iter()).min_by_key(|patch| best.share_of(patch).to_bits())?;
    let is_usual = |model: Arithmetic| {
        (model.narrowing <= Narrowing::Nearest && task.is_tiled(&model))
            && (model.order != Order::Scattered && model.output.is_none() && !model.flushes)
            && model.bfp16.is_none_or(|inputs| inputs == model.narrowing)
    };
    let mut usual = (trials.iter()).filter(|one| one.model == best.model || is_usual(one.model));
    if let Some(trial) = usual.find(|one| is_slip_of(sample, patch, one)) {
        return Some(("C is a model's, with a k-tile dropped or doubled", trial));
    }

    // What the bound rejects is a fault already, and would only blur the statistics.
    let outside = Vec::from_iter((0..actual.len()).filter(|&at| !sample.is_inside(at)));
    let mut inside = actual.clone();
    outside.iter().for_each(|&at| inside[at] = best.values[at]);
    // Rounding can lose most of a long sum, so the size of the errors need not show zeros.
    let keeps = |at: usize, x: f32| x * expected[at].reference.signum() > expected[at].noise;
    let agreed = (0..actual.len()).filter(|&at| trials.iter().all(|one| keeps(at, one.values[at])));
    let (kept, lost): (Vec<_>, Vec<_>) = agreed.partition(|&at| keeps(at, actual[at]));
    let reason = if 2 * outside.len() > actual.len() {
        "most exceed the worst-case bound"
    } else if lost.len() > kept.len() {
        "C lacks the signs that every model has"
    } else {
        whole.objection(&inside, trials, task.k().div_ceil(task.presumed_step()))?
    };
    // The nearest model would be the one that best mimics the fault. Unless part of C shows the
    // true one, the diagnosis is best served by the model that adds the least noise.
    let ideal = (Arithmetic::ONCE, Narrowing::Nearest);
    let quiet = (trials.iter()).find(|one| (one.model.step, one.model.narrowing) == ideal);
    let quiet = quiet.filter(|_| (sample.patches.iter()).all(|at| best.share_of(at) < PATCH_SHARE));
    Some((reason, quiet.unwrap_or(&best)))
}

/// Whether a model that is far from reproducing `patch` does so with one k-tile dropped or doubled.
fn is_slip_of(sample: &Sample, patch: &Range<usize>, trial: &Trial) -> bool {
    let (block, _) = sample.block.crossing(&sample.indices[patch.clone()]);
    let actual = &sample.actual[patch.clone()];
    let references = Vec::from_iter(patch.clone().map(|at| sample.expected[at].reference));
    (trial.share_of(patch) < 0.33 && patch.len() == block.len())
        && variety(&references) >= EVIDENCE / 2
        && Slip::find(&sample.operands, &block, trial.model, actual).is_some()
}
