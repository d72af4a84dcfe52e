//! Finds, on a sample of C, the arithmetic that the device used.

use designs::{Dtype, Rounding};
use rayon::prelude::*;

use super::arithmetic::{Arithmetic, BF16_ULP, Narrowing};
use super::emulation::{Expectation, Modelled, WorstCase, expect};
use super::sampling::{PATCH, patches};
use super::signature::Population;
use crate::matrix::Matrix;
use crate::verify::selection::{Block, all, select, select_floats};
use crate::verify::{Operands, Settings};

/// The smallest k-tile that is allowed for without proof when the design's is not known.
const ASSUMED_K_TILE: usize = 16;

/// The share of a patch that a model must reproduce to count there.
const PATCH_SHARE: f64 = 0.85;

/// The share of those patches from which a model is taken to be the device's very arithmetic.
const CLEAN_SHARE: f64 = 0.95;

/// A share of the sample so large that no other model need be tried.
const CERTAIN_SHARE: f64 = 0.97;

/// How C stands to the models.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::verify) enum Standing {
    /// The model reproduces C wherever C is right; `cleanly` if it misses almost nothing there.
    Followed { cleanly: bool },
    /// No model reproduces C, but its errors look like rounding.
    Plausible,
    /// The errors are not those of rounding, for this reason.
    Implausible(&'static str),
    /// C follows this arithmetic, which the settings rule out.
    Undeclared(Arithmetic),
}

/// What a sample of C says about the device.
#[derive(Clone, Copy, Debug)]
pub(in crate::verify) struct Fit {
    /// The closest model that the settings allow.
    pub(in crate::verify) arithmetic: Arithmetic,
    pub(in crate::verify) standing: Standing,
    /// The most scatter that rounding can put on an element, as a root mean square.
    pub(in crate::verify) noise: f64,
    /// Whether the model rounds anything in the sample.
    pub(super) rounds: bool,
    pub(super) worst: WorstCase,
}

/// One model's attempt at the sample.
struct Trial {
    arithmetic: Arithmetic,
    values: Vec<f32>,
    reproduced: usize,
    /// The share reproduced in the patches where the model counts, if a third of them are such.
    followed: Option<f64>,
    squared_distance: f64,
}

struct Sample {
    operands: Operands,
    block: Block,
    dtype: Dtype,
    actual: Vec<f32>,
    expectations: Vec<Expectation>,
    /// The elements that have a term which is not zero.
    telling: Vec<usize>,
}

