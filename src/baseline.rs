//! Compares a record's timing with an earlier record's.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use measure::gate::{Basis, Comparison};
use measure::observer::Observer;
use measure::record::{DeviceKind, Record, Workload};
use measure::{Error, Result};
use serde::Serialize;
use serde_json::Value;

use crate::console::Console;
use crate::counterparts::{self, Name};
use crate::stored::{SWEEP, Stored, StoredResult, TILE, is_sound};

/// Refuses, before anything is timed, a run that the command's baseline cannot be compared with.
/// `problem` holds the keys that are known so far, and `kernels` their names where flags choose them.
pub(crate) fn admit(
    console: &Console,
    problem: &impl Serialize,
    device: DeviceKind,
    kernels: &[&str],
) -> Result<()> {
    let Some(baseline) = console.baseline.get() else {
        return Ok(());
    };
    baseline.check_alike(problem, Some(device), console)?;
    let is_wanted = |old: &StoredResult| kernels.contains(&old.name.as_str());
    if !kernels.is_empty() && !baseline.stored.results.iter().any(is_wanted) {
        return Err(baseline.nothing_in_common());
    }
    Ok(())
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
        Self::new(path, Stored::open(path)?, workload)
    }

    /// Reads the contents of a file; `path` names it in errors.
    pub fn parse(path: &Path, bytes: &[u8], workload: &str) -> Result<Self> {
        Self::new(path, Stored::parse(path, bytes)?, workload)
    }

    fn new(path: &Path, stored: Stored, workload: &str) -> Result<Self> {
        let fail = |message: String| Error::in_file(path, message);
        if stored.workload != workload {
            return Err(fail(format!(
                "the baseline is of {}, this run of {workload}",
                stored.workload
            )));
        }
        // A sweep holds timings only of the points that were right, whatever came of the others.
        if workload != SWEEP && !is_sound(&stored.verdict) {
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
        let device = record.device.as_ref();
        self.check_alike(&record.problem, device.map(|it| it.kind), observer)?;
        let device = serde_json::to_value(device).unwrap_or_default();
        for key in ["name", "power_mode", "threads"] {
            if let Some(text) = difference("device", key, self.stored.device(key), &device[key]) {
                observer.warn(&text);
            }
        }
        // What --compare adds is only a yardstick, unless it is all that was asked for.
        let only_peers = record.results.iter().all(W::is_peer);
        let mut comparisons = Vec::new();
        let results = record.results.iter();
        let results: Vec<_> = results.filter(|it| only_peers || !W::is_peer(it)).collect();
        let names = Vec::from_iter(results.iter().map(|result| &*result.name));
        let places = counterparts::find(&self.names(), &names);
        for (result, place) in results.into_iter().zip(&places) {
            let old = place.map(|place| &self.stored.results[place]);
            if old.is_some_and(|old| old.name != result.name) {
                let name = shown(&result.name);
                observer.notice(&format!("{name} had another tile in the baseline"));
            }
            match old.and_then(|old| {
                let by_time =
                    Comparison::new(&result.name, &old.samples_us, &result.samples_us, threshold)?;
                Some(by_time.with_cycles(self.cycles(old), record.details.cycles(result)))
            }) {
                Some(comparison) => comparisons.push(comparison),
                None => observer.warn(&format!(
                    "the baseline has no timing of {}",
                    shown(&result.name)
                )),
            }
        }
        if record.workload == SWEEP {
            for name in counterparts::left(&self.names(), &places) {
                observer.warn(&format!(
                    "the baseline has {}, and this sweep has no time for that design and problem",
                    shown(name)
                ));
            }
        }
        if comparisons.is_empty() {
            return Err(self.nothing_in_common());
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

    /// Those of its results.
    pub(crate) fn names(&self) -> Vec<&str> {
        self.stored.results.iter().map(|it| &*it.name).collect()
    }

    /// Those of executed cores.
    fn cycles(&self, result: &StoredResult) -> Option<u64> {
        match self.stored.executed_cores() {
            true => self.stored.cycles(),
            false => result.cycles,
        }
    }

    pub(crate) fn nothing_in_common(&self) -> Error {
        let message = "the baseline and this run have no timed kernel in common";
        Error::in_file(&self.path, message)
    }

    /// Refuses another problem or kind of device.
    pub(crate) fn check_alike(
        &self,
        problem: &impl Serialize,
        device: Option<DeviceKind>,
        observer: &dyn Observer,
    ) -> Result<()> {
        let given = serde_json::to_value(problem).unwrap_or_default();
        // Only keys that both have are compared: a later release may describe a problem with more.
        let differs = |key: &str| {
            let (old, new) = (self.stored.problem.get(key)?, given.get(key)?);
            difference("problem", key, old, new)
        };
        let keys: BTreeSet<&String> = self.stored.problem.keys().collect();
        let problem = keys.into_iter().filter(|key| *key != TILE);
        let kind = Value::from(device.map(DeviceKind::name));
        let kind = difference("device", "kind", self.stored.device("kind"), &kind);
        let differences: Vec<_> = problem.filter_map(|key| differs(key)).chain(kind).collect();
        if !differences.is_empty() {
            let message = format!("the baseline is not comparable: {}", differences.join("; "));
            return Err(Error::in_file(&self.path, message).with_remedy(
                "record a baseline of this problem; `npu-matmul compare` takes any two records",
            ));
        }
        if let Some(text) = differs(TILE) {
            observer.notice(&text);
        }
        Ok(())
    }
}

fn difference(object: &str, key: &str, old: &Value, new: &Value) -> Option<String> {
    (old != new).then(|| format!("{object}.{key} is {old} in the baseline and {new} in this run"))
}

/// A result's name as people are shown it.
pub(crate) fn shown(name: &str) -> &str {
    Name::of(name).point
}
