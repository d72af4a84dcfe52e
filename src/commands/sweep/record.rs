//! What a sweep puts in its record: the record of each point.

use std::fmt;

use designs::{Shape, Target};
use host::run::{CoreKind, NpuDetails, ProblemKeys, RunRecord, Setup};
use measure::Error;
use measure::record::{
    Case, DeviceInfo, DeviceKind, Empty, Measurement, Verdict, Verification, Workload,
};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};

use super::candidates::Candidate;
use super::gate::Change;

/// The workload of every point.
pub(super) const POINT_WORKLOAD: &str = "matmul";

#[derive(Default, Serialize)]
pub(crate) struct Sweep {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) points: Vec<PointResult>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) candidates: Vec<Candidate>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) unpaired: Vec<Unpaired>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) changes: Vec<Change>,
    /// How many points ended in each way, in words.
    #[serde(skip)]
    pub(super) tally: Option<String>,
}

/// A file that is half a design, or a folder that gave none.
#[derive(Clone, Serialize)]
pub(super) struct Unpaired {
    pub(super) path: String,
    pub(super) reason: String,
}

impl Workload for Sweep {
    type Problem = Empty;
    type Device = NpuDetails;
    type Checks = Empty;
    type Rating = Predicted;

    fn cycles(&self, result: &Measurement<Predicted>) -> Option<u64> {
        result.details.cycles
    }

    fn cases(&self) -> Vec<Case<'_>> {
        self.points.iter().map(PointResult::case).collect()
    }
}

/// What a sweep's `results` add to a point's timing.
#[derive(Default, Serialize)]
pub(crate) struct Predicted {
    /// Only of executed cores.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) cycles: Option<u64>,
}

/// The part of a point's `simulation` that the sweep uses.
#[derive(Clone, Copy, Deserialize)]
pub(super) struct Simulated {
    pub(super) cores: CoreKind,
    pub(super) cycles: u64,
}

impl Simulated {
    pub(super) fn kind(self) -> &'static str {
        match self.cores {
            CoreKind::Executed => "executed",
            CoreKind::Modelled => "modelled",
        }
    }
}

/// The cycles, marked if they are not those of the design's own programs.
impl fmt::Display for Simulated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.cores {
            CoreKind::Executed => write!(f, "{}", self.cycles),
            CoreKind::Modelled => write!(f, "{} (modelled)", self.cycles),
        }
    }
}

/// How fast a point is on an NPU: as measured there, or as its cycles predict.
#[derive(Clone, Copy)]
pub(super) struct Speed {
    pub(super) microseconds: f64,
    pub(super) gops: f64,
}

impl Speed {
    pub(super) fn of_cycles(cycles: u64, shape: Shape, target: Target) -> Self {
        Self::of(cycles as f64 / target.clock_ghz() / 1e3, shape)
    }

    fn of(microseconds: f64, shape: Shape) -> Self {
        let gops = 2.0 * shape.macs() / microseconds / 1e3;
        Self { microseconds, gops }
    }
}

/// What a sweep adds to the record of a run.
#[derive(Default, Serialize)]
pub(super) struct Label {
    pub(super) name: String,
    /// Why no design has the point's shape, or why its design is no matmul.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) skipped: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) array_columns: Option<usize>,
    /// By the cycle model, for a stock design.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) estimated_cycles: Option<u64>,
}

/// A point's record, and the parts of it that the sweep goes on to use.
#[derive(Deserialize)]
pub(super) struct PointResult {
    pub(super) name: String,
    pub(super) skipped: Option<String>,
    pub(super) array_columns: Option<usize>,
    pub(super) estimated_cycles: Option<u64>,
    pub(super) verdict: Verdict,
    pub(super) device: Option<DeviceInfo<NpuDetails>>,
    pub(super) problem: ProblemKeys,
    pub(super) verify: Verification<Empty>,
    pub(super) results: Vec<Measurement<Empty>>,
    pub(super) simulation: Option<Simulated>,
    pub(super) failure: Option<String>,
    pub(super) error: Option<Error>,
    pub(super) warnings: Vec<String>,
    #[serde(flatten)]
    pub(super) setup: Option<Setup>,
    /// Only ever written out, so that a resumed sweep loses no key of whichever release began it.
    #[serde(skip)]
    whole: Value,
}

impl PointResult {
    pub(super) fn new(record: RunRecord<Label>) -> Self {
        let (whole, verify) = (json!(record), record.verify);
        Self {
            name: record.details.extra.name,
            skipped: record.details.extra.skipped,
            array_columns: record.details.extra.array_columns,
            estimated_cycles: record.details.extra.estimated_cycles,
            verdict: record.verdict,
            device: record.device,
            problem: record.problem,
            verify: Verification::new(&verify.mode, verify.errors, verify.seconds),
            results: record.results,
            simulation: record.details.simulation.map(|it| Simulated {
                cores: it.cores,
                cycles: it.cycles,
            }),
            failure: record.failure,
            error: record.error,
            warnings: record.warnings,
            setup: record.details.setup,
            whole,
        }
    }

    /// Reads a line of a journal.
    pub(super) fn parse(line: &[u8]) -> serde_json::Result<Self> {
        let whole: Value = serde_json::from_slice(line)?;
        let used = Self::deserialize(&whole)?;
        Ok(Self { whole, ..used })
    }

    pub(super) fn ran_on(&self, kind: DeviceKind) -> bool {
        self.device
            .as_ref()
            .is_some_and(|device| device.kind == kind)
    }

    pub(super) fn tile(&self) -> Option<Shape> {
        self.problem.form?.tile
    }

    /// As in `16 of npu1`.
    pub(super) fn cores(&self) -> Option<String> {
        let design = &self.setup.as_ref()?.design;
        Some(format!("{} of {}", design.cores, design.target))
    }

    /// The simulator's cycles. Like a time, a wrong point has none.
    pub(super) fn predicted(&self) -> Option<Simulated> {
        self.results.first().and(self.simulation)
    }

    /// Never the simulator's own, which says nothing of the design.
    pub(super) fn speed(&self) -> Option<Speed> {
        let shape = self.problem.whole()?.shape;
        let speed = match self.ran_on(DeviceKind::Sim) {
            true => {
                let target = self.setup.as_ref()?.design.target;
                Speed::of_cycles(self.predicted()?.cycles, shape, target)
            }
            false => Speed::of(self.results.first()?.stats.median_us, shape),
        };
        speed.gops.is_normal().then_some(speed)
    }

    fn case(&self) -> Case<'_> {
        Case {
            name: &self.name,
            workload: POINT_WORKLOAD,
            verdict: self.verdict,
            error: self.error.as_ref(),
            reason: self.skipped.as_deref().or(self.failure.as_deref()),
            errors: self.verify.errors,
            warnings: &self.warnings,
        }
    }
}

impl Serialize for PointResult {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.whole.serialize(serializer)
    }
}