impl Sample {
    fn new(operands: &Operands, c: &Matrix, settings: &Settings, worst: WorstCase) -> Self {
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
    fn try_models(&self, models: &[Arithmetic]) -> Vec<Trial> {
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
}

impl Fit {
    pub(super) fn new(
        operands: &Operands,
        c: &Matrix,
        settings: &Settings,
        unit: Option<f32>,
    ) -> Self {
        let narrows = c.dtype() == Dtype::Bf16;
        let only_nearest = settings.rounding == Some(Rounding::Nearest);
        let mut worst = WorstCase {
            step: if narrows {
                settings.tile.map_or(ASSUMED_K_TILE, |tile| tile.k)
            } else {
                Arithmetic::ONCE
            },
            loss: if !narrows {
                0.0
            } else if only_nearest {
                BF16_ULP / 2.0
            } else {
                BF16_ULP
            },
            bfp16: settings.bfp16,
            any_order: true,
            unit,
        };
        // Floor was the most that a user who declared it would put up with, so better is allowed.
        let is_allowed = |model: &Arithmetic| {
            (settings.bfp16 || !model.bfp16)
                && (!only_nearest || model.narrowing == Narrowing::Nearest)
        };
        let mut models = models(operands.a.cols(), narrows, settings);
        models.sort_by_key(|model| !is_allowed(model));
        let sample = Sample::new(operands, c, settings, worst);
        let (allowed, others): (Vec<_>, Vec<_>) = sample
            .try_models(&models)
            .into_iter()
            .partition(|trial| is_allowed(&trial.arithmetic));

        let size = sample.telling.len();
        let closest = closest(&allowed, size);
        let is_inside = |&index: &usize| {
            let Expectation {
                reference, bound, ..
            } = sample.expectations[index];
            (sample.actual[index] - reference).abs() <= bound
        };
        // What the bound rejects is a fault already, and would only blur the statistics.
        let inside: Vec<usize> = sample.telling.iter().copied().filter(is_inside).collect();
        let population = Population::new(&sample.expectations, &inside);
        let unproven = allowed.iter().filter(|trial| {
            trial.arithmetic.step >= worst.step && trial.arithmetic.narrowing != Narrowing::Truncate
        });
        let whole = Population::new(&sample.expectations, &sample.telling);
        let mut noisiest = unproven
            .clone()
            .map(|trial| whole.signature(&trial.values).noise)
            .fold(0.0, f64::max);

        let clearly_better = |trial: &&Trial| {
            trial.followed.is_some() && trial.reproduced >= closest.reproduced + size / 16 + 16
        };
        let standing = if let Some(other) = others
            .iter()
            .filter(clearly_better)
            .max_by_key(|trial| trial.reproduced)
        {
            Standing::Undeclared(other.arithmetic)
        } else if let Some(share) = closest.followed {
            let (cleanly, step) = (share >= CLEAN_SHARE, closest.arithmetic.step);
            worst.step = if cleanly { step } else { step.min(worst.step) };
            worst.any_order = !cleanly;
            noisiest = whole.signature(&closest.values).noise;
            Standing::Followed { cleanly }
        } else if 2 * inside.len() < size {
            Standing::Implausible("most pass the worst-case bound")
        } else {
            let signatures: Vec<_> = unproven
                .map(|trial| population.signature(&trial.values))
                .collect();
            let objection = population.objection(population.signature(&sample.actual), &signatures);
            objection.map_or(Standing::Plausible, Standing::Implausible)
        };
        let is_rounded =
            |&index: &usize| closest.values[index] != sample.expectations[index].reference;
        Self {
            arithmetic: closest.arithmetic,
            standing,
            noise: 2.0 * noisiest + whole.floor,
            rounds: (narrows || closest.arithmetic.bfp16) && sample.telling.iter().any(is_rounded),
            worst,
        }
    }

    pub(in crate::verify) fn allows_bfp16(&self) -> bool {
        self.worst.bfp16
    }
}

/// The trial that reproduces the most, or if none reproduces much, the nearest. Ties go to the first.
fn closest(trials: &[Trial], size: usize) -> &Trial {
    let best = trials
        .iter()
        .rev()
        .max_by_key(|trial| (trial.followed.is_some(), trial.reproduced));
    let nearest = || {
        trials
            .iter()
            .min_by(|a, b| a.squared_distance.total_cmp(&b.squared_distance))
    };
    best.filter(|trial| trial.followed.is_some() || 5 * trial.reproduced >= size)
        .or_else(nearest)
        .expect("the ideal arithmetic is always allowed")
}

/// The models to try, the likeliest first.
fn models(k: usize, narrows: bool, settings: &Settings) -> Vec<Arithmetic> {
    let mut steps = vec![Arithmetic::ONCE];
    if narrows {
        let divisors = (8..=1024).step_by(8).filter(|step| k.is_multiple_of(*step));
        steps = settings.tile.iter().map(|tile| tile.k).collect();
        steps.extend(
            [64, 32, Arithmetic::ONCE, 128, 16, 8]
                .into_iter()
                .chain(divisors)
                .chain([1]),
        );
    }
    let mut models = Vec::new();
    for narrowings in [
        &[Narrowing::Floor, Narrowing::Nearest][..],
        &[Narrowing::Truncate],
    ] {
        for bfp16 in [settings.bfp16, !settings.bfp16] {
            for (&step, &narrowing) in steps
                .iter()
                .flat_map(|step| narrowings.iter().map(move |narrowing| (step, narrowing)))
            {
                let step = if step >= k { Arithmetic::ONCE } else { step };
                let model = Arithmetic {
                    step,
                    narrowing,
                    bfp16,
                    narrow_terms: false,
                };
                match step {
                    _ if !narrows && !bfp16 => models.push(Arithmetic::IDEAL),
                    1 if bfp16 => {}
                    1 => models.extend([
                        model,
                        Arithmetic {
                            narrow_terms: true,
                            ..model
                        },
                    ]),
                    _ => models.push(model),
                }
            }
        }
    }
    let is_first = |&(index, model): &(usize, &Arithmetic)| !models[..index].contains(model);
    models
        .iter()
        .enumerate()
        .filter(is_first)
        .map(|(_, &model)| model)
        .collect()
}
