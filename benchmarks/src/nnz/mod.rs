//! The benchmark of counting a dense matrix's non-zero elements, after hipSPARSE's test of `nnz`.

mod candidates;
mod input;
mod reference;
#[cfg(test)]
mod tests;

use files::npy;
use files::npy::Order;
use kernels::{Scalar, with_scalar};
use measure::record::{Empty, Measurement, Record, Workload};
use measure::{Result, memory};
use serde::Serialize;

use crate::harness::{Bench, Conditions, DeviceDetails, Harness, InMode, OnceKnown, Rating, Tally};
use candidates::{Counts, TryOut};
pub use input::Problem;
use reference::Reference;

/// The wrong counts that a failure lists.
const LISTED: usize = 5;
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
        let Counts { each, .. } = try_all(problem, &a, verify, bench, record, |try_out| {
            candidates::for_each(harness, problem, &a, try_out)
        })?;
        let Some(folder) = &harness.options.save else {
            return Ok(());
        };
        let (shape, a) = ([problem.shape.m, problem.shape.n], problem.without_padding(&a));
        npy::write(&folder.join("a.npy"), &shape, Order::ColumnMajor, &a)?;
        npy::write(&folder.join("c.npy"), &[each.len()], Order::RowMajor, &each)
    })
}

/// Times and checks each of `candidates`, and returns the first one's counts.
fn try_all<T: Scalar>(
    problem: &Problem,
    a: &[T],
    verify: bool,
    mut bench: Bench,
    record: &mut Record<Nnz>,
    candidates: impl FnOnce(TryOut) -> Result<()>,
) -> Result<Counts> {
    let (mut tally, mut first) = (Tally::new(LISTED), None);
    let reference = tally.timed(|_| verify.then(|| Reference::new(problem.shape, a)));
    candidates(&mut |entry| {
        let name = entry.name.clone();
        let counts = bench.try_both_modes(
            entry,
            problem.pointer_mode,
            &mut record.results,
            |outputs| {
                let reference = reference.as_ref()?;
                tally.timed(|tally| reference.check(&name, outputs, tally));
                Some(Empty {})
            },
        )?;
        first.get_or_insert(counts);
        Ok(())
    })?;
    let counts = first.unwrap_or_default();
    record.details.nnz = Some(counts.total);
    if verify {
        tally.conclude("full", Empty {}, record);
    }
    Ok(counts)
}
