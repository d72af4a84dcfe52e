//! What a sweep puts in its record: the record of each point.

use host::run::{CoreKind, NpuDetails, ProblemKeys, RunRecord, Setup};
use measure::Error;
use measure::record::{
    Case, DeviceInfo, DeviceKind, Empty, Measurement, Verdict, Verification, Workload,
};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};

/// The workload of every point.
pub(super) const POINT_WORKLOAD: &str = "matmul";

#[derive(Default, Serialize)]
pub(crate) struct Sweep {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) points: Vec<PointResult>,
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

/// What a sweep adds to the record of a run.
#[derive(Default, Serialize)]
pub(super) struct Label {
    pub(super) name: String,
    /// Why no design has the point's shape.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) skipped: Option<String>,
}

/// A point's record, and the parts of it that the sweep goes on to use.
#[derive(Deserialize)]
pub(super) struct PointResult {
    pub(super) name: String,
    pub(super) skipped: Option<String>,
    pub(super) verdict: Verdict,
    pub(super) device: Option<DeviceInfo<NpuDetails>>,
    pub(super) problem: ProblemKeys,
    pub(super) verify: Verification<Empty>,
    pub(super) results: Vec<Measurement<Empty>>,
    pub(super) simulation: Option<Simulated>,
    pub(super) failure: Option<String>,
    pub(super) error: Option<Error>,
    warnings: Vec<String>,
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
