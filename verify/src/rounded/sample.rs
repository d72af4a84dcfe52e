//! Tries models of the device on part of C.

use std::collections::HashSet;
use std::ops::Range;

use designs::Dtype;

use super::Task;
use super::arithmetic::Arithmetic;
use super::emulation::Part;
use super::limits::{Expectation, Sums};
use super::sampling::{PATCH, PATCH_SHARE, patches};
use crate::Operands;
use crate::selection::{Block, all, select};

/// The share of the patches that a model must reproduce for the device to follow it. With less,
/// some cores may just take their k-tiles in another order.
const FOLLOWED_SHARE: f64 = 0.7;

/// The elements, or the different values, that a model must reproduce for it not to be chance.
pub(super) const EVIDENCE: usize = 8;

/// One model's attempt at the sample.
pub(super) struct Trial {
    pub(super) model: Arithmetic,
    pub(super) values: Vec<f32>,
    hits: Vec<bool>,
    misses: usize,
    /// Its [`Sample::distance`] from C.
    pub(super) distance: f32,
}

impl Trial {
    pub(super) fn share_of(&self, patch: &Range<usize>) -> f64 {
        patch.clone().filter(|&at| self.hits[at]).count() as f64 / patch.len() as f64
    }
}

/// Ties go to the first, which is the likelier.
pub(super) fn most_reproducing<'a>(trials: impl IntoIterator<Item = &'a Trial>) -> &'a Trial {
    let most = trials.into_iter().min_by_key(|trial| trial.misses);
    most.expect("a presumed model is always tried")
}

pub(super) fn nearest<'a>(trials: impl Iterator<Item = &'a Trial>) -> Option<&'a Trial> {
    trials.min_by_key(|trial| trial.distance.to_bits())
}

/// How many different `values` there are.
pub(super) fn variety(values: &[f32]) -> usize {
    HashSet::<u32>::from_iter(values.iter().map(|value| value.to_bits())).len()
}

/// The value that so many `quarters` of `values` do not exceed; 0 if there are none.
fn quantile(values: &mut [f32], quarters: usize) -> f32 {
    let rank = (values.len() * quarters).div_ceil(4).checked_sub(1);
    rank.map_or(0.0, |at| {
        *values.select_nth_unstable_by(at, f32::total_cmp).1
    })
}

/// The elements of a block that have a term which is not zero, patch by patch.
pub(super) struct Sample {
    pub(super) operands: Operands,
    pub(super) block: Block,
    dtype: Dtype,
    pub(super) indices: Vec<usize>,
    pub(super) patches: Vec<Range<usize>>,
    pub(super) actual: Vec<f32>,
    pub(super) expected: Vec<Expectation>,
}

impl Sample {
    pub(super) fn new(task: Task) -> Self {
        let (lines, ks) = (patches(task.operands, task.settings), all(task.k()));
        let (Block { rows, cols }, actual) = (&lines, task.actual(&lines));
        let a = select(&task.operands.a, rows, &ks);
        let b = select(&task.operands.b, &ks, cols);
        let (operands, dtype, worst) = (Operands { a, b }, task.c.dtype(), task.worst_case());
        let block = Block::spanning(0..rows.len(), 0..cols.len());
        let (sums, _) = Sums::of(
            Part(&operands, &block, dtype),
            Arithmetic::IDEAL,
            Some(worst),
        );
        let (expected, mut indices, mut patches) = (sums.expectations(worst), vec![], vec![]);
        for patch in block.pieces(PATCH) {
            let (start, all) = (indices.len(), patch.positions());
            let all = all.map(|(row, col)| row * cols.len() + col);
            indices.extend(all.filter(|&index| expected(index).tip.is_normal()));
            patches.extend(Some(start..indices.len()).filter(|patch| !patch.is_empty()));
        }
        Self {
            actual: indices.iter().map(|&index| actual[index]).collect(),
            expected: indices.iter().copied().map(expected).collect(),
            operands,
            block,
            dtype,
            indices,
            patches,
        }
    }

    /// Adds to `trials` those of `models` that it lacks.
    pub(super) fn try_models(&self, models: &[Arithmetic], trials: &mut Vec<Trial>) {
        let mut models = models.to_vec();
        models.retain(|&model| trials.iter().all(|known| known.model != model));
        let blocks = Part(&self.operands, &self.block, self.dtype).model(&models);
        for (block, model) in blocks.into_iter().zip(models) {
            let values = Vec::from_iter(self.indices.iter().map(|&index| block[index]));
            let elements = values.iter().zip(&self.actual).zip(&self.expected);
            let hits = Vec::from_iter(elements.map(|((x, y), one)| (x - y).abs() <= one.noise));
            trials.push(Trial {
                misses: hits.iter().filter(|&hit| !hit).count(),
                distance: self.distance(&values, &self.actual),
                model,
                values,
                hits,
            });
        }
    }

    pub(super) fn follows(&self, trial: &Trial) -> bool {
        let followed = (self.patches.iter()).filter(|patch| trial.share_of(patch) >= PATCH_SHARE);
        followed.count() as f64 >= FOLLOWED_SHARE * self.patches.len() as f64
    }

    /// How many of `values` are not the product's.
    pub(super) fn rounded(&self, values: &[f32]) -> usize {
        let pairs = values.iter().zip(&self.expected);
        pairs
            .filter(|(value, one)| **value != one.reference)
            .count()
    }

    /// Whether a better model than `trial` is out of the question.
    pub(super) fn is_certain(&self, trial: &Trial) -> bool {
        let misses = (0..self.actual.len()).filter(|&at| !trial.hits[at] && self.is_inside(at));
        self.follows(trial) && 32 * misses.count() <= self.rounded(&self.actual)
    }

    pub(super) fn is_inside(&self, at: usize) -> bool {
        self.expected[at].admits(self.actual[at])
    }

    /// The product where `trial` reproduces C and `other` does not. Only that is evidence for it.
    pub(super) fn wins(&self, trial: &Trial, other: &Trial) -> Vec<f32> {
        let wins = (0..self.actual.len()).filter(|&at| trial.hits[at] && !other.hits[at]);
        wins.map(|at| self.expected[at].reference).collect()
    }

    /// How many tips lie between two results: the root mean square in the median patch, with none
    /// above thrice the upper quartile. So a fault in a few tiles or rows hardly moves it.
    pub(super) fn distance(&self, these: &[f32], those: &[f32]) -> f32 {
        let square = |at: usize| {
            ((these[at] - those[at]) / self.expected[at].tip)
                .powi(2)
                .min(1e12)
        };
        let mean = |patch: &Range<usize>| {
            let mut squares = Vec::from_iter(patch.clone().map(square));
            let most = 9.0 * quantile(&mut squares, 3);
            squares.iter().map(|square| square.min(most)).sum::<f32>() / patch.len() as f32
        };
        quantile(&mut Vec::from_iter(self.patches.iter().map(mean)), 2).sqrt()
    }
}
