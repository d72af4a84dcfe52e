//! Tries models of the device on a sample of C.

use std::collections::HashSet;

use designs::Dtype;
use rayon::prelude::*;

use super::agreement::Agreement;
use super::arithmetic::{Arithmetic, BF16_ULP, Narrowing};
use super::emulation::Modelled;
use super::limits::{Expectation, WorstCase, expect};
use super::sampling::{PATCH, PATCH_SHARE, patches};
use super::signature::Population;
use super::slip::Slip;
use crate::matrix::Matrix;
use crate::selection::{Block, all, select, select_floats};
use crate::{Operands, Settings};

/// A share of the sample so large that no other model need be tried.
const CERTAIN_SHARE: f64 = 0.97;

/// The fewest different values of C that a search among many slips must reproduce.
const FEWEST_VALUES: usize = 8;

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
    worst: WorstCase,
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
        let tells = |&index: &usize| {
            expectations[index].magnitude.is_normal() && expectations[index].reference.is_finite()
        };
        let telling = (0..block.len()).filter(tells).collect();
        Self {
            operands,
            block,
            dtype: c.dtype(),
            worst,
            actual,
            expectations,
            telling,
        }
    }

    pub(super) fn try_model(&self, arithmetic: Arithmetic) -> Trial {
        self.try_on(&self.operands, arithmetic)
    }

    /// Tries a model that sums the terms `ks`, in that order.
    fn try_terms(&self, ks: &[usize], arithmetic: Arithmetic) -> Trial {
        let operands = Operands {
            a: select(&self.operands.a, &self.block.rows, ks),
            b: select(&self.operands.b, ks, &self.block.cols),
        };
        self.try_on(&operands, arithmetic)
    }

    fn try_on(&self, operands: &Operands, arithmetic: Arithmetic) -> Trial {
        let Modelled { sums, doubt, .. } =
            Modelled::of(operands, &self.block, arithmetic, self.dtype);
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
        // On whole numbers, models differ in few elements, and the right one misses none.
        let share = self.worst.unit.map_or(CERTAIN_SHARE, |_| 1.0);
        let is_certain =
            |trial: &Trial| trial.reproduced as f64 >= share * self.telling.len() as f64;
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
    pub(super) fn weigh<'a>(&self, trials: &[&'a Trial]) -> (&'a Trial, Agreement) {
        let whole = Population::balanced(&self.expectations, &self.telling);
        if let Some(trial) = trials
            .iter()
            .find(|trial| self.is_multiple_of(trial, &whole))
        {
            return (
                trial,
                Agreement::Implausible("C is a multiple of what a model gives"),
            );
        }
        if let Some(trial) = trials.iter().find(|trial| self.is_slip_of(trial)) {
            let reason = "C is what a model gives with one k-tile dropped or doubled";
            return (trial, Agreement::Implausible(reason));
        }
        let is_inside = |&index: &usize| {
            let Expectation {
                reference, bound, ..
            } = self.expectations[index];
            (self.actual[index] - reference).abs() <= bound
        };
        // What the bound rejects is a fault already, and would only blur the statistics.
        let inside: Vec<usize> = self.telling.iter().copied().filter(is_inside).collect();
        let objection = if 2 * inside.len() < self.telling.len() {
            Some("most exceed the worst-case bound")
        } else if self.is_wrongly_zero(trials) {
            Some("C is all zeros")
        } else {
            self.objection(trials, &Population::balanced(&self.expectations, &inside))
        };
        let Some(reason) = objection else {
            return (nearest(trials), Agreement::Plausible);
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
            Agreement::Implausible(reason),
        )
    }

    fn objection(&self, trials: &[&Trial], population: &Population) -> Option<&'static str> {
        // Where a few terms or elements weigh most, it matters whether they come early or late.
        let falling: Vec<usize> = (0..self.operands.a.cols()).rev().collect();
        let finest = trials.iter().map(|trial| trial.arithmetic.step).min()?;
        let reversed: Vec<Trial> = (trials.iter())
            .filter(|trial| population.is_scaled() && trial.arithmetic.step == finest)
            .map(|trial| self.try_terms(&falling, trial.arithmetic))
            .collect();
        let models: Vec<&[f32]> = (trials.iter().copied().chain(&reversed))
            .map(|trial| &trial.values[..])
            .collect();
        let narrowings = self.operands.a.cols().div_ceil(self.worst.step);
        population.objection(&self.actual, &models, narrowings)
    }

    /// Whether C is all zeros, though the product and every model agree on the sign of an element.
    /// Rounding can lose most of a long sum, so the size of the error need not show this.
    fn is_wrongly_zero(&self, trials: &[&Trial]) -> bool {
        let has_sign = |&index: &usize| {
            let Expectation {
                reference,
                f32_noise,
                ..
            } = self.expectations[index];
            reference.abs() > f32_noise
                && trials
                    .iter()
                    .all(|trial| trial.values[index] * reference.signum() > 0.0)
        };
        self.actual.iter().all(|&value| value == 0.0) && self.telling.iter().any(has_sign)
    }

    /// Whether a model that is far from reproducing C does so with one k-tile dropped or doubled.
    fn is_slip_of(&self, trial: &Trial) -> bool {
        let (step, size) = (trial.arithmetic.step, self.telling.len());
        let is_likely = step == self.worst.step || step.is_power_of_two();
        if !is_likely || 2 * trial.reproduced >= size {
            return false;
        }
        let (height, width) = (self.block.rows.len(), self.block.cols.len());
        let patch = Block::spanning(0..height.min(PATCH), 0..width.min(PATCH));
        let actual: Vec<f32> = (patch.positions())
            .map(|(row, col)| self.actual[row * width + col])
            .collect();
        let Some(slip) = Slip::find(&self.operands, &patch, trial.arithmetic, &actual) else {
            return false;
        };
        let slipped = self.try_terms(&slip.terms(self.operands.a.cols()), trial.arithmetic);
        let values: HashSet<u32> = (self.actual.iter().zip(&slipped.values))
            .filter(|(actual, modelled)| actual == modelled)
            .map(|(actual, _)| actual.to_bits())
            .collect();
        slipped.reproduced as f64 >= PATCH_SHARE * size as f64 && values.len() >= FEWEST_VALUES
    }

    /// Whether C shares a model's very roundings, but not its scale. No other arithmetic does, and
    /// a scale can hide in the statistics by undoing the bias of floor rounding.
    fn is_multiple_of(&self, trial: &Trial, whole: &Population) -> bool {
        let pairs = || {
            whole
                .weighted(&self.actual)
                .zip(whole.weighted(&trial.values))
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
