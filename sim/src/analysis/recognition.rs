//! Settles on one reading of a design as the stock one: a kernel, and the product that it is fed.

use std::cmp::Reverse;

use designs::dataflow::BufferUse;
use designs::{DecodedDesign, Problem, Target};

use super::geometry::Geometry;
use super::model::Model;
use super::probe::Sampled;
use super::shape::Score;
use super::{STOCK_ARGUMENTS, cores, shape, stock};
use crate::{Declared, StockKernel};

pub(super) struct Recognition {
    /// The kernels that fit best, the chosen one first. They may be known without the product.
    pub(super) kernels: Vec<StockKernel>,
    pub(super) model: Result<Model, String>,
    /// Whether every core is sent tiles of A and B that belong to its tile of C.
    pub(super) is_coherent: bool,
}

impl Recognition {
    /// `odd_core` says what is wrong with a core that is not among `cores`.
    pub(super) fn of(
        design: &DecodedDesign,
        cores: &mut [Sampled],
        odd_core: Option<String>,
        preference: &Preference,
    ) -> Self {
        let fitting = odd_core.map_or_else(|| fit(design, cores, preference.shown), Err);
        let geometry = Geometry {
            dataflow: &design.dataflow,
            cores,
            arguments: STOCK_ARGUMENTS,
        };
        let kernels = preference.best(fitting.clone().unwrap_or_default(), |&it| (it, None));
        let readings = match design.stream {
            None => fitting.and(Err(NO_STREAM.to_owned())),
            Some(_) => shape::operand_arguments(&design.dataflow.buffers).and_then(|arguments| {
                let fitting = fitting?;
                all_readings(geometry, &kernels[0], fitting, &arguments)
            }),
        };
        match readings {
            Err(why) => Self {
                kernels,
                model: Err(why),
                is_coherent: false,
            },
            Ok(readings) => {
                let best = preference.best(readings, |it| (it.kernel, Some(it.score)));
                let model = Model::new(geometry, best[0].kernel, best[0].problem);
                let is_coherent = best[0].score.is_coherent;
                let mut kernels: Vec<_> = best.into_iter().map(|reading| reading.kernel).collect();
                kernels.dedup();
                Self {
                    kernels,
                    model: Ok(model),
                    is_coherent,
                }
            }
        }
    }
}

pub(super) const NO_STREAM: &str = "M, K and N are in the instruction stream, and none was given";

/// Puts the cores' inputs in the order A, B, and gives the kernels that fit them, or why none does.
fn fit(
    design: &DecodedDesign,
    cores: &mut [Sampled],
    shown: &Declared,
) -> Result<Vec<StockKernel>, String> {
    let dataflow = &design.dataflow;
    let order_is_known = cores::order_inputs(dataflow, cores)?;
    let fit = |cores: &[Sampled]| -> Result<_, String> {
        let kernels = stock::vector_kernels(Geometry {
            dataflow,
            cores,
            arguments: STOCK_ARGUMENTS,
        })?;
        // The programs outrank the convention that ties a micro-tile to a type.
        Ok(kernels.into_iter().map(|it| shown.overriding(it)).collect())
    };
    let kernels = fit(cores);
    if kernels.is_ok() || order_is_known {
        return kernels;
    }
    cores.iter_mut().for_each(Sampled::swap_inputs);
    fit(cores).or(kernels)
}

/// A kernel, a product that it could be computing, and how well the two explain the design.
struct Reading {
    kernel: StockKernel,
    problem: Problem,
    score: Score,
}

fn readings(
    geometry: Geometry,
    kernel: StockKernel,
    arguments: &[BufferUse; 3],
) -> Result<Vec<Reading>, String> {
    let reading = |problem| Reading {
        kernel,
        problem,
        score: shape::score(geometry, &kernel, &problem, arguments),
    };
    Ok(shape::products(geometry, &kernel, arguments)?
        .into_iter()
        .map(reading)
        .collect())
}

/// The readings of all `fitting` kernels, or why the `likeliest` of them has none.
fn all_readings(
    geometry: Geometry,
    likeliest: &StockKernel,
    fitting: Vec<StockKernel>,
    arguments: &[BufferUse; 3],
) -> Result<Vec<Reading>, String> {
    let all = fitting
        .into_iter()
        .filter_map(|kernel| readings(geometry, kernel, arguments).ok());
    let all: Vec<_> = all.flatten().collect();
    if all.is_empty() {
        readings(geometry, *likeliest, arguments)
    } else {
        Ok(all)
    }
}

/// What decides between kernels that fit the descriptors equally well.
pub(super) struct Preference<'a> {
    pub(super) target: Target,
    pub(super) declared: &'a Declared,
    /// What the programs say.
    pub(super) shown: &'a Declared,
}

impl Preference<'_> {
    /// The candidates with the highest score; of those the programs' own, or else the device's, if
    /// there are any. Those that agree best with the user come first.
    fn best<T>(
        &self,
        mut candidates: Vec<T>,
        kernel_and_score: impl Fn(&T) -> (StockKernel, Option<Score>),
    ) -> Vec<T> {
        let rank = |candidate: &T| {
            let (kernel, score) = kernel_and_score(candidate);
            let is_devices = stock::target_of(&kernel) == Some(self.target);
            (score, self.shown.agreement(&kernel), is_devices)
        };
        let top = candidates.iter().map(rank).max();
        candidates.retain(|candidate| Some(rank(candidate)) == top);
        candidates.sort_by_key(|candidate| {
            Reverse(self.declared.agreement(&kernel_and_score(candidate).0))
        });
        candidates
    }
}
