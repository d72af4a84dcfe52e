//! What a launch on raw buffers puts in its record.

use designs::Target;
use measure::record::{Empty, Measurement, Record, Workload};
use serde::Serialize;

use super::expectation::Comparison;
use super::plan::BufferInfo;
use crate::design::Files;
use crate::npu::{NpuDetails, Simulation};

/// The record, to whose top level the caller adds the keys of `E`.
pub type RawRecord<E> = Record<RawKeys<E>>;

/// Its top level. A key is absent until the work has come far enough to know it.
#[derive(Default, Serialize)]
pub struct RawKeys<E> {
    /// The caller's own keys.
    #[serde(flatten)]
    pub extra: E,
    /// What was to be launched.
    #[serde(flatten)]
    pub setup: Option<Setup>,
    /// The last timed launch, if it was simulated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub simulation: Option<Simulation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) unfinished: Option<State>,
}

impl<E: Serialize + Default> Workload for RawKeys<E> {
    type Problem = Problem;
    type Device = NpuDetails;
    type Checks = Option<Checks>;
    type Rating = Empty;

    fn cycles(&self, _: &Measurement<Empty>) -> Option<u64> {
        self.simulation.as_ref()?.executed_cycles()
    }

    fn design(&self) -> Option<&str> {
        Some(&self.setup.as_ref()?.files.xclbin.path)
    }
}

/// All that is known of what is computed.
#[derive(Default, Serialize)]
pub struct Problem {
    pub(super) buffers: Vec<BufferInfo>,
}

/// The design, and where it came from.
#[derive(Serialize)]
pub struct Setup {
    pub(super) design: DesignSummary,
    pub(super) files: Files,
}

#[derive(Serialize)]
pub(super) struct DesignSummary {
    pub(super) target: Target,
    pub(super) cores: usize,
    pub(super) kernel: String,
}

/// What is added to `verify`.
#[derive(Default, Serialize)]
pub struct Checks {
    /// How many launches were compared.
    pub checked_launches: u64,
    /// How many of them were wrong.
    pub failed_launches: u64,
    /// Those of the first wrong launch, or else of the last.
    pub buffers: Vec<Comparison>,
}

/// XRT's command state.
#[derive(Serialize)]
pub(super) struct State {
    pub(super) state: u32,
    pub(super) name: &'static str,
}
