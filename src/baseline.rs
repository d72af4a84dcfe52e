//! Compares a record's timing with an earlier record's.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use files::input::{FileBytes, mistaken_for_input, plain_text};
use measure::gate::{Basis, Comparison};
use measure::observer::Observer;
use measure::record::{Record, SCHEMA, Workload};
use measure::{Error, Result};
use serde::Deserialize;
use serde_json::{Map, Value};

const SWEEP: &str = "sweep";
const MAX_FILE_BYTES: u64 = 1 << 30;

/// The part of a stored record that a comparison needs. Other keys are ignored, so that records
/// of every release open.
#[derive(Debug, Deserialize)]
struct Stored {
    workload: String,
    verdict: String,
    device: Option<Map<String, Value>>,
    problem: Map<String, Value>,
    results: Vec<StoredResult>,
    simulation: Option<StoredSimulation>,
}

#[derive(Debug, Deserialize)]
struct StoredSimulation {
    cores: String,
    cycles: Option<u64>,
}

#[derive(Debug, Deserialize)]
struct StoredResult {
    name: String,
    samples_us: Vec<f64>,
    /// Of a sweep's point.
    cycles: Option<u64>,
}

impl Stored {
    fn cycles(&self, result: &StoredResult) -> Option<u64> {
        let executed = self.simulation.as_ref().filter(|it| it.cores == "executed");
        executed.map_or(result.cycles, |simulation| simulation.cycles)
    }
}

/// An earlier record that holds timings of a right result.
#[derive(Debug)]
pub struct Baseline {
    path: PathBuf,
    stored: Stored,
}

impl Baseline {
    /// Reads a record of `workload`.
    pub fn open(path: &Path, workload: &str) -> Result<Self> {
        let bytes = FileBytes::open(path, MAX_FILE_BYTES);
        Self::parse(
            path,
            &bytes.map_err(|error| Error::in_file(path, error))?,
            workload,
        )
    }

    /// Reads the contents of a file; `path` names it in errors.
    pub fn parse(path: &Path, bytes: &[u8], workload: &str) -> Result<Self> {
        let fail = |message: String| Error::in_file(path, message);
        let not_a_record =
            |why: &dyn std::fmt::Display| fail(format!("not a --json record: {why}"));
        if let Some(found) = mistaken_for_input(bytes) {
            return Err(not_a_record(&format_args!("the file is {found}")));
        }
        let json: Value = serde_json::from_slice(&plain_text(bytes)).map_err(|error| {
            let cut = if error.is_eof() {
                "the file is cut short: "
            } else {
                ""
            };
            not_a_record(&format_args!("{cut}{error}"))
        })?;
        match json.get("schema").and_then(Value::as_u64) {
            None => return Err(not_a_record(&"it has no `schema` number")),
            Some(schema) if schema > SCHEMA.into() => {
                return Err(fail(format!(
                    "schema {schema} is newer than this program's, {SCHEMA}"
                )));
            }
            Some(_) => {}
        }
        let stored = Stored::deserialize(json).map_err(|error| not_a_record(&error))?;
        if stored.workload != workload {
            return Err(fail(format!(
                "the baseline is of {}, this run of {workload}",
                stored.workload
            )));
        }
        // A sweep holds timings only of the points that were right, whatever came of the others.
        if workload != SWEEP && !["pass", "unverified"].contains(&stored.verdict.as_str()) {
            return Err(fail(format!(
                "a run whose verdict was `{}` is no baseline",
                stored.verdict
            )));
        }
        let mut samples = stored
            .results
            .iter()
            .flat_map(|result| &result.samples_us)
            .peekable();
        if samples.peek().is_none() || samples.any(|&sample| sample < 0.0) {
            return Err(fail(
                "the baseline has no timing samples, or negative ones".into(),
            ));
        }
        Ok(Self {
            path: path.into(),
            stored,
        })
    }

