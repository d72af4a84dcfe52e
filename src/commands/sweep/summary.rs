//! A line for each point of a sweep, and one verdict for them all.

use measure::record::{DeviceKind, Measurement, Record, Verdict, Verification};
use measure::{Error, Result};

use super::name_of;
use crate::console::{Console, say};

/// The keys of `problem` whose values make up a timing's name. Stored baselines are matched by
/// that name, so this list never changes.
const NAME_KEYS: [&str; 9] = [
    "m",
    "k",
    "n",
    "dtype_in",
    "dtype_out",
    "tile",
    "b_layout",
    "c_layout",
    "bfp16",
];

pub(super) fn line(point: &Record) -> String {
    let timing = point.results.first().map(|result| {
        format!(
            "{:12.1} us {:9.1} GOP/s  ",
            result.stats.median_us, result.gflops
        )
    });
    let status = match (point.details.text("skipped"), &point.error, point.verdict) {
        (Some(reason), ..) => format!("skipped: {reason}"),
        (_, Some(error), _) => format!("ERROR: {error}"),
        (.., Verdict::Fail) => format!("FAILED: {}", point.failure.as_deref().unwrap_or_default()),
        (.., Verdict::Pass) if is_simulated(point) => "pass (simulated)".into(),
        (.., Verdict::Pass) => "pass".into(),
        _ => "not verified".into(),
    };
    format!(
        "{:24} {}{status}",
        name_of(point),
        timing.unwrap_or_default()
    )
}

pub(super) fn is_simulated(point: &Record) -> bool {
    point
        .device
        .as_ref()
        .is_some_and(|device| device.kind == DeviceKind::Sim)
}

/// Fills in the sweep's record from its points, of the `planned` that it was to have. A wrong
/// point outranks one that ended in an error, which is returned.
pub(super) fn conclude(record: &mut Record, planned: usize, console: &Console) -> Result<()> {
    let points = &record.points;
    let count = |verdict| {
        points
            .iter()
            .filter(|point| point.verdict == verdict)
            .count()
    };
    let skipped = points
        .iter()
        .filter(|point| point.details.get("skipped").is_some())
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
    let simulated = if points.iter().any(is_simulated) {
        " (simulated)"
    } else {
        ""
    };
    let summary = format!(
        "{planned} points{simulated}: {}",
        counts.collect::<Vec<_>>().join(", ")
    );
    say!(console, "\n{summary}");

    record.device = points.iter().find_map(|point| point.device.clone());
    record.results = points.iter().filter_map(timing).collect();
    let first_error = points
        .iter()
        .find_map(|point| Some((name_of(point).to_owned(), point.error.clone()?)));
    if let Some(first) = points
        .iter()
        .find(|point| matches!(point.verdict, Verdict::Pass | Verdict::Fail))
    {
        let errors = points.iter().map(|point| point.verify.errors).sum();
        let seconds = points.iter().map(|point| point.verify.seconds).sum();
        record.judge(Verification::new(&first.verify.mode, errors, seconds));
    }
    match first_error {
        _ if wrong > 0 => record.failure = Some(summary),
        Some((name, error)) => return Err(Error::new(error.kind(), format!("{name}: {error}"))),
        None if skipped == planned => {
            return Err(Error::input(
                "every shape was skipped as illegal, so nothing ran",
            ));
        }
        None => {}
    }
    Ok(())
}

/// A point's timing, under a name that holds its problem, so that a baseline compares like
/// with like.
fn timing(point: &Record) -> Option<Measurement> {
    let values = NAME_KEYS
        .iter()
        .filter_map(|key| point.problem.get(key))
        .map(|value| value.to_string().replace('"', ""));
    let name = format!(
        "{} ({})",
        name_of(point),
        values.collect::<Vec<_>>().join(" ")
    );
    Some(Measurement {
        name,
        ..point.results.first()?.clone()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_when_the_problem_gains_a_key() {
        let stored = include_str!("../../../tests/fixtures/0.1.0/sweep.json");
        let mut sweep: Record = serde_json::from_str(stored).unwrap();
        sweep.points[0].problem.set("batch", 4);
        assert_eq!(
            timing(&sweep.points[0]).unwrap().name,
            sweep.results[0].name
        );
    }
}
