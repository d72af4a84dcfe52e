//! The benchmark of counting a dense matrix's non-zero elements, after hipSPARSE's test of `nnz`.

mod candidates;
mod input;
mod reference;
#[cfg(test)]
mod tests;

use files::npy;
use files::npy::Order;
use kernels::with_scalar;
use measure::record::{Empty, Measurement, Record, Workload};
use measure::{Result, memory};
use serde::Serialize;

use crate::harness::{Bench, Conditions, DeviceDetails, Harness, InMode, OnceKnown, Rating};
pub use input::Problem;
use reference::ExactCounts;

/// The host's bytes for each count: its reference and three copies.
const HOST_BYTES_PER_COUNT: f64 = 20.0;
/// The card's: ours and the vendor's.
const CARD_BYTES_PER_COUNT: f64 = 8.0;

/// The record's own keys.
#[derive(Default, Serialize)]
pub struct Nnz {
    /// The seed and the read ceiling.
    #[serde(flatten)]
    pub conditions: Conditions,
    /// The total that our kernel found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nnz: Option<u64>,
}

impl Workload for Nnz {
    type Problem = OnceKnown<Problem>;
    type Device = DeviceDetails;
    type Checks = Empty;
    type Rating = Rating<InMode<Empty>>;

    fn is_peer(result: &Measurement<Self::Rating>) -> bool {
        result.details.peer
    }
}

/// Runs and times `problem`, judges it if `verify` is set, and fills the record.
pub fn run(
    problem: &Problem,
    verify: bool,
    harness: Harness,
    record: &mut Record<Nnz>,
) -> Result<()> {
    record.problem.known = Some(*problem);
    let matrix = problem.shape.span() as f64 * problem.precision.bytes() as f64;
    let (counts, touched) = (problem.shape.counts() as f64, problem.work().bytes);
    let repacked = harness.options.save.is_some() && problem.shape.lda > problem.shape.m;
    let saved = if repacked { touched } else { 0.0 };
    memory::require(matrix + counts * HOST_BYTES_PER_COUNT + saved, "the matrix")?;
    harness
        .backend
        .require(matrix + counts * CARD_BYTES_PER_COUNT, "the matrix")?;
    let bench = Bench::new(harness, touched, &mut record.details.conditions)?;
    with_scalar!(problem.precision, T => {
        let a = problem.generate::<T>(harness.options.seed);
        let counts = bench.try_all(
            problem.pointer_mode,
            || verify.then(|| ExactCounts::new(problem.shape, &a)),
            |try_out| candidates::for_each(harness, problem, &a, try_out),
            record,
        )?;
        record.details.nnz = Some(counts.total);
        let Some(folder) = &harness.options.save else {
            return Ok(());
        };
        let (shape, a) = ([problem.shape.m, problem.shape.n], problem.without_padding(&a));
        files::output::as_set(folder, |folder| {
            npy::write(&folder.join("a.npy"), &shape, Order::ColumnMajor, &a)?;
            npy::write(&folder.join("c.npy"), &[counts.each.len()], Order::RowMajor, &counts.each)
        })
    })
}