    /// Compares each of our kernels that both records have; `threshold` 0.05 allows 5%.
    pub fn compare<W: Workload>(
        &self,
        record: &Record<W>,
        threshold: f64,
        observer: &dyn Observer,
    ) -> Result<Vec<Comparison>> {
        self.check_alike(record, observer)?;
        // What --compare adds is only a yardstick, unless it is all that was asked for.
        let only_peers = record.results.iter().all(W::is_peer);
        let mut comparisons = Vec::new();
        for result in record
            .results
            .iter()
            .filter(|result| only_peers || !W::is_peer(result))
        {
            let old = self.counterpart(&result.name, observer);
            match old.and_then(|old| {
                let by_time =
                    Comparison::new(&result.name, &old.samples_us, &result.samples_us, threshold)?;
                Some(by_time.with_cycles(self.stored.cycles(old), record.details.cycles(result)))
            }) {
                Some(comparison) => comparisons.push(comparison),
                None => observer.warn(&format!(
                    "the baseline has no timing of {}",
                    shown(&result.name)
                )),
            }
        }
        let compared: BTreeSet<_> = comparisons
            .iter()
            .map(|it| without_tile(&it.name))
            .collect();
        for old in self
            .stored
            .results
            .iter()
            .filter(|_| record.workload == SWEEP)
        {
            if !compared.contains(&without_tile(&old.name)) {
                let name = shown(&old.name);
                observer.warn(&format!(
                    "the baseline has {name}, and this sweep has no such design and problem"
                ));
            }
        }
        if comparisons.is_empty() {
            return Err(Error::in_file(
                &self.path,
                "the baseline and this run have no timed kernel in common",
            ));
        }
        if comparisons.iter().any(|it| it.basis == Basis::Nothing) {
            observer.warn(
                "only one of the baseline and this run executed its cores, so their speed is not \
                 gated; record the baseline again, or give both the same --cores",
            );
        }
        if comparisons
            .iter()
            .any(|it| it.basis == Basis::Time && !it.noise_measured)
        {
            observer.warn(
                "too few samples to tell a slowdown from noise, so only a gross one counts; \
                 time 10 or more iterations in both runs",
            );
        }
        Ok(comparisons)
    }

    /// The stored result of that name, or else that of the same design before it was retiled.
    fn counterpart(&self, name: &str, observer: &dyn Observer) -> Option<&StoredResult> {
        let results = &self.stored.results;
        results.iter().find(|old| old.name == name).or_else(|| {
            let old = results
                .iter()
                .find(|old| without_tile(&old.name) == without_tile(name))?;
            observer.notice(&format!("{} had another tile in the baseline", shown(name)));
            Some(old)
        })
    }

    fn check_alike(&self, record: &Record<impl Workload>, observer: &dyn Observer) -> Result<()> {
        let differ = |key: &str, old: Option<&Value>, new: Option<&Value>| {
            let (old, new) = (old.unwrap_or(&Value::Null), new.unwrap_or(&Value::Null));
            (old != new).then(|| format!("{key} is {old} in the baseline and {new} in this run"))
        };
        let device = serde_json::to_value(&record.device).unwrap_or_default();
        let device_differs = |key: &str| {
            let old = self
                .stored
                .device
                .as_ref()
                .and_then(|device| device.get(key));
            differ(&format!("device.{key}"), old, device.get(key))
        };
        let given = serde_json::to_value(&record.problem).unwrap_or_default();
        // Only the stored keys are compared: a later release may describe a problem with more.
        let keys: BTreeSet<&String> = self.stored.problem.keys().collect();
        let problem = keys.into_iter().map(|key| {
            differ(
                &format!("problem.{key}"),
                self.stored.problem.get(key),
                given.get(key),
            )
        });
        let differences: Vec<String> = problem.chain([device_differs("kind")]).flatten().collect();
        if !differences.is_empty() {
            let message = format!("the baseline is not comparable: {}", differences.join("; "));
            return Err(Error::in_file(&self.path, message));
        }
        for difference in ["name", "power_mode", "threads"]
            .into_iter()
            .filter_map(device_differs)
        {
            observer.warn(&difference);
        }
        Ok(())
    }
}

/// A sweep names a result by its point, and in brackets the nine words of its problem.
fn split(name: &str) -> (&str, Vec<&str>) {
    let parts = name
        .strip_suffix(')')
        .and_then(|rest| rest.rsplit_once(" ("));
    let parts = parts.map(|(point, problem)| (point, problem.split(' ').collect::<Vec<_>>()));
    parts
        .filter(|(_, words)| words.len() == 9)
        .unwrap_or((name, Vec::new()))
}

/// A result's name as people are shown it.
pub(crate) fn shown(name: &str) -> &str {
    split(name).0
}

fn without_tile(name: &str) -> (&str, Vec<&str>) {
    let (point, mut words) = split(name);
    words.retain(|word| !word.starts_with('['));
    (point, words)
}
