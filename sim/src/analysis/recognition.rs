//! Settles on one reading of a design: a stock kernel, and the product that it is fed.

use std::cmp::Reverse;

use designs::dataflow::BufferUse;
use designs::{DecodedDesign, Problem, Target};

use super::geometry::Geometry;
use super::model::Model;
use super::probe::{self, Sampled};
use super::{cores, shape, stock};
use crate::{Declared, StockKernel};

pub(super) struct Recognition {
    /// The kernels that fit best, the chosen one first. They may be known without the product.
    pub(super) kernels: Vec<StockKernel>,
    pub(super) model: Result<Model, String>,
}

impl Recognition {
    pub(super) fn of(design: &DecodedDesign, declared: &Declared) -> Self {
        let dataflow = &design.dataflow;
        let target = dataflow.generation.target;
        let arguments = design
            .stream
            .as_ref()
            .map(|_| shape::operand_arguments(&dataflow.buffers));
        let (cores, fitting) = match sample_cores(design) {
            Ok(sampled) => sampled,
            Err(why) => (Vec::new(), Err(why)),
        };
        let geometry = Geometry {
            dataflow,
            cores: &cores,
        };
        let preference = Preference { target, declared };
        let kernels = preference.best(fitting.clone().unwrap_or_default(), |&kernel| (kernel, 0));
        let readings = match (&arguments, fitting) {
            (Some(Err(why)), _) => Err(why.clone()),
            (None, fitting) => fitting.and(Err(
                "M, K and N are in the instruction stream, and none was given".to_owned(),
            )),
            (Some(Ok(arguments)), Ok(fitting)) => {
                vector_readings(geometry, &kernels[0], fitting, arguments)
            }
            (Some(Ok(arguments)), Err(why)) => scalar_readings(geometry, arguments).ok_or(why),
        };
        match readings {
            Err(why) => Self {
                kernels,
                model: Err(why),
            },
            Ok(readings) => {
                let best = preference.best(readings, |reading| (reading.kernel, reading.score));
                let model = Model::new(geometry, best[0].kernel, best[0].problem);
                let mut kernels: Vec<_> = best.into_iter().map(|reading| reading.kernel).collect();
                kernels.dedup();
                Self {
                    kernels,
                    model: Ok(model),
                }
            }
        }
    }
}

/// The working cores with their samples, inputs in the order A, B; and the vector kernels that
/// fit them, or why none does.
type Fit = (Vec<Sampled>, Result<Vec<StockKernel>, String>);

fn sample_cores(design: &DecodedDesign) -> Result<Fit, String> {
    let dataflow = &design.dataflow;
    let mut cores = probe::probe(design.setup(), cores::working_cores(dataflow)?);
    let order_is_known = cores::order_inputs(dataflow, &mut cores)?;
    let fit = |cores: &[Sampled]| stock::vector_kernels(Geometry { dataflow, cores });
    let mut kernels = fit(&cores);
    if kernels.is_err() && !order_is_known {
        cores.iter_mut().for_each(Sampled::swap_inputs);
        kernels = fit(&cores).or(kernels);
    }
    Ok((cores, kernels))
}

/// A kernel, a product that it could be computing, and how well the two explain the design.
struct Reading {
    kernel: StockKernel,
    problem: Problem,
    score: usize,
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
fn vector_readings(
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

/// Plain tiles say little by themselves, so a scalar reading must match every size.
fn scalar_readings(geometry: Geometry, arguments: &[BufferUse; 3]) -> Option<Vec<Reading>> {
    let kernels = geometry
        .cores
        .first()
        .map(|_| stock::scalar_kernels(geometry))?;
    let all = kernels
        .into_iter()
        .filter_map(|kernel| readings(geometry, kernel, arguments).ok());
    let exact: Vec<_> = all
        .flatten()
        .filter(|reading| shape::sizes_matched(&reading.problem, arguments) == 4)
        .collect();
    (!exact.is_empty()).then_some(exact)
}

struct Preference<'a> {
    target: Target,
    declared: &'a Declared,
}

impl Preference<'_> {
    /// The candidates with the highest score, and of those the device's own kernels if there are
    /// any. Those that agree best with the user come first.
    fn best<T>(
        &self,
        mut candidates: Vec<T>,
        kernel_and_score: impl Fn(&T) -> (StockKernel, usize),
    ) -> Vec<T> {
        let rank = |candidate: &T| {
            let (kernel, score) = kernel_and_score(candidate);
            (score, stock::target_of(&kernel) == Some(self.target))
        };
        let top = candidates.iter().map(rank).max();
        candidates.retain(|candidate| Some(rank(candidate)) == top);
        candidates.sort_by_key(|candidate| {
            Reverse(self.declared.agreement(&kernel_and_score(candidate).0))
        });
        candidates
    }
}
