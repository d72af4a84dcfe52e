//! Judges a product, and says what is wrong with one that fails.
//!
//! The operands decide how C is compared. If no correct device can round, the comparison is
//! `exact`; otherwise it allows for what the device's arithmetic loses, in `rounded`.
//!
//! A checked launch takes its operands from [`Inputs`], fills C with [`poison()`], and hands the
//! result to [`judge`]. [`diagnose`] explains a C that failed, and [`arrival`] one whose launch did
//! not finish.
//!
//! An internal part of `npu-matmul`, with no stable API. Programs use `npu-matmul-host`.

mod caveats;
mod context;
mod diagnosis;
mod exact;
mod inputs;
mod judgement;
pub mod matrix;
pub mod npy;
mod operands;
mod poison;
mod rounded;
mod saved;
mod selection;
mod settings;
mod simd;
#[cfg(test)]
mod tests;
mod text;
mod tiles;

use std::time::Instant;

use designs::{Dtype, Problem};

pub use context::Context;
pub use diagnosis::{Cause, CauseKind, Diagnosis, diagnose};
pub use inputs::{Extra, Init, Inputs};
pub use judgement::{Accuracy, Comparison, Findings, Judgement, Mismatch};
pub use operands::Operands;
pub use poison::{Arrival, arrival, poison};
pub use saved::Saved;
pub use settings::{Mode, Settings, Tolerance};
pub use tiles::TileMap;

use measure::{Error, Result};

use crate::matrix::Matrix;
use exact::Exactness;

/// Fails unless a product of these types can be judged.
pub fn check_types(dtype_in: Dtype, dtype_out: Dtype) -> Result<()> {
    if dtype_in.is_float() == dtype_out.is_float() {
        return Ok(());
    }
    Err(Error::input(format!(
        "cannot judge a product of {dtype_in} into {dtype_out}: \
         both types must be integers, or both floats"
    )))
}

/// Bytes that judging and diagnosing one launch may need beside A, B and C.
pub fn memory_needed(problem: &Problem) -> f64 {
    let [m, k, n] = [problem.shape.m, problem.shape.k, problem.shape.n].map(|size| size as f64);
    let per_input = 4 + problem.dtype_in.bytes();
    let per_output = if problem.dtype_out.is_float() { 18 } else { 14 };
    (m * k + k * n) * per_input as f64 + m * n * f64::from(per_output)
}

/// Decides whether `c` is the product of `operands`.
///
/// # Panics
/// If the shapes disagree or a matrix is empty, or if [`check_types`] refuses the types.
pub fn judge(operands: &Operands, c: &Matrix, settings: &Settings) -> Judgement {
    let Operands { a, b } = operands;
    assert_eq!(
        (a.rows(), a.cols(), b.cols()),
        (c.rows(), b.rows(), c.cols())
    );
    assert!(a.dtype() == b.dtype() && a.dtype().is_float() == c.dtype().is_float());
    let start = Instant::now();
    let mut judgement = match Exactness::of(operands, c.dtype(), settings.bfp16) {
        Exactness::Whole(factors) => factors.judge(c, settings),
        Exactness::Selection => exact::judge_selection(operands, c),
        Exactness::Rounded => rounded::judge(operands, c, settings),
    };
    judgement.seconds = start.elapsed().as_secs_f64();
    judgement
}

/// As [`judge`], for operands that [`Inputs`] did not make. A pass then comes with warnings of the
/// faults that they cannot show, and of integer sums that have wrapped.
pub fn judge_own(operands: &Operands, c: &Matrix, settings: &Settings) -> Judgement {
    let start = Instant::now();
    let mut judgement = judge(operands, c, settings);
    if judgement.passed() {
        (judgement.findings.warnings).extend(caveats::caveats(operands, c, settings));
    }
    judgement.seconds = start.elapsed().as_secs_f64();
    judgement
}
