//! The record of one command, which every output format renders.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::Error;
use crate::gate::Comparison;
use crate::stats::Stats;

/// The version of the record's format. Keys may be added within a version.
pub const SCHEMA: u32 = 1;

/// JSON keys that only some workloads or devices have, in the order in which they were set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Details(serde_json::Map<String, Value>);

impl Details {
    pub fn set(&mut self, key: &str, value: impl Serialize) -> &mut Self {
        self.0
            .insert(key.into(), serde_json::to_value(value).unwrap_or_default());
        self
    }

    /// Sets a key for each field of the struct `fields`.
    pub fn merge(&mut self, fields: impl Serialize) -> &mut Self {
        if let Ok(Value::Object(fields)) = serde_json::to_value(fields) {
            self.0.extend(fields);
        }
        self
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key)
    }

    /// The value of `key`, if it is text.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.0.iter()
    }
}

/// Everything that one command found out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub schema: u32,
    pub workload: String,
    pub verdict: Verdict,
    /// `None` when the command uses no device or ended before one was open.
    pub device: Option<DeviceInfo>,
    /// What was computed, and nothing about how: a baseline must agree in all of it.
    pub problem: Details,
    pub verify: Verification,
    /// One entry a kernel, ours first.
    pub results: Vec<Measurement>,
    /// What was wrong with the result, in a few lines, when the verdict is `Fail`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub baseline: Vec<Comparison>,
    /// A sweep's runs, each with a `name` among its details.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub points: Vec<Record>,
    pub warnings: Vec<String>,
    #[serde(flatten)]
    pub details: Details,
}

impl Record {
    pub fn new(workload: &str) -> Self {
        Self {
            schema: SCHEMA,
            workload: workload.into(),
            verdict: Verdict::Unverified,
            device: None,
            problem: Details::default(),
            verify: Verification::new("off", 0, 0.0),
            results: Vec::new(),
            failure: None,
            error: None,
            baseline: Vec::new(),
            points: Vec::new(),
            warnings: Vec::new(),
            details: Details::default(),
        }
    }

    /// Stores `verify`, and passes or fails by its error count.
    pub fn judge(&mut self, verify: Verification) {
        self.verdict = if verify.errors == 0 {
            Verdict::Pass
        } else {
            Verdict::Fail
        };
        self.verify = verify;
    }

    /// Marks the command as ended by `error`.
    pub fn abandon(&mut self, error: Error) {
        self.verdict = Verdict::Error;
        self.error = Some(error);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
    Unverified,
    Error,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeviceInfo {
    pub kind: DeviceKind,
    pub name: String,
    /// Versions and settings. A baseline looks at `power_mode`.
    #[serde(flatten)]
    pub details: Details,
}

impl DeviceInfo {
    pub fn new(kind: DeviceKind, name: impl Into<String>) -> Self {
        Self {
            kind,
            name: name.into(),
            details: Details::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceKind {
    Npu,
    Sim,
    Cuda,
    Cpu,
}

impl DeviceKind {
    pub const fn name(self) -> &'static str {
        ["npu", "sim", "cuda", "cpu"][self as usize]
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verification {
    pub mode: String,
    pub errors: u64,
    /// All reference and comparison work, without making the inputs.
    pub seconds: f64,
    #[serde(flatten)]
    pub details: Details,
}

impl Verification {
    pub fn new(mode: &str, errors: u64, seconds: f64) -> Self {
        Self {
            mode: mode.into(),
            errors,
            seconds,
            details: Details::default(),
        }
    }
}

/// A file that was read.
#[derive(Clone, Debug, Serialize)]
pub struct Source {
    pub path: String,
    sha256: String,
}

impl Source {
    pub fn new(path: &Path, contents: &[u8]) -> Self {
        let digest = Sha256::digest(contents);
        Self {
            path: path.to_string_lossy().into_owned(),
            sha256: digest.iter().map(|byte| format!("{byte:02x}")).collect(),
        }
    }
}

/// The work that one call does, from which its rates follow.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    pub flops: f64,
    pub bytes: f64,
}

/// The timing of one kernel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measurement {
    pub name: String,
    pub samples_us: Vec<f64>,
    #[serde(flatten)]
    pub stats: Stats,
    /// Rates at the median time.
    pub gflops: f64,
    pub gbps: f64,
    #[serde(flatten)]
    pub details: Details,
}

impl Measurement {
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
            details: Details::default(),
        })
    }
}
