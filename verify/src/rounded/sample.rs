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
    /// How many elements it reproduces, and how many it gives to within an ulp.
    pub(super) reproduced: usize,
    pub(super) adjacent: usize,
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
            let reproduced = self.telling().filter(|&index| hits[index]).count();
            let pairs = values.iter().zip(&self.actual);
            let adjacent = pairs
                .filter(|&(x, c)| (x - c).abs() <= BF16_ULP * c.abs())
                .count();
            Trial {
                adjacent,
                model,
                values,
                hits,
                reproduced,
            }
        };
        let values = Part(&self.operands, &self.block, self.dtype).model(models);
        values.into_iter().zip(models).map(trial).collect()
    }

    pub(super) fn follows(&self, trial: &Trial) -> bool {
        let followed = (self.patches.iter()).filter(|patch| trial.share_of(patch) >= PATCH_SHARE);
        followed.count() as f64 >= FOLLOWED_SHARE * self.patches.len() as f64
    }

    /// The elements that `trial` reproduces and `other` does not. Only these are evidence for it.
    pub(super) fn wins(&self, trial: &Trial, other: &Trial) -> Vec<usize> {
        Vec::from_iter((self.telling()).filter(|&index| trial.hits[index] && !other.hits[index]))
    }

    /// How many different values C has at `indices`.
    pub(super) fn variety(&self, indices: &[usize]) -> usize {
        HashSet::<u32>::from_iter(indices.iter().map(|&index| self.actual[index].to_bits())).len()
    }

    /// How many tips lie between two results: the root mean square in the median patch, which a
    /// fault in part of C does not move.
    pub(super) fn distance(&self, these: &[f32], those: &[f32]) -> f32 {
        let tips = |&index: &usize| (these[index] - those[index]) / self.expected[index].tip;
        let sum = |patch: &[usize]| patch.iter().map(|at| tips(at).powi(2)).sum::<f32>();
        let mut means = Vec::from_iter(self.patches.iter().map(|at| sum(at) / at.len() as f32));
        means.sort_by(|a, b| a.min(1e12).total_cmp(&b.min(1e12)));
        (means.get(means.len().saturating_sub(1) / 2)).map_or(0.0, |mean| mean.min(1e12).sqrt())
    }

    pub(super) fn nearest<'a>(&self, trials: &[&'a Trial]) -> &'a Trial {
        let distance = |one: &&&Trial| self.distance(&one.values, &self.actual).to_bits();
        trials.iter().min_by_key(distance).unwrap_or(&trials[0])
    }
}
