//! Tries models of the device on a sample of C.

use designs::Dtype;
use rayon::prelude::*;

use super::arithmetic::{Arithmetic, BF16_ULP, Narrowing};
use super::emulation::Modelled;
use super::fit::Standing;
use super::limits::{Expectation, WorstCase, expect};
use super::sampling::{PATCH, patches};
use super::signature::Population;
use crate::matrix::Matrix;
use crate::verify::selection::{Block, all, select, select_floats};
use crate::verify::{Operands, Settings};

/// The share of a patch that a model must reproduce to count there.
const PATCH_SHARE: f64 = 0.85;

/// A share of the sample so large that no other model need be tried.
const CERTAIN_SHARE: f64 = 0.97;

/// One model's attempt at the sample.
pub(super) struct Trial {
    pub(super) arithmetic: Arithmetic,
    pub(super) values: Vec<f32>,
    pub(super) reproduced: usize,
    /// The share reproduced in the patches where the model counts, if a third of them are such.
    pub(super) followed: Option<f64>,
    squared_distance: f64,
}

pub(super) struct Sample {
    operands: Operands,
    block: Block,
    dtype: Dtype,
    actual: Vec<f32>,
    pub(super) expectations: Vec<Expectation>,
    /// The elements that have a term which is not zero.
    pub(super) telling: Vec<usize>,
}

impl Sample {
    pub(super) fn new(
        operands: &Operands,
        c: &Matrix,
        settings: &Settings,
        worst: WorstCase,
    ) -> Self {
        let Block { rows, cols } = patches(c.rows(), c.cols(), settings);
        let ks = all(operands.a.cols());
        let operands = Operands {
            a: select(&operands.a, &rows, &ks),
            b: select(&operands.b, &ks, &cols),
        };
        let mut actual = Vec::new();
        select_floats(c, &rows, &cols, &mut actual);
        let block = Block::spanning(0..rows.len(), 0..cols.len());
        let expectations = expect(&operands, &block, Arithmetic::IDEAL, worst, c.dtype());
        let tells = |&index: &usize| expectations[index].magnitude.is_normal();
        let telling = (0..block.len()).filter(tells).collect();
        Self {
            operands,
            block,
            dtype: c.dtype(),
            actual,
            expectations,
            telling,
        }
    }

    fn try_model(&self, arithmetic: Arithmetic) -> Trial {
        let Modelled { sums, doubt, .. } =
            Modelled::of(&self.operands, &self.block, arithmetic, self.dtype);
        let (height, width) = (self.block.rows.len(), self.block.cols.len());
        let mut patches = vec![(0, 0); height.div_ceil(PATCH) * width.div_ceil(PATCH)];
        let mut squared_distance = 0.0;
        for &index in &self.telling {
            let Expectation {
                f32_noise,
                magnitude,
                ..
            } = self.expectations[index];
            let distance = (self.actual[index] - sums[index]).abs();
            // Doubt that has grown past an ulp or two would let a model reproduce anything.
            let close = match self.dtype {
                Dtype::Bf16 => doubt[index].min(2.0 * BF16_ULP * sums[index].abs()),
                _ => f32_noise,
            };
            let patch =
                &mut patches[index / width / PATCH * width.div_ceil(PATCH) + index % width / PATCH];
            *patch = (patch.0 + usize::from(distance <= close), patch.1 + 1);
            squared_distance += f64::from((distance / magnitude).min(1.0)).powi(2);
        }
        patches.retain(|&(_, size)| size > 0);
        let (total, reproduced) = (patches.len(), patches.iter().map(|patch| patch.0).sum());
        patches.retain(|&(hits, size)| hits as f64 >= PATCH_SHARE * size as f64);
        let (hits, size) = patches
            .iter()
            .fold((0, 0), |sum, patch| (sum.0 + patch.0, sum.1 + patch.1));
        let followed = (3 * patches.len() >= total).then(|| hits as f64 / size.max(1) as f64);
        Trial {
            arithmetic,
            values: sums,
            reproduced,
            followed,
            squared_distance,
        }
    }

