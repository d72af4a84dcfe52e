//! One kernel of one record or sweep's point, in the terms that all workloads share.

use std::collections::BTreeSet;
use std::path::Path;

use designs::Target;
use measure::Result;
use measure::stats::median;
use serde::Deserialize;
use serde_json::Value;

use crate::stored::{Stored, StoredCore, StoredResult, TILE, is_sound};

/// Scales a median absolute deviation to the standard deviation of normal data.
const MAD_TO_SIGMA: f64 = 1.4826;
/// The names that a workload gives to the only kernel that it has.
const ONLY_KERNELS: [&str; 5] = ["npu", "sim", "tiled", "asum", "nnz"];

/// A file on the command line.
pub(super) struct Source {
    pub(super) path: String,
    pub(super) record: Stored,
}

impl Source {
    pub(super) fn open(path: &Path) -> Result<Self> {
        Ok(Self {
            path: path.display().to_string(),
            record: Stored::open(path)?,
        })
    }

    pub(super) fn label(&self) -> Option<&str> {
        self.record.label.as_deref().filter(|it| !it.is_empty())
    }

    pub(super) fn name(&self) -> &str {
        self.label().unwrap_or(&self.path)
    }
}

/// What a run's speed is judged by. Only runs of one measure can be compared.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Measure {
    ExecutedCycles,
    ModelledCycles,
    /// Of a simulated run that has no cycles.
    SimulatorTime,
    Time,
}

impl Measure {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::ExecutedCycles => "predicted cycles",
            Self::ModelledCycles => "modelled cycles",
            Self::SimulatorTime => "the simulator's own time",
            Self::Time => "time",
        }
    }

    /// What a reader must know of the figures of `runs`.
    pub(super) fn caveats<'a>(runs: impl IntoIterator<Item = &'a Run<'a>>) -> Vec<&'static str> {
        let measures: BTreeSet<_> = runs.into_iter().filter_map(Run::measure).collect();
        let caveat = |measure| match measure {
            Self::ExecutedCycles => {
                Some("Simulated: cycles and their rates are predictions without DDR and firmware.")
            }
            Self::ModelledCycles => {
                Some("Modelled cores: their cycles are the stock kernel's, not the design's own.")
            }
            Self::SimulatorTime => {
                Some("A simulated record without cycles shows the simulator's speed, not an NPU's.")
            }
            Self::Time => None,
        };
        measures.into_iter().filter_map(caveat).collect()
    }
}

pub(super) struct Run<'a> {
    pub(super) source: &'a Source,
    /// The source's place on the command line.
    pub(super) place: usize,
    /// The source's record, or one of its points.
    pub(super) record: &'a Stored,
    pub(super) result: Option<&'a StoredResult>,
    pub(super) median_us: Option<f64>,
}

impl<'a> Run<'a> {
    /// A run for each of our kernels, and for each record or point that timed none.
    pub(super) fn all(sources: &'a [Source]) -> Vec<Self> {
        let mut runs = Vec::new();
        for (place, source) in sources.iter().enumerate() {
            let points = source.record.points.iter();
            let mut records: Vec<_> = points.filter(|it| it.skipped.is_none()).collect();
            if records.is_empty() {
                records.push(&source.record);
            }
            for record in records {
                let only_peers = record.results.iter().all(StoredResult::is_peer);
                let ours = (record.results.iter()).filter(|it| only_peers || !it.is_peer());
                let untimed = record.results.is_empty().then_some(None);
                runs.extend(ours.map(Some).chain(untimed).map(|result| Self {
                    source,
                    place,
                    record,
                    result,
                    median_us: result.and_then(|it| positive(median(&it.samples_us)?)),
                }));
            }
        }
        runs
    }

