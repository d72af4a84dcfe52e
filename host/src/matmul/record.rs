//! What a run puts in its record. A key is absent until the run has come far enough to know it.

use designs::{Dtype, Layout, Problem, Shape, Target};
use measure::record::{Empty, Measurement, Record, Workload};
use serde::{Deserialize, Serialize};
use verify::{Arrival, Diagnosis, Judgement};

use super::fit::Fit;
use crate::design::Files;
use crate::npu::{NpuDetails, Simulation};

/// The record of a run, to whose top level the caller adds the keys of `E`.
pub type RunRecord<E> = Record<RunKeys<E>>;

/// The top level of a run's record.
#[derive(Default, Serialize)]
pub struct RunKeys<E> {
    /// The caller's own keys.
    #[serde(flatten)]
    pub extra: E,
    /// What was to be run.
    #[serde(flatten)]
    pub setup: Option<Setup>,
    /// The last timed launch, if it was simulated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub simulation: Option<Simulation>,
    /// How the product lies on the design, if their shapes differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fit: Option<Fit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) diagnosis: Option<Diagnosis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) unfinished: Option<UnfinishedLaunch>,
}

impl<E: Serialize + Default> Workload for RunKeys<E> {
    type Problem = ProblemKeys;
    type Device = NpuDetails;
    type Checks = Option<CheckedLaunches>;
    type Rating = Empty;

    fn cycles(&self, _: &Measurement<Empty>) -> Option<u64> {
        let launches = self.fit.map_or(1, |fit| fit.launches);
        Some(self.simulation.as_ref()?.executed_cycles()? * launches)
    }

    fn design(&self) -> Option<&str> {
        Some(&self.setup.as_ref()?.files.xclbin.path)
    }
}

/// The design and the operands of a run.
#[derive(Serialize, Deserialize)]
pub struct Setup {
    /// What the design is.
    pub design: DesignSummary,
    /// Where it came from.
    pub files: Files,
    /// The seed of the operands.
    pub seed: u64,
    /// Their kind, or `files`.
    pub init: String,
}

/// What a design is, beyond the problem that it computes.
#[derive(Serialize, Deserialize)]
pub struct DesignSummary {
    /// The generation that it was built for.
    pub target: Target,
    /// The cores that it uses.
    pub cores: usize,
    /// Their rate if they never stalled, at the clock of published figures.
    pub peak_gops: f64,
    /// The xclbin's kernel that is launched.
    pub kernel: String,
    /// What was taken from the design, as in `K=512`.
    pub inferred: Vec<String>,
    /// What neither the user nor the design said.
    pub assumed: Vec<String>,
}

/// The record's `problem`. A sweep knows a point's sizes before it has a design.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct ProblemKeys {
    /// How large the product is.
    #[serde(flatten)]
    pub sizes: Option<Sizes>,
    /// How the design computes it.
    #[serde(flatten)]
    pub form: Option<Form>,
}

impl ProblemKeys {
    /// The problem, if all of it is known.
    pub fn whole(&self) -> Option<Problem> {
        let (Sizes { m, k, n }, form) = self.sizes.zip(self.form)?;
        Some(Problem {
            shape: Shape::new(m, k, n),
            dtype_in: form.dtype_in,
            dtype_out: form.dtype_out,
            b_layout: form.b_layout,
            c_layout: form.c_layout,
        })
    }
}

/// A [`Shape`] as three keys.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Sizes {
    /// Rows of A and C.
    pub m: usize,
    /// Columns of A, rows of B.
    pub k: usize,
    /// Columns of B and C.
    pub n: usize,
}

impl From<Shape> for Sizes {
    fn from(Shape { m, k, n }: Shape) -> Self {
        Self { m, k, n }
    }
}

/// The types, tile and layouts of a product.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Form {
    /// The type of A and B.
    pub dtype_in: Dtype,
    /// The type of C.
    pub dtype_out: Dtype,
    /// What a core multiplies at a time, where the design shows it.
    pub tile: Option<Shape>,
    /// How B lies on the device.
    pub b_layout: Layout,
    /// How C lies on the device.
    pub c_layout: Layout,
    /// Whether products go through block floats.
    pub bfp16: bool,
}

/// What a run adds to `verify`.
#[derive(Serialize)]
pub struct CheckedLaunches {
    pub(super) checked_launches: u64,
    pub(super) failed_launches: u64,
    /// One for each kind of operands, and the first failure.
    pub(super) judgements: Vec<JudgedLaunch>,
}

/// A launch and its judgement.
#[derive(Clone, Serialize)]
pub struct JudgedLaunch {
    /// Which launch it was, as in `timed launch 3`.
    pub launch: String,
    /// What its check found.
    #[serde(flatten)]
    pub judgement: Judgement,
}

#[derive(Serialize)]
pub(super) struct UnfinishedLaunch {
    /// XRT's command state, and its name.
    pub(super) state: u32,
    pub(super) name: &'static str,
    pub(super) arrival: Arrival,
}
