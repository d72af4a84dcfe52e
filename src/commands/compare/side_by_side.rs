//! Two builds: every figure of one problem, or a line for each of many.

use std::collections::BTreeMap;

use serde_json::Value;

use super::change::{Change, Outcome, percent};
use super::grouping::{Sides, grouped};
use super::page::{Page, cost, figure, time, verdict};
use super::run::{Run, common_problem, names, shown};
use crate::layout::cell;
use crate::stored::{StoredCore, TILE};

/// What a device tells of itself that can change its speed.
const SETTINGS: [&str; 6] = [
    "power_mode",
    "threads",
    "xrt_version",
    "driver_version",
    "firmware_version",
    "cuda_driver",
];

pub(super) fn write(sides: &Sides, threshold: f64, page: &mut Page) {
    match sides.pairs[..] {
        [[Some(old), Some(new)]] => one_pair([old, new], sides.names, threshold, page),
        _ => many_pairs(sides, threshold, page),
    }
}

fn one_pair(runs: [&Run; 2], names: [&str; 2], threshold: f64, page: &mut Page) {
    let [old, new] = runs;
    page.heading(&common_problem(&runs));
    let mut facts = Facts {
        runs,
        rows: Vec::new(),
    };
    facts.setting();
    facts.speed();
    facts.trace();
    page.table(["", names[0], names[1], "change"], &facts.rows);

    let change = Change::between(Some(old), Some(new), threshold);
    let measure = match new.measure() {
        // The two generations have different clocks.
        Some(_) if new.cycles().is_some() && old.device() != new.device() => "predicted time",
        measure => measure.map_or("", |it| it.name()),
    };
    let (ratio, [before, after]) = (change.ratio.unwrap_or(1.0), names);
    let by = format!("{} in {measure}", change.percent());
    page.paragraph(&match change.outcome {
        Outcome::Faster => format!("{after} is faster: {by}, {:.2}x the speed.", 1.0 / ratio),
        Outcome::Slower => format!("{after} is SLOWER: {by}, {:.2}x the speed.", 1.0 / ratio),
        Outcome::Same => format!("No change in {measure}."),
        Outcome::WithinNoise => {
            let allowed = (threshold * 1e4).round() / 1e2;
            format!("No clear change: {by} is within {allowed}% and noise.")
        }
        Outcome::TooFewSamples => format!(
            "Too few samples to tell {by} from noise; time 10 or more iterations in both runs."
        ),
        Outcome::Broken => format!("{after} is BROKEN, and {before} was not."),
        Outcome::StillBroken => "Both are broken.".into(),
        Outcome::Mended => format!("{after} passes, and {before} did not."),
        Outcome::OtherProblem => "The problems differ, so only the rates compare.".into(),
        Outcome::NoCommonMeasure | Outcome::New | Outcome::Gone => {
            let [old, new] = runs.map(|run| run.measure().map_or("no timing", |it| it.name()));
            format!("Speed is not judged: {before} has {old}, and {after} has {new}.")
        }
    });
    for (run, name) in runs.into_iter().zip(names) {
        if let Some(trouble) = run.trouble() {
            page.paragraph(&format!("{name}: {trouble}"));
        }
    }
}

/// Rows of a name, the old value, the new one and the change. A row that neither run has is left out.
struct Facts<'a> {
    runs: [&'a Run<'a>; 2],
    rows: Vec<[String; 4]>,
}

