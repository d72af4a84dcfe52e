//! Finds, on a sample of C, the arithmetic that the device used.

use designs::{Dtype, Rounding};

use super::agreement::Agreement;
use super::arithmetic::{Arithmetic, BF16_ULP, Narrowing};
use super::limits::WorstCase;
use super::signature::Population;
use super::trial::{Sample, Trial, most_reproducing, nearest};
use crate::matrix::Matrix;
use crate::{Operands, Settings};

/// The smallest k-tile that is allowed for without proof when the design's is not known.
const ASSUMED_K_TILE: usize = 16;

/// The share of its patches from which a model is taken to be the device's very arithmetic.
const CLEAN_SHARE: f64 = 0.95;

/// The share of the sample on which a model must differ from another to be told from it.
const TELLING_SHARE: f64 = 0.3;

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
    /// Whether the model rounds anything in the sample.
    pub(super) rounds: bool,
    pub(super) worst: WorstCase,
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
            any_model: false,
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
        let whole = Population::new(&sample.expectations, &sample.telling);
        // Finer steps and truncation lose so much more that only a model which is followed has them.
        let unproven: Vec<&Trial> = (allowed.iter())
            .filter(|trial| {
                trial.arithmetic.step >= worst.step
                    && trial.arithmetic.narrowing != Narrowing::Truncate
            })
            .collect();
        let followed = most_reproducing(allowed.iter().filter(|trial| trial.followed.is_some()));
        let reproduced = allowed
            .iter()
            .map(|trial| trial.reproduced)
            .max()
            .unwrap_or(0);
        let is_clearly_better = |trial: &&Trial| {
            trial.followed.is_some() && trial.reproduced >= reproduced + size / 16 + 16
        };

        let is_rounded_by = |trial: &Trial, index: usize| {
            trial.values[index] != sample.expectations[index].reference
        };
        let tells_apart = |differing: usize| differing as f64 >= TELLING_SHARE * size as f64;

        let (closest, agreement) = if let Some(other) =
            most_reproducing(others.iter().filter(is_clearly_better))
        {
            (nearest(&unproven), Agreement::Undeclared(other.arithmetic))
        } else if let Some(trial) = followed {
            // Agreement proves nothing where every model gives the same: whole numbers seldom
            // round, and the step does not matter to a sum of one term.
            let rounded = (sample.telling.iter()).filter(|&&index| is_rounded_by(trial, index));
            worst.any_model = narrows && unit.is_some() && !tells_apart(rounded.count());
            let cleanly = trial.followed >= Some(CLEAN_SHARE) && !worst.any_model;
            let step = trial.arithmetic.step;
            let finer = Arithmetic {
                step: worst.step,
                ..trial.arithmetic
            };
            let is_proven = cleanly
                && unit.is_none()
                && (step <= worst.step || tells_apart(size - sample.try_model(finer).reproduced));
            worst.step = if is_proven {
                step
            } else {
                step.min(worst.step)
            };
            worst.any_order = !is_proven;
            (trial, Agreement::Followed { cleanly })
        } else {
            sample.weigh(&unproven)
        };

        let (noise, bias) = match agreement {
            Agreement::Followed { .. } => (whole.signature(&closest.values).noise, 0.0),
            _ => (unproven.iter().map(|trial| whole.signature(&trial.values)))
                .fold((0.0, 0.0), |(noise, bias), model| {
                    (model.noise.max(noise), model.bias.abs().max(bias))
                }),
        };
        let is_rounded = |&index: &usize| is_rounded_by(closest, index);
        Self {
            arithmetic: closest.arithmetic,
            agreement,
            noise: 2.0 * noise + whole.floor,
            bias: 1.5 * bias,
            rounds: (narrows || closest.arithmetic.bfp16) && sample.telling.iter().any(is_rounded),
            worst,
        }
    }

    pub(crate) fn allows_bfp16(&self) -> bool {
        self.worst.bfp16
    }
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
