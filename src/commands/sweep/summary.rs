//! A line for each point of a sweep, and one verdict for them all.

use host::run::{CoreKind, Form, ProblemKeys, Sizes};
use measure::record::{DeviceKind, Measurement, Record, Verdict, Verification};
use measure::{Error, Result};

use super::ranking;
use super::record::{PointResult, Predicted, Sweep};
use crate::console::{Console, say};
use crate::layout::printable;

pub(super) fn count_of_points(count: usize) -> String {
    format!("{count} point{}", if count == 1 { "" } else { "s" })
}

/// `width` is that of the column of names.
pub(super) fn line(point: &PointResult, width: usize) -> String {
    let timing = point.results.first().map(|result| {
        format!(
            "{:12.1} us {:9.1} GOP/s  ",
            result.stats.median_us, result.gflops
        )
    });
    let reason = (point.skipped.clone())
        .or(point.error.as_ref().map(Error::to_string))
        .or(point.failure.clone());
    let reason = reason.map(|reason| format!(": {reason}"));
    let cycles = point.predicted().map(|predicted| match predicted.cores {
        CoreKind::Executed => format!("  {} cycles", predicted.cycles),
        CoreKind::Modelled => format!("  {} cycles (modelled)", predicted.cycles),
    });
    let [timing, ending] = [timing, reason.or(cycles)].map(Option::unwrap_or_default);
    let name = printable(&point.name);
    format!("{name:width$} {timing}{}{ending}", verdict(point))
}

pub(super) fn verdict(point: &PointResult) -> &'static str {
    match point.verdict {
        _ if point.skipped.is_some() => "skipped",
        _ if point.error.is_some() => "ERROR",
        Verdict::Fail => "FAILED",
        Verdict::Pass if point.ran_on(DeviceKind::Sim) => "pass (simulated)",
        Verdict::Pass => "pass",
        _ => "not verified",
    }
}

/// Fills in the sweep's record from its points, of the `planned` that it was to have. A wrong
/// point outranks one that ended in an error, which is returned.
pub(super) fn conclude(
    record: &mut Record<Sweep>,
    planned: usize,
    console: &Console,
) -> Result<()> {
    let points = &record.details.points;
    let count = |verdict| {
        points
            .iter()
            .filter(|point| point.verdict == verdict)
            .count()
    };
    let skipped = points
        .iter()
        .filter(|point| point.skipped.is_some())
        .count();
    let (passed, wrong, errors) = (
        count(Verdict::Pass),
        count(Verdict::Fail),
        count(Verdict::Error),
    );
    let counts = [
        (passed, "passed"),
        (wrong, "wrong"),
        (errors, "ended in an error"),
        (count(Verdict::Unverified) - skipped, "not verified"),
        (skipped, "skipped"),
        (planned - points.len(), "not run"),
    ];
    let counts = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, label)| format!("{count} {label}"));
    let simulated = if points.iter().any(|point| point.ran_on(DeviceKind::Sim)) {
        " (simulated)"
    } else {
        ""
    };
    let summary = format!(
        "{}{simulated}: {}",
        count_of_points(planned),
        counts.collect::<Vec<_>>().join(", ")
    );
    for table in ranking::tables(points) {
        say!(console, "\n{}", table.text());
    }
    say!(console, "\n{summary}");
    record.details.tally = Some(summary.clone());

    record.device = points.iter().find_map(|point| point.device.clone());
    record.results = points.iter().filter_map(timing).collect();
    let has_sizes = points.iter().any(|point| point.problem.sizes.is_some());
    let first_error = points
        .iter()
        .find_map(|point| Some((point.name.clone(), point.error.clone()?)));
    if let Some(first) = points
        .iter()
        .find(|point| matches!(point.verdict, Verdict::Pass | Verdict::Fail))
    {
        let errors = points.iter().map(|point| point.verify.errors).sum();
        let seconds = points.iter().map(|point| point.verify.seconds).sum();
        record.judge(Verification::new(&first.verify.mode, errors, seconds));
    }
    match first_error {
        _ if wrong > 0 => (record.verdict, record.failure) = (Verdict::Fail, Some(summary)),
        Some((name, error)) => return Err(Error::new(error.kind(), format!("{name}: {error}"))),
        None if skipped == planned => {
            return Err(Error::input(match has_sizes {
                true => "every shape was skipped as illegal, so nothing ran",
                false => "no design is a matmul, so nothing ran",
            }));
        }
        None => {}
    }
    Ok(())
}

/// The name of a point's timing holds its problem, so that a baseline compares like with like.
/// Stored baselines are matched by that name, so its form never changes.
pub(super) fn result_name(point: &str, problem: ProblemKeys) -> Option<String> {
    let Sizes { m, k, n } = problem.sizes?;
    let Form {
        dtype_in,
        dtype_out,
        tile,
        b_layout,
        c_layout,
        bfp16,
        ..
    } = problem.form?;
    let tile = tile.map_or("null".into(), |tile| {
        format!("[{},{},{}]", tile.m, tile.k, tile.n)
    });
    let form = format!("{dtype_in} {dtype_out} {tile} {b_layout} {c_layout} {bfp16}");
    Some(format!("{point} ({m} {k} {n} {form})"))
}

fn timing(point: &PointResult) -> Option<Measurement<Predicted>> {
    let result = point.results.first()?.clone();
    let executed = point.simulation.filter(|it| it.cores == CoreKind::Executed);
    Some(Measurement {
        name: result_name(&point.name, point.problem)?,
        samples_us: result.samples_us,
        stats: result.stats,
        gflops: result.gflops,
        gbps: result.gbps,
        details: Predicted {
            cycles: executed.map(|it| it.cycles),
        },
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_name_stays_when_the_problem_gains_a_key() {
        let stored = include_str!("../../../tests/fixtures/0.1.0/sweep.json");
        let mut sweep: Value = serde_json::from_str(stored).unwrap();
        sweep["points"][0]["problem"]["batch"] = 4.into();
        let point = PointResult::parse(sweep["points"][0].to_string().as_bytes()).unwrap();
        assert_eq!(timing(&point).unwrap().name, sweep["results"][0]["name"]);
        assert_eq!(json!(point), sweep["points"][0]);
    }
}
