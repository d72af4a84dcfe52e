//! Reads a record that any release wrote. Keys that are not named here are ignored.

use std::fmt::Display;
use std::path::Path;

use files::input::{FileBytes, mistaken_for_input, plain_text};
use measure::record::SCHEMA;
use measure::{Error, Result};
use serde::Deserialize;
use serde_json::{Map, Value};

pub(crate) const SWEEP: &str = "sweep";
/// The one key of a problem that says how it is computed, and not what.
pub(crate) const TILE: &str = "tile";
const MAX_FILE_BYTES: u64 = 1 << 30;

/// A record, or a point of a sweep's.
#[derive(Debug, Deserialize)]
pub(crate) struct Stored {
    schema: u64,
    pub(crate) workload: String,
    pub(crate) verdict: String,
    pub(crate) device: Option<Map<String, Value>>,
    pub(crate) problem: Map<String, Value>,
    pub(crate) results: Vec<StoredResult>,
    pub(crate) simulation: Option<StoredSimulation>,
    fit: Option<StoredFit>,
    pub(crate) label: Option<String>,
    pub(crate) unix_time: Option<u64>,
    pub(crate) failure: Option<String>,
    pub(crate) read_ceiling_gbps: Option<f64>,
    #[serde(default)]
    pub(crate) error: Value,
    #[serde(default)]
    pub(crate) design: Value,
    #[serde(default)]
    pub(crate) files: Value,
    #[serde(default)]
    pub(crate) method: Value,
    #[serde(default)]
    pub(crate) trace_summary: Value,
    #[serde(default)]
    pub(crate) points: Vec<Stored>,
    /// Of a point.
    pub(crate) name: Option<String>,
    /// Why a point was not run.
    pub(crate) skipped: Option<String>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct StoredSimulation {
    cores: String,
    cycles: Option<u64>,
    #[serde(default)]
    pub(crate) per_core: Vec<StoredCore>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct StoredCore {
    pub(crate) bundles: u64,
    pub(crate) lock_stalls: u64,
    pub(crate) memory_stalls: u64,
    pub(crate) longest_call_bundles: u64,
}

#[derive(Debug, Deserialize)]
struct StoredFit {
    launches: u64,
}

#[derive(Debug, Deserialize)]
pub(crate) struct StoredResult {
    pub(crate) name: String,
    pub(crate) samples_us: Vec<f64>,
    pub(crate) gflops: Option<f64>,
    pub(crate) gbps: Option<f64>,
    /// Where each kernel has its own.
    pub(crate) verdict: Option<String>,
    #[serde(default)]
    peer: bool,
    /// Of a sweep's point, if its cores were executed.
    pub(crate) cycles: Option<u64>,
}

impl StoredResult {
    /// Whether the kernel is another's, timed as a yardstick for ours.
    pub(crate) fn is_peer(&self) -> bool {
        let libraries = ["cublas", "cusparse", "gemm-"];
        self.peer || libraries.iter().any(|it| self.name.starts_with(it))
    }
}

impl Stored {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let bytes = FileBytes::open(path, MAX_FILE_BYTES);
        Self::parse(path, &bytes.map_err(|error| Error::in_file(path, error))?)
    }

    /// Reads the contents of a file; `path` names it in errors.
    pub(crate) fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        let not_a_record =
            |why: &dyn Display| Error::in_file(path, format!("not a --json record: {why}"));
        if let Some(found) = mistaken_for_input(bytes) {
            return Err(not_a_record(&format_args!("the file is {found}")));
        }
        let text = plain_text(bytes);
        let stored = serde_json::from_slice::<Self>(&text);
        // A record of another schema need not have any other key.
        let schema = match &stored {
            Ok(stored) => Some(stored.schema),
            Err(_) => match serde_json::from_slice::<Value>(&text) {
                Ok(json) => json["schema"].as_u64(),
                Err(error) if error.is_eof() => {
                    let why = format_args!("the file is cut short: {error}");
                    return Err(not_a_record(&why));
                }
                Err(error) => return Err(not_a_record(&error)),
            },
        };
        match schema {
            None => Err(not_a_record(&"it has no `schema` number")),
            Some(schema) if schema > SCHEMA.into() => Err(Error::in_file(
                path,
                format!("schema {schema} is newer than this program's, {SCHEMA}"),
            )),
            Some(_) => stored.map_err(|error| not_a_record(&error)),
        }
    }

    /// The predicted cycles of all the launches of one product.
    pub(crate) fn cycles(&self) -> Option<u64> {
        let launches = self.fit.as_ref().map_or(1, |fit| fit.launches);
        self.simulation.as_ref()?.cycles?.checked_mul(launches)
    }

    /// Whether the simulator ran the design's own programs.
    pub(crate) fn executed_cores(&self) -> bool {
        (self.simulation.as_ref()).is_some_and(|it| it.cores == "executed")
    }

    /// What the device tells of itself under `key`.
    pub(crate) fn device(&self, key: &str) -> &Value {
        let value = self.device.as_ref().and_then(|device| device.get(key));
        value.unwrap_or(&Value::Null)
    }
}

/// Whether `verdict` is that of a run whose timing can be trusted.
pub(crate) fn is_sound(verdict: &str) -> bool {
    ["pass", "unverified"].contains(&verdict)
}
