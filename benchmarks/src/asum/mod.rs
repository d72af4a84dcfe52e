//! The batched asum benchmark, after hipBLAS's test of `asum_batched`.

mod candidates;
mod input;
mod reference;
#[cfg(test)]
mod tests;

use files::npy::Order::RowMajor;
use files::{npy, output};
use kernels::with_scalar;
use measure::record::{Empty, Measurement, Record, Workload};
use measure::{Result, memory};
use serde::Serialize;

use crate::harness::{Bench, Conditions, DeviceDetails, Harness, InMode, OnceKnown, Rating};
pub use input::{Initialization, Problem};
use reference::ExactSums;
pub use reference::NormErrors;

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
    // With no vector there is no sum to check, and so nothing that could pass.
    let verify = verify && problem.batch_count > 0;
    let footprint = problem.footprint()?;
    let saved = (harness.options.save.as_ref()).map_or(0.0, |_| problem.work().bytes);
    memory::require(footprint.host + saved, "the batch")?;
    harness.backend.require(footprint.card, "the batch")?;
    let bench = Bench::new(harness, footprint.touched, &mut record.details.0)?;
    with_scalar!(problem.precision, T => {
        let x = problem.generate::<T>(harness.options.seed);
        let sums = bench.try_all(
            problem.pointer_mode,
            || verify.then(|| ExactSums::new(problem, &x)),
            |try_out| candidates::for_each(harness, problem, &x, try_out),
            record,
        )?;
        let Some(folder) = &harness.options.save else {
            return Ok(());
        };
        let (n, x) = problem.gather(&x);
        output::as_set(folder, |folder| {
            npy::write(&folder.join("a.npy"), &[sums.len(), n], RowMajor, &x)?;
            npy::write(&folder.join("c.npy"), &[sums.len()], RowMajor, &sums)
        })
    })
}