    /// Empty where a workload has only one.
    pub(super) fn kernel(&self) -> &'a str {
        let name = self.result.map(|it| it.name.as_str());
        name.filter(|it| !ONLY_KERNELS.contains(it)).unwrap_or("")
    }

    pub(super) fn point(&self) -> Option<&'a str> {
        self.record.name.as_deref()
    }

    pub(super) fn device(&self) -> &'a str {
        self.record.device("name").as_str().unwrap_or("")
    }

    pub(super) fn is_simulated(&self) -> bool {
        self.record.device("kind") == "sim"
    }

    pub(super) fn verdict(&self) -> &'a str {
        let own = self.result.and_then(|it| it.verdict.as_deref());
        own.unwrap_or(&self.record.verdict)
    }

    pub(super) fn is_sound(&self) -> bool {
        is_sound(self.verdict())
    }

    /// The first line of what went wrong.
    pub(super) fn trouble(&self) -> Option<&'a str> {
        let error = self.record.error["message"].as_str();
        let text = error.or(self.record.failure.as_deref());
        text.filter(|_| !self.is_sound())?.lines().next()
    }

    pub(super) fn samples(&self) -> &'a [f64] {
        self.result.map_or(&[], |it| &it.samples_us)
    }

    /// The spread of the samples as a share of their median, which a few stray ones do not move.
    pub(super) fn noise(&self) -> Option<f64> {
        let middle = self.median_us.filter(|_| self.samples().len() > 1)?;
        let deviations: Vec<_> = (self.samples().iter().map(|it| (it - middle).abs())).collect();
        Some(MAD_TO_SIGMA * median(&deviations)? / middle)
    }

    /// The core that worked for longest.
    pub(super) fn busiest_core(&self) -> Option<StoredCore> {
        let cores = self.record.simulation.as_ref()?.per_core.iter().copied();
        cores.max_by_key(|core| core.bundles.saturating_add(core.memory_stalls))
    }

    pub(super) fn cycles(&self) -> Option<u64> {
        self.record.cycles().filter(|&cycles| cycles > 0)
    }

    /// `None` without a timing that can be trusted.
    pub(super) fn measure(&self) -> Option<Measure> {
        self.median_us.filter(|_| self.is_sound())?;
        Some(match self.cycles() {
            Some(_) if self.record.executed_cores() => Measure::ExecutedCycles,
            Some(_) => Measure::ModelledCycles,
            None if self.is_simulated() => Measure::SimulatorTime,
            None => Measure::Time,
        })
    }

    /// The time by the run's measure: cycles count at the clock of published figures.
    pub(super) fn cost_us(&self) -> Option<f64> {
        self.measure()?;
        let Some(cycles) = self.cycles() else {
            return self.median_us;
        };
        let target = Target::deserialize(&self.record.design["target"]).ok()?;
        Some(cycles as f64 / target.clock_ghz() / 1e3)
    }

    /// Products are rated by their arithmetic, and all else by its bytes.
    pub(super) fn unit(&self) -> &'static str {
        match self.record.workload.as_str() {
            "matmul" => "GOP/s",
            "gemm" => "GFLOP/s",
            _ => "GB/s",
        }
    }

    fn stored_rate(&self, result: &StoredResult) -> Option<f64> {
        positive(match self.unit() {
            "GB/s" => result.gbps?,
            _ => result.gflops?,
        })
    }

    /// The operations or the bytes of one call.
    pub(super) fn size(&self) -> Option<f64> {
        positive((self.stored_rate(self.result?)? * self.median_us? * 1e3).round())
    }

    pub(super) fn rate(&self) -> Option<f64> {
        positive(self.size()? / self.cost_us()? / 1e3)
    }

    /// The name and the rate of the fastest peer that was right, from the same record.
    pub(super) fn vendor(&self) -> Option<(&'a str, f64)> {
        self.result.filter(|own| !own.is_peer())?;
        let is_right = |it: &&StoredResult| it.verdict.as_deref().is_none_or(is_sound);
        let peers = self.record.results.iter().filter(|it| it.is_peer());
        let rated = |it: &'a StoredResult| Some((it.name.as_str(), self.stored_rate(it)?));
        (peers.filter(is_right).filter_map(rated)).max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// The cores' nominal peak, or the bandwidth that the run measured.
    pub(super) fn ceiling(&self) -> Option<f64> {
        self.measure().filter(|&it| it != Measure::SimulatorTime)?;
        let peak = self.record.design["peak_gops"].as_f64();
        positive(self.record.read_ceiling_gbps.or(peak)?)
    }

    /// A key of the problem as people read it; empty if it has no value.
    pub(super) fn problem(&self, key: &str) -> String {
        self.record.problem.get(key).map_or(String::new(), shown)
    }

    /// The keys that say what is computed, with their values.
    pub(super) fn product(&self) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
        let keys = self.record.problem.iter();
        keys.filter(|(key, value)| *key != TILE && !value.is_null())
    }

    /// Whether the two agree in every key that both have, since a later release may add some.
    pub(super) fn has_problem_of(&self, other: &Self) -> bool {
        let theirs = &other.record.problem;
        let mut keys = self.record.problem.iter().filter(|(key, _)| *key != TILE);
        self.record.workload == other.record.workload
            && keys.all(|(key, value)| theirs.get(key).is_none_or(|it| it == value))
    }
}

