//! The summary of a sweep in Markdown, for a pull request or a step summary.

use std::collections::HashMap;

use measure::Error;
use measure::gate::{Basis, Comparison};
use measure::record::{DeviceKind, Record, Verdict};

use super::gate::Change;
use super::record::{PointResult, Sweep};
use super::{candidates, ranking, summary};
use crate::baseline::shown;
use crate::layout::{Table, cell, printable};
use crate::markdown::text;

/// What stays if the process is killed, in place of an earlier sweep's page.
pub(super) const UNFINISHED: &str =
    "## Sweep: not finished\n\nIt is still under way, or it was killed or crashed.\n";

/// `error` is what the sweep is about to end with.
pub(super) fn render(record: &Record<Sweep>, error: Option<&Error>) -> String {
    let (sweep, error) = (&record.details, record.error.as_ref().or(error));
    let mut parts = vec![format!("## Sweep: {}\n", outcome(record, error))];
    let paragraph = |words: &str| format!("{}\n", text(&printable(words)));
    parts.extend(sweep.tally.as_deref().map(paragraph));
    parts.extend(error.map(|it| paragraph(&it.to_string())));

    let of_points = [points(record), faults(sweep), changes(sweep)];
    let tables = (of_points.into_iter())
        .chain(ranking::tables(&sweep.points))
        .chain(candidates::tables(&sweep.candidates))
        .chain([left_out(sweep), warnings(record)]);
    let tables = tables.filter(|table| !table.rows.is_empty());
    parts.extend(tables.map(|table| table.markdown()));

    if sweep.points.iter().any(|it| it.ran_on(DeviceKind::Sim)) {
        parts.push(paragraph(
            "Simulated: cycles are predictions without DDR and firmware, and times follow from \
             them at the nominal clock. Modelled cores do not check the kernel.",
        ));
    }
    parts.extend(candidates::caveat(&sweep.candidates).map(|it| paragraph(&it)));
    parts.join("\n")
}

fn outcome(record: &Record<Sweep>, error: Option<&Error>) -> &'static str {
    match record.verdict {
        Verdict::Fail => "FAILED",
        _ if error.is_some() => "error",
        _ if record.baseline.iter().any(|it| it.regressed) => "SLOWER than the baseline",
        Verdict::Pass => "passed",
        _ if record.details.points.is_empty() => "estimates only",
        _ => "not verified",
    }
}

fn points(record: &Record<Sweep>) -> Table {
    let compared: HashMap<_, _> = (record.baseline.iter())
        .map(|comparison| (shown(&comparison.name), comparison))
        .collect();
    let row = |point: &PointResult| {
        let (problem, speed) = (point.problem, point.speed());
        vec![
            point.name.clone(),
            summary::verdict(point).into(),
            cell(
                problem
                    .sizes
                    .map(|it| format!("{}x{}x{}", it.m, it.k, it.n)),
            ),
            cell((problem.form).map(|it| format!("{} to {}", it.dtype_in, it.dtype_out))),
            cell(point.tile()),
            cell(point.cores()),
            cell(point.predicted()),
            cell(speed.map(|it| format!("{:.1}", it.microseconds))),
            cell(speed.map(|it| format!("{:.1}", it.gops))),
            cell(compared.get(&*point.name).map(|it| against_baseline(it))),
        ]
    };
    let points = record.details.points.iter();
    Table {
        title: "Points".into(),
        header: vec![
            "point",
            "verdict",
            "M x K x N",
            "types",
            "tile",
            "cores",
            "cycles",
            "us",
            "GOP/s",
            "against the baseline",
        ],
        rows: points.filter(|it| it.skipped.is_none()).map(row).collect(),
    }
}

fn against_baseline(comparison: &Comparison) -> String {
    let ratio = match comparison.basis {
        Basis::Time => comparison.median_us / comparison.baseline_median_us,
        Basis::Cycles {
            baseline_cycles,
            cycles,
        } => cycles as f64 / baseline_cycles as f64,
        Basis::Nothing => return "not gated".into(),
    };
    let mark = if comparison.regressed { " SLOWER" } else { "" };
    format!("{:+.1}%{mark}", (ratio - 1.0) * 100.0)
}

fn faults(sweep: &Sweep) -> Table {
    let row = |point: &PointResult| {
        let error = point.error.as_ref().map(ToString::to_string);
        let cause = error.or(point.failure.clone())?;
        let cause = cause.split_whitespace().collect::<Vec<_>>().join(" ");
        Some(vec![point.name.clone(), cause])
    };
    Table {
        title: "Failures".into(),
        header: vec!["point", "cause"],
        rows: sweep.points.iter().filter_map(row).collect(),
    }
}

fn changes(sweep: &Sweep) -> Table {
    let row = |change: &Change| vec![change.name.clone(), change.kind.to_string()];
    Table {
        title: "Changes since the baseline".into(),
        header: vec!["point", "change"],
        rows: sweep.changes.iter().map(row).collect(),
    }
}

fn left_out(sweep: &Sweep) -> Table {
    let skipped = (sweep.points.iter())
        .filter_map(|point| Some(vec![point.name.clone(), point.skipped.clone()?]));
    let unpaired = (sweep.unpaired.iter()).map(|it| vec![it.path.clone(), it.reason.clone()]);
    Table {
        title: "Left out".into(),
        header: vec!["name", "reason"],
        rows: skipped.chain(unpaired).collect(),
    }
}

/// Those of each point; the sweep's own are in the other tables.
fn warnings(record: &Record<Sweep>) -> Table {
    let rows = record.details.points.iter().flat_map(|point| {
        (point.warnings.iter()).map(|warning| vec![point.name.clone(), warning.clone()])
    });
    Table {
        title: "Warnings".into(),
        header: vec!["point", "warning"],
        rows: rows.collect(),
    }
}
