//! The record of one command, which every output format renders.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};

use crate::Error;
use crate::gate::Comparison;
use crate::stats::Stats;

/// The version of the record's format. Keys may be added within a version.
pub const SCHEMA: u32 = 1;

/// The keys that one kind of work adds to the record. `Self` holds those of the top level, and
/// each associated type those of one object inside it.
pub trait Workload: Serialize + Default {
    /// What was computed.
    type Problem: Serialize + Default;
    /// What a device tells of itself.
    type Device: Serialize;
    /// What is said of the verification.
    type Checks: Serialize + Default;
    /// What is said of one kernel.
    type Rating: Serialize;

    /// Whether a kernel is another's, timed as a yardstick for ours.
    fn is_peer(_result: &Measurement<Self::Rating>) -> bool {
        false
    }

    /// The cycles of one launch of a kernel, if the simulator executed its cores.
    fn cycles(&self, _result: &Measurement<Self::Rating>) -> Option<u64> {
        None
    }

    /// The file of the design that was run, where there is one.
    fn design(&self) -> Option<&str> {
        None
    }

    /// The runs that the record sums up, where it is of many.
    fn cases(&self) -> Vec<Case<'_>> {
        Vec::new()
    }
}

/// How one run ended, as a test report tells it.
pub struct Case<'a> {
    /// Unique within the report.
    pub name: &'a str,
    /// The run's workload.
    pub workload: &'a str,
    /// Its verdict.
    pub verdict: Verdict,
    /// What kept it from a verdict.
    pub error: Option<&'a Error>,
    /// What was wrong with its result, or why it was skipped.
    pub reason: Option<&'a str>,
    /// The wrong elements.
    pub errors: u64,
    /// What puts it in doubt.
    pub warnings: &'a [String],
}

/// No keys: for a part of the record that a workload adds nothing to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Empty {}

impl Workload for Empty {
    type Problem = Self;
    type Device = Self;
    type Checks = Self;
    type Rating = Self;
}

/// Everything that one command found out.
#[derive(Clone, Serialize)]
#[serde(bound = "")]
pub struct Record<W: Workload> {
    /// [`SCHEMA`], when it was written.
    pub schema: u32,
    /// `matmul`, or the subcommand's name.
    pub workload: String,
    /// How the command ended.
    pub verdict: Verdict,
    /// `None` when the command uses no device or ended before one was open.
    pub device: Option<DeviceInfo<W::Device>>,
    /// What was computed, and nothing about how: a baseline must agree in all of it.
    pub problem: W::Problem,
    /// What was checked.
    pub verify: Verification<W::Checks>,
    /// One entry a kernel, ours first.
    pub results: Vec<Measurement<W::Rating>>,
    /// What was wrong with the result, in a few lines, when the verdict is `Fail`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// What ended the command, when the verdict is `Error`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    /// Each kernel against its baseline.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub baseline: Vec<Comparison>,
    /// The warnings that were printed.
    pub warnings: Vec<String>,
    /// After a failure, the command that repeats it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reproduce: Option<String>,
    /// Which build made the record, when, and on what command.
    #[serde(flatten)]
    pub origin: Option<Origin>,
    /// The workload's own keys.
    #[serde(flatten)]
    pub details: W,
}

impl<W: Workload> Record<W> {
    /// A record in which nothing has happened yet.
    pub fn new(workload: &str) -> Self {
        Self {
            schema: SCHEMA,
            workload: workload.into(),
            verdict: Verdict::Unverified,
            device: None,
            problem: Default::default(),
            verify: Verification::new("off", 0, 0.0),
            results: Vec::new(),
            failure: None,
            error: None,
            baseline: Vec::new(),
            warnings: Vec::new(),
            reproduce: None,
            origin: None,
            details: W::default(),
        }
    }

