//! Tries models of the device on part of C.

use std::collections::HashSet;

use designs::Dtype;

use super::Task;
use super::arithmetic::Arithmetic;
use super::emulation::Part;
use super::limits::{Expectation, Sums, WorstCase};
use super::narrowing::BF16_ULP;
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
    /// How many elements it reproduces, and its [`Sample::distance`] from C.
    pub(super) reproduced: usize,
    pub(super) distance: f32,
}

impl Trial {
    pub(super) fn share_of(&self, patch: &[usize]) -> f64 {
        patch.iter().filter(|&&index| self.hits[index]).count() as f64 / patch.len() as f64
    }
}

/// Ties go to the first, which is the likelier.
pub(super) fn most_reproducing<'a>(trials: impl IntoIterator<Item = &'a Trial>) -> &'a Trial {
    let most = (trials.into_iter()).min_by_key(|trial| std::cmp::Reverse(trial.reproduced));
    most.expect("a presumed model is always tried")
}

pub(super) fn nearest<'a>(trials: impl Iterator<Item = &'a Trial>) -> Option<&'a Trial> {
    trials.min_by_key(|trial| trial.distance.to_bits())
}

/// The value that so many `quarters` of `values` do not exceed; 0 if there are none.
fn quantile(values: &mut [f32], quarters: usize) -> f32 {
    let rank = (values.len() * quarters).div_ceil(4).checked_sub(1);
    rank.map_or(0.0, |rank| {
        *values.select_nth_unstable_by(rank, f32::total_cmp).1
    })
}

pub(super) struct Sample {
    pub(super) operands: Operands,
    pub(super) block: Block,
    dtype: Dtype,
    pub(super) actual: Vec<f32>,
    pub(super) expected: Vec<Expectation>,
    /// The elements that have a term which is not zero, patch by patch.
    pub(super) patches: Vec<Vec<usize>>,
}

impl Sample {
    pub(super) fn new(task: Task, worst: WorstCase) -> Self {
        let (lines, ks) = (patches(task.operands, task.settings), all(task.k()));
        let (Block { rows, cols }, actual) = (&lines, task.actual(&lines));
        let a = select(&task.operands.a, rows, &ks);
        let b = select(&task.operands.b, &ks, cols);
        let (operands, dtype) = (Operands { a, b }, task.c.dtype());
        let block = Block::spanning(0..rows.len(), 0..cols.len());
        let part = Part(&operands, &block, dtype);
        let (sums, _) = Sums::of(part, Arithmetic::IDEAL, Some(worst));
        let expected = sums.expectations(task.k());
        let telling = |patch: Block| {
            let indices = patch.positions().map(|(row, col)| row * cols.len() + col);
            Vec::from_iter(indices.filter(|&index| expected[index].tip.is_normal()))
        };
        let mut patches = Vec::from_iter(block.pieces(PATCH).map(telling));
        patches.retain(|patch| !patch.is_empty());
        Self {
            operands,
            block,
            dtype,
            actual,
            expected,
            patches,
        }
    }

    pub(super) fn telling(&self) -> impl Iterator<Item = usize> {
        self.patches.iter().flatten().copied()
    }

    pub(super) fn size(&self) -> usize {
        self.patches.iter().map(Vec::len).sum()
    }

    pub(super) fn try_models(&self, models: &[Arithmetic]) -> Vec<Trial> {
        // Doubt that has grown past an ulp or two would let a model reproduce anything.
        let is_hit = |((value, actual), one): ((&f32, &f32), &Expectation)| {
            (actual - value).abs() <= one.close.min(one.noise + 2.0 * BF16_ULP * value.abs())
        };
        let trial = |(values, &model): (Vec<f32>, &Arithmetic)| {
            let elements = values.iter().zip(&self.actual).zip(&self.expected);
            let hits = Vec::from_iter(elements.map(is_hit));
            Trial {
                reproduced: self.telling().filter(|&index| hits[index]).count(),
                distance: self.distance(&values, &self.actual),
                model,
                values,
                hits,
            }
        };
        let values = Part(&self.operands, &self.block, self.dtype).model(models);
        values.into_iter().zip(models).map(trial).collect()
    }

    pub(super) fn follows(&self, trial: &Trial) -> bool {
        let followed = (self.patches.iter()).filter(|patch| trial.share_of(patch) >= PATCH_SHARE);
        followed.count() as f64 >= FOLLOWED_SHARE * self.patches.len() as f64
    }

    /// Whether `trial` misses at most one in 32 of the elements that were rounded.
    pub(super) fn is_certain(&self, trial: &Trial) -> bool {
        let is_rounded = |&at: &usize| self.actual[at] != self.expected[at].reference;
        32 * (self.size() - trial.reproduced) <= self.telling().filter(is_rounded).count()
    }

    /// The elements that `trial` reproduces and `other` does not. Only these are evidence for it.
    pub(super) fn wins(&self, trial: &Trial, other: &Trial) -> Vec<usize> {
        Vec::from_iter((self.telling()).filter(|&index| trial.hits[index] && !other.hits[index]))
    }

    /// How many different values the product has at `indices`.
    pub(super) fn variety(&self, indices: &[usize]) -> usize {
        let bits = |&index: &usize| self.expected[index].reference.to_bits();
        HashSet::<u32>::from_iter(indices.iter().map(bits)).len()
    }

    /// How many tips lie between two results: the root mean square in the median patch, with none
    /// above thrice the upper quartile. So a fault in a few tiles or rows hardly moves it.
    pub(super) fn distance(&self, these: &[f32], those: &[f32]) -> f32 {
        let tips = |&index: &usize| (these[index] - those[index]) / self.expected[index].tip;
        let mean = |patch: &Vec<usize>| {
            let mut squares = Vec::from_iter(patch.iter().map(|at| tips(at).powi(2).min(1e12)));
            let most = 9.0 * quantile(&mut squares, 3);
            squares.iter().map(|square| square.min(most)).sum::<f32>() / patch.len() as f32
        };
        quantile(&mut Vec::from_iter(self.patches.iter().map(mean)), 2).sqrt()
    }
}