    /// Tries models, a few at a time, until one is certain.
    pub(super) fn try_models(&self, models: &[Arithmetic]) -> Vec<Trial> {
        let mut trials = Vec::new();
        let is_certain =
            |trial: &Trial| trial.reproduced as f64 >= CERTAIN_SHARE * self.telling.len() as f64;
        for batch in models.chunks(rayon::current_num_threads()) {
            trials.par_extend(batch.par_iter().map(|&model| self.try_model(model)));
            // Cutting there makes the outcome the same for any number of threads.
            if let Some(certain) = trials.iter().position(is_certain) {
                trials.truncate(certain + 1);
                break;
            }
        }
        trials
    }

    /// Weighs a C that follows no model, and picks the one among `trials` to hold it against.
    pub(super) fn weigh<'a>(
        &self,
        trials: &[&'a Trial],
        whole: &Population,
    ) -> (&'a Trial, Standing) {
        if let Some(trial) = trials
            .iter()
            .find(|trial| self.is_multiple_of(trial, whole))
        {
            return (
                trial,
                Standing::Implausible("C is a multiple of what a model gives"),
            );
        }
        let is_inside = |&index: &usize| {
            let Expectation {
                reference, bound, ..
            } = self.expectations[index];
            (self.actual[index] - reference).abs() <= bound
        };
        // What the bound rejects is a fault already, and would only blur the statistics.
        let inside: Vec<usize> = self.telling.iter().copied().filter(is_inside).collect();
        let population = Population::new(&self.expectations, &inside);
        let signatures: Vec<_> = trials
            .iter()
            .map(|trial| population.signature(&trial.values))
            .collect();
        let objection = match 2 * inside.len() < self.telling.len() {
            true => Some("most exceed the worst-case bound"),
            false => population.objection(population.signature(&self.actual), &signatures),
        };
        let Some(reason) = objection else {
            return (nearest(trials), Standing::Plausible);
        };
        // The nearest model would be the one that best mimics the fault. Unless part of C shows
        // the true one, the diagnosis is best served by the model that adds the least noise.
        let partly = most_reproducing(trials.iter().copied())
            .filter(|trial| 5 * trial.reproduced >= self.telling.len());
        let is_quiet = |trial: &&Trial| {
            (trial.arithmetic.step, trial.arithmetic.narrowing)
                == (Arithmetic::ONCE, Narrowing::Nearest)
        };
        let quietest = trials.iter().copied().find(is_quiet);
        (
            partly.or(quietest).unwrap_or(trials[0]),
            Standing::Implausible(reason),
        )
    }

    /// Whether C shares a model's very roundings, but not its scale. No other arithmetic does, and
    /// a scale can hide in the statistics by undoing the bias of floor rounding.
    fn is_multiple_of(&self, trial: &Trial, whole: &Population) -> bool {
        let pairs = || {
            self.telling.iter().map(|&index| {
                (
                    f64::from(self.actual[index]),
                    f64::from(trial.values[index]),
                )
            })
        };
        let factor = pairs().map(|(c, model)| c * model).sum::<f64>()
            / pairs().map(|(_, model)| model * model).sum::<f64>();
        let left = pairs()
            .map(|(c, model)| (c - factor * model).powi(2))
            .sum::<f64>()
            / self.telling.len() as f64;
        // Scaling adds one rounding, and the test has power only if the model's own noise is more.
        let mean_square = pairs().map(|(c, _)| c * c).sum::<f64>() / self.telling.len() as f64;
        let one_rounding = f64::from(BF16_ULP) * mean_square.sqrt();
        let noise = factor * whole.signature(&trial.values).noise;
        whole.is_large()
            && (factor - 1.0).abs() > 0.03
            && left.sqrt() < 0.6 * noise.min(one_rounding)
    }
}

/// Ties go to the first, which is the likelier.
pub(super) fn most_reproducing<'a>(
    trials: impl DoubleEndedIterator<Item = &'a Trial>,
) -> Option<&'a Trial> {
    trials.rev().max_by_key(|trial| trial.reproduced)
}

/// The trial whose values are nearest to C's.
pub(super) fn nearest<'a>(trials: &[&'a Trial]) -> &'a Trial {
    let nearest = trials
        .iter()
        .min_by(|a, b| a.squared_distance.total_cmp(&b.squared_distance));
    nearest.expect("the ideal arithmetic is always tried")
}