impl Facts<'_> {
    fn setting(&mut self) {
        self.always("verdict", verdict);
        self.always("device", |run| run.device().into());
        for key in SETTINGS {
            self.if_differs(key, |run| shown(run.record.device(key)));
        }
        self.always(TILE, |run| run.problem(TILE));
        let [old, new] = self.runs.map(|run| &run.record.problem);
        for key in (old.keys()).filter(|key| *key != TILE && new.contains_key(*key)) {
            self.if_differs(key, |run| run.problem(key));
        }
        self.if_differs("kernel", |run| run.kernel().into());
        self.if_differs("method", |run| shown(&run.record.method["ran"]));
        self.if_differs("cores", |run| cell(run.record.design["cores"].as_u64()));
        for file in ["xclbin", "insts"] {
            self.always(&format!("{file} SHA-256"), |run| {
                let digest = shown(&run.record.files[file]["sha256"]);
                digest.chars().take(8).collect()
            });
        }
    }

    fn speed(&mut self) {
        let clock = match self.runs.map(Run::is_simulated) {
            [true, true] => "simulator's own time",
            _ => "time",
        };
        let medians = self.runs.map(|run| run.median_us);
        // Beside cycles, a change in the simulator's own time would only mislead.
        let alike = self.runs[0].is_simulated() == self.runs[1].is_simulated()
            && self.runs.iter().all(|run| run.cycles().is_none());
        let change = change(medians).filter(|_| alike);
        self.row(clock, self.runs.map(time), cell(change));
        self.always("samples", |run| {
            cell(run.result.map(|it| it.samples_us.len()))
        });
        self.count("predicted cycles", |run| run.cycles());
        self.of_core("busiest core's bundles", |core| core.bundles);
        self.of_core("its memory stalls", |core| core.memory_stalls);
        self.of_core("its lock stalls", |core| core.lock_stalls);
        self.of_core("its longest call", |core| core.longest_call_bundles);
        let alike = self.runs[0].measure() == self.runs[1].measure();
        let rates = self.runs.map(Run::rate);
        let cells = rates.map(|it| cell(it.map(figure)));
        let change = self::change(rates).filter(|_| alike);
        self.row(self.runs[1].unit(), cells, cell(change));
        self.always("times the vendor's", |run| {
            let (ours, vendor) = (run.rate(), run.vendor());
            cell((ours.zip(vendor)).map(|(ours, it)| format!("{:.2}x {}", ours / it.1, it.0)))
        });
        self.share("of the ceiling", |run| Some(run.rate()? / run.ceiling()?));
    }

    fn trace(&mut self) {
        self.count("traced cycles a call", |run| {
            Some(traced_calls(run)?["kernel"]["mean"].as_f64()?.round() as u64)
        });
        for kind in ["lock", "memory", "stream", "cascade"] {
            self.share(&format!("traced {kind} stalls"), |run| {
                traced_calls(run)?["working"]["stalls"][kind].as_f64()
            });
        }
        self.always("bound by", |run| {
            shown(&run.record.trace_summary["bound"]["by"])
        });
    }

    fn row(&mut self, name: &str, [old, new]: [String; 2], change: String) {
        if !(old.is_empty() && new.is_empty()) {
            self.rows.push([name.into(), old, new, change]);
        }
    }

    fn always(&mut self, name: &str, value: impl Fn(&Run) -> String) {
        self.row(name, self.runs.map(value), String::new());
    }

    fn if_differs(&mut self, name: &str, value: impl Fn(&Run) -> String) {
        if value(self.runs[0]) != value(self.runs[1]) {
            self.always(name, value);
        }
    }

    fn share(&mut self, name: &str, value: impl Fn(&Run) -> Option<f64>) {
        self.always(name, |run| {
            cell(value(run).map(|it| format!("{:.1}%", it * 100.0)))
        });
    }

    fn count(&mut self, name: &str, value: impl Fn(&Run) -> Option<u64>) {
        let counts = self.runs.map(value);
        let change = change(counts.map(|it| it.map(|count| count as f64)));
        self.row(name, counts.map(cell), cell(change));
    }

    fn of_core(&mut self, name: &str, value: fn(StoredCore) -> u64) {
        self.count(name, |run| run.busiest_core().map(value));
    }
}

fn change([old, new]: [Option<f64>; 2]) -> Option<String> {
    Some(percent(new? / old?))
}

/// Those of the first traced core that made any.
fn traced_calls<'a>(run: &Run<'a>) -> Option<&'a Value> {
    let units = run.record.trace_summary["units"].as_array()?;
    (units.iter().map(|unit| &unit["calls"])).find(|calls| calls.is_object())
}

fn many_pairs(sides: &Sides, threshold: f64, page: &mut Page) {
    let [before, after] = sides.names;
    let (subjects, mut rows) = (sides.subjects(), Vec::new());
    let (mut counts, mut logs) = (BTreeMap::<_, usize>::new(), Vec::new());
    for (&[old, new], name) in sides.pairs.iter().zip(names(&subjects)) {
        let change = Change::between(old, new, threshold);
        *counts.entry(change.outcome).or_default() += 1;
        logs.extend(change.ratio.map(f64::ln));
        let trouble = new.and_then(Run::trouble).map(String::from);
        rows.push([
            name,
            cell(old.map(cost)),
            cell(new.map(cost)),
            change.percent(),
            change.outcome.name().into(),
            cell(trouble.or(old.zip(new).map(|(old, new)| differences(old, new)))),
        ]);
    }
    let workloads = grouped(subjects, |run| &run.record.workload);
    let workloads = Vec::from_iter(workloads.iter().map(|it| it.0.as_str())).join(", ");
    page.heading(&format!("{workloads}: {before} and {after}"));
    page.table(["", before, after, "change", "outcome", "note"], &rows);
    let counts = counts
        .iter()
        .map(|(it, count)| format!("{count} {}", it.name()));
    let mean = (logs.iter().sum::<f64>() / logs.len() as f64).exp();
    let mean = (logs.len() > 1).then(|| format!(" Geometric mean: {}.", percent(mean)));
    let counts = Vec::from_iter(counts).join(", ");
    page.paragraph(&format!("{counts}.{}", cell(mean)));
}

/// As in `tile 32x32x32 to 64x64x64`.
fn differences(old: &Run, new: &Run) -> String {
    let keys = old.record.problem.keys().map(String::as_str);
    let values = keys.map(|key| (key, old.problem(key), new.problem(key)));
    let device = ("device", old.device().into(), new.device().into());
    let differing = (values.chain([device])).filter(|(_, old, new)| old != new);
    let known = differing.filter(|(_, old, new)| !old.is_empty() && !new.is_empty());
    Vec::from_iter(known.map(|(key, old, new)| format!("{key} {old} to {new}"))).join(", ")
}
