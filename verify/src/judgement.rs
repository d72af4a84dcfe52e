//! The outcome of one check.

use std::sync::Arc;

use designs::Rounding;
use measure::record::Verification;
use serde::Serialize;

use super::Mode;
use super::rounded::fit::Fit;
use crate::matrix::Matrix;

/// As many as the C++ host prints.
const MAX_MISMATCHES: usize = 32;

/// What C was held against.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Comparison {
    /// Nothing can have been rounded, so every element must equal the product's.
    Exact,
    /// A bound derived from the design's arithmetic.
    Bounded,
    /// The user's tolerances.
    Tolerance,
}

/// A wrong element.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Mismatch {
    /// Its row in C, from 0.
    pub row: usize,
    /// Its column in C, from 0.
    pub col: usize,
    /// What the device wrote.
    pub actual: f64,
    /// What the reference product holds.
    pub expected: f64,
}

impl Mismatch {
    /// The difference over the larger magnitude, as the C++ host has it; 1 if either is not finite.
    fn relative_error(&self) -> f64 {
        let error =
            (self.actual - self.expected).abs() / self.actual.abs().max(self.expected.abs());
        if error.is_finite() { error } else { 1.0 }
    }
}

/// How far the finite elements of a rounded C are from the product.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Accuracy {
    /// The norm of the error over the norm of the product.
    pub relative_error: f64,
    /// The mean error, with its sign.
    pub bias: f64,
    /// `bias` over the product's mean magnitude.
    pub relative_bias: f64,
    /// The factor that brings the product closest to C, less one.
    pub scale_error: f64,
    /// The root-mean-square worst-case bound over the spread of the product's elements.
    pub bound_over_spread: f64,
    /// The rounding that fits the errors, if one does: floor, nearest or truncate.
    pub rounding: Option<&'static str>,
    /// The arithmetic that reproduces C, in words, if one does.
    pub arithmetic: Option<String>,
}

impl Accuracy {
    /// Whether `rounding` is the one that fits.
    pub fn fits(&self, rounding: Rounding) -> bool {
        self.rounding == Some(rounding.name())
    }
}

/// What a failed check leaves for the diagnosis.
#[derive(Debug)]
pub(super) struct Failure {
    /// What a correct device would have written.
    pub(super) expected: Matrix,
    /// Whether each element is wrong, row by row.
    pub(super) wrong: Vec<bool>,
    /// Where rounding happens: the product without it, and the arithmetic behind `expected`.
    pub(super) rounded: Option<(Matrix, Fit)>,
}

impl Failure {
    fn reference(&self) -> &Matrix {
        self.rounded
            .as_ref()
            .map_or(&self.expected, |(reference, _)| reference)
    }
}

/// The outcome of [`judge`](crate::judge).
#[derive(Clone, Debug, Serialize)]
pub struct Judgement {
    /// `Full` or `Stochastic`.
    pub mode: Mode,
    /// All wrong elements: a stochastic check that finds one goes on to find the rest.
    pub errors: u64,
    /// How long the check took.
    pub seconds: f64,
    /// What it compared and found.
    #[serde(flatten)]
    pub findings: Findings,
    #[serde(skip)]
    pub(super) failure: Option<Arc<Failure>>,
}

/// The keys that a judgement adds to those of every [`Verification`].
#[derive(Clone, Debug, Serialize)]
pub struct Findings {
    /// What C was held against.
    pub comparison: Comparison,
    /// The first 32 wrong elements.
    pub mismatches: Vec<Mismatch>,
    /// The wrong element with the largest relative error.
    pub worst: Option<Mismatch>,
    /// That element's error over the larger of its two values; 0 if none is wrong.
    pub max_relative_error: f64,
    /// The elements that the check covered.
    pub checked: u64,
    /// Their share of C.
    pub coverage: f64,
    /// `None` for an exact comparison.
    pub accuracy: Option<Accuracy>,
    /// What weakens the verdict, or is odd about a C that passed.
    pub warnings: Vec<String>,
}

impl Judgement {
    /// A judgement that covers all of `c`.
    pub(super) fn new(
        mode: Mode,
        comparison: Comparison,
        c: &Matrix,
        failure: Option<Failure>,
    ) -> Self {
        let mut judgement = Self {
            mode,
            errors: 0,
            seconds: 0.0,
            findings: Findings {
                comparison,
                mismatches: Vec::new(),
                worst: None,
                max_relative_error: 0.0,
                checked: (c.rows() * c.cols()) as u64,
                coverage: 1.0,
                accuracy: None,
                warnings: Vec::new(),
            },
            failure: None,
        };
        if let Some(failure) = failure {
            judgement.count(c, &failure);
            judgement.failure = Some(Arc::new(failure));
        }
        judgement
    }

    fn count(&mut self, c: &Matrix, failure: &Failure) {
        let (reference, found) = (failure.reference(), &mut self.findings);
        for (row, line) in failure.wrong.chunks(c.cols()).enumerate() {
            for col in (0..line.len()).filter(|&col| line[col]) {
                let (actual, expected) = (c.get(row, col), reference.get(row, col));
                let mismatch = Mismatch {
                    row,
                    col,
                    actual,
                    expected,
                };
                self.errors += 1;
                if found.mismatches.len() < MAX_MISMATCHES {
                    found.mismatches.push(mismatch);
                }
                let error = mismatch.relative_error();
                if found.worst.is_none() || error > found.max_relative_error {
                    (found.worst, found.max_relative_error) = (Some(mismatch), error);
                }
            }
        }
    }

    /// Whether no element is wrong.
    pub fn passed(&self) -> bool {
        self.errors == 0
    }

    /// The reference product, which only a failed check keeps.
    pub fn reference(&self) -> Option<&Matrix> {
        self.failure.as_deref().map(Failure::reference)
    }
}

/// The findings are optional so that a record which ends before the check has none of their keys.
impl From<&Judgement> for Verification<Option<Findings>> {
    fn from(judgement: &Judgement) -> Self {
        Self {
            mode: judgement.mode.to_string(),
            errors: judgement.errors,
            seconds: judgement.seconds,
            details: Some(judgement.findings.clone()),
        }
    }
}