    /// Stores `verify`, and passes or fails by its error count.
    pub fn judge(&mut self, verify: Verification<W::Checks>) {
        self.verdict = if verify.errors == 0 {
            Verdict::Pass
        } else {
            Verdict::Fail
        };
        self.verify = verify;
    }

    /// Marks the command as ended by `error`. A hazard is the design's fault, and so a failure.
    pub fn abandon(&mut self, error: Error) {
        if crate::observer::Hazardous::caused(&error) {
            self.verdict = Verdict::Fail;
            self.failure = Some(error.to_string());
            return;
        }
        self.verdict = Verdict::Error;
        self.error = Some(error);
    }
}

/// Where a record comes from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Origin {
    /// The build that wrote it.
    pub tool: Tool,
    /// The command line.
    pub command: String,
    /// When the command started, in seconds since 1970.
    pub unix_time: u64,
}

/// A build of `npu-matmul`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tool {
    /// The release.
    pub version: String,
    /// The commit, or `unknown`.
    pub commit: String,
    /// The target triple.
    pub target: String,
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    /// The result was checked, and is right.
    Pass,
    /// The result is wrong.
    Fail,
    /// The work was done, and nothing was checked.
    Unverified,
    /// Something kept the command from a verdict.
    Error,
}

/// The device that did the work.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeviceInfo<D> {
    /// Hardware, or the software in its place.
    pub kind: DeviceKind,
    /// What it calls itself.
    pub name: String,
    /// Versions and settings.
    #[serde(flatten)]
    pub details: D,
}

impl<D: Default> DeviceInfo<D> {
    /// A device that has told nothing but its name.
    pub fn new(kind: DeviceKind, name: impl Into<String>) -> Self {
        Self {
            kind,
            name: name.into(),
            details: D::default(),
        }
    }
}

/// The kinds of device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum DeviceKind {
    /// An NPU, through XRT.
    Npu,
    /// The simulator of an NPU.
    Sim,
    /// An NVIDIA GPU.
    Cuda,
    /// The processor, in a GPU's place.
    Cpu,
}

impl DeviceKind {
    /// Its name in flags and records.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// What was checked, and what the check found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verification<C> {
    /// How it was checked; `off` if it was not.
    pub mode: String,
    /// The wrong elements.
    pub errors: u64,
    /// All reference and comparison work, without making the inputs.
    pub seconds: f64,
    /// The workload's own keys.
    #[serde(flatten)]
    pub details: C,
}

impl<C: Default> Verification<C> {
    /// A verification with none of the workload's own keys.
    pub fn new(mode: &str, errors: u64, seconds: f64) -> Self {
        Self {
            mode: mode.into(),
            errors,
            seconds,
            details: C::default(),
        }
    }
}

/// The work that one call does, from which its rates follow.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    /// Arithmetic operations, on integers too.
    pub flops: f64,
    /// Bytes that must move.
    pub bytes: f64,
}

/// The timing of one kernel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measurement<R> {
    /// The kernel.
    pub name: String,
    /// Every timed call, in order.
    pub samples_us: Vec<f64>,
    /// Their summary.
    #[serde(flatten)]
    pub stats: Stats,
    /// The rate of operations at the median time.
    pub gflops: f64,
    /// The rate of bytes at the median time.
    pub gbps: f64,
    /// The workload's own keys.
    #[serde(flatten)]
    pub details: R,
}

impl<R: Default> Measurement<R> {
    /// `None` if there are no samples.
    pub fn new(name: &str, samples_us: Vec<f64>, work: Work) -> Option<Self> {
        let stats = Stats::of(&samples_us)?;
        let rate = |amount: f64| match stats.median_us {
            0.0 => 0.0,
            median_us => amount / median_us / 1e3,
        };
        let (gflops, gbps) = (rate(work.flops), rate(work.bytes));
        Some(Self {
            name: name.into(),
            samples_us,
            stats,
            gflops,
            gbps,
            details: R::default(),
        })
    }
}