/// Names for `runs` that say little more than what tells them apart.
pub(super) fn names(runs: &[&Run]) -> Vec<String> {
    let varies = |part: &dyn Fn(&Run) -> String| {
        let parts = runs.iter().map(|run| part(run));
        let known: BTreeSet<_> = parts.filter(|it| !it.is_empty()).collect();
        known.len() > 1
    };
    let keys = runs.iter().flat_map(|run| run.product());
    let mut varying: BTreeSet<_> = keys.map(|(key, _)| key).collect();
    varying.retain(|key| varies(&|run| run.problem(key)));
    let name = |run: &&Run| {
        let mut words = Vec::from_iter(run.point().map(String::from));
        let (shape, matrix) = (["m", "k", "n"], run.problem("matrix"));
        let sizes = shape.map(|key| run.problem(key));
        let told: &[&str] = match run.point() {
            _ if !matrix.is_empty() => {
                words.push(matrix);
                &["matrix", "rows", "cols", "nnz"]
            }
            Some(_) => &shape,
            None if !sizes.contains(&String::new()) => {
                words.push(sizes.join("x"));
                &shape
            }
            None => &[],
        };
        for (key, value) in run.product() {
            if varying.contains(key) && !told.contains(&key.as_str()) {
                words.push(format!("{key}={}", shown(value)));
            }
        }
        words.extend(Some(run.kernel().into()).filter(|it: &String| !it.is_empty()));
        match words.is_empty() {
            true => run.record.workload.clone(),
            false => words.join(" "),
        }
    };
    runs.iter().map(name).collect()
}

/// The workload and the keys in which all `runs` agree, as in `matmul m=512 k=512`.
pub(super) fn common_problem(runs: &[&Run]) -> String {
    let Some(fullest) = runs.iter().max_by_key(|run| run.record.problem.len()) else {
        return String::new();
    };
    let is_common = |(key, value): &(&String, &Value)| {
        let mut values = runs.iter().filter_map(|run| run.record.problem.get(*key));
        values.all(|it| it == *value)
    };
    let keys = fullest.product().filter(is_common);
    let keys = keys.map(|(key, value)| format!(" {key}={}", shown(value)));
    fullest.record.workload.clone() + &keys.collect::<String>()
}

pub(super) fn shown(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        // The buffers of `launch` go by their bytes.
        Value::Array(items) if items.iter().all(|it| it["bytes"].is_number()) => {
            Vec::from_iter(items.iter().map(|it| it["bytes"].to_string())).join(",")
        }
        Value::Array(items) => Vec::from_iter(items.iter().map(shown)).join("x"),
        other => other.to_string(),
    }
}

fn positive(value: f64) -> Option<f64> {
    (value.is_normal() && value > 0.0).then_some(value)
}
