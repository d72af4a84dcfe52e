//! The batched asum benchmark, after hipBLAS's test of `asum_batched`.

mod candidates;
mod input;
mod reference;
#[cfg(test)]
mod tests;

use files::npy;
use files::npy::Order::RowMajor;
use kernels::{Scalar, with_scalar};
use measure::record::{Empty, Measurement, Record, Workload};
use measure::{Result, memory};
use serde::Serialize;

use crate::harness::{Bench, Conditions, DeviceDetails, Harness, InMode, OnceKnown, Rating, Tally};
use candidates::TryOut;
pub use input::{Initialization, Problem};
pub use reference::NormErrors;
use reference::Reference;

/// The wrong sums that a failure lists.
const LISTED: usize = 5;

/// The record's own keys.
#[derive(Default, Serialize)]
pub struct Asum(pub Conditions);

impl Workload for Asum {
    type Problem = OnceKnown<Problem>;
    type Device = DeviceDetails;
    type Checks = Empty;
    type Rating = Rating<InMode<NormErrors>>;

    fn is_peer(result: &Measurement<Self::Rating>) -> bool {
        result.details.peer
    }
}

/// Runs and times `problem`, judges it if `verify` is set, and fills the record.
pub fn run(
    problem: &Problem,
    verify: bool,
    harness: Harness,
    record: &mut Record<Asum>,
) -> Result<()> {
    record.problem.known = Some(*problem);
    let footprint = problem.footprint()?;
    let saved = (harness.options.save.as_ref()).map_or(0.0, |_| problem.work().bytes);
    memory::require(footprint.host + saved, "the batch")?;
    harness.backend.require(footprint.card, "the batch")?;
    let bench = Bench::new(harness, footprint.touched, &mut record.details.0)?;
    with_scalar!(problem.precision, T => {
        let x = problem.generate::<T>(harness.options.seed);
        let sums = try_all(problem, &x, verify, bench, record, |try_out| {
            candidates::for_each(harness, problem, &x, try_out)
        })?;
        let Some(folder) = &harness.options.save else {
            return Ok(());
        };
        let (n, x) = problem.gather(&x);
        npy::write(&folder.join("a.npy"), &[sums.len(), n], RowMajor, &x)?;
        npy::write(&folder.join("c.npy"), &[sums.len()], RowMajor, &sums)
    })
}

/// Times and checks each of `candidates`, and returns the first one's sums.
fn try_all<T: Scalar>(
    problem: &Problem,
    x: &[T],
    verify: bool,
    mut bench: Bench,
    record: &mut Record<Asum>,
    candidates: impl FnOnce(TryOut<T::Real>) -> Result<()>,
) -> Result<Vec<T::Real>> {
    let (mut tally, mut first) = (Tally::new(LISTED), None);
    let reference = tally.timed(|_| verify.then(|| Reference::new(problem, x)));
    candidates(&mut |entry| {
        let (name, peer) = (entry.name.clone(), entry.peer);
        let sums = bench.try_both_modes(
            entry,
            problem.pointer_mode,
            &mut record.results,
            |outputs| {
                tally.timed(|tally| Some(reference.as_ref()?.check(&name, peer, outputs, tally)))
            },
        )?;
        first.get_or_insert(sums);
        Ok(())
    })?;
    if verify {
        tally.conclude("full", Empty {}, record);
    }
    Ok(first.unwrap_or_default())
}
