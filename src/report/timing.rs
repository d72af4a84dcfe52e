//! What is said about the timings of any workload once they are in.

use measure::gate::{Basis, Comparison};
use measure::observer::Observer;
use measure::record::{Record, Workload};

use crate::baseline::shown;
use crate::console::{Console, say};

/// Any long run has a stray sample or two; a share above this says that something interfered.
const NOTABLE_OUTLIER_SHARE: f64 = 0.1;
/// With fewer samples than this, the spread that outliers are judged by is itself mostly chance.
const ENOUGH_SAMPLES: usize = 10;

pub(super) fn flag_unsteady(record: &Record<impl Workload>, console: &Console) {
    for result in &record.results {
        let (name, count) = (shown(&result.name), result.samples_us.len());
        let outliers = result.stats.outliers.len();
        if let Some(drift) = result.stats.drift {
            console.warn(&format!(
                "{name}: times drifted by {:+.0}% from the first third of the run to the last; \
                 the clock or power level may have changed",
                drift * 100.0
            ));
        } else if count >= ENOUGH_SAMPLES && outliers as f64 > NOTABLE_OUTLIER_SHARE * count as f64
        {
            let advice = match result.stats.outliers[0] {
                0 => "the first is one of them, so warm up for longer",
                _ => "other work may have interfered",
            };
            console.warn(&format!(
                "{name}: {outliers} of {count} samples are outliers; {advice}"
            ));
        }
    }
}

pub(crate) fn print_comparisons(comparisons: &[Comparison], console: &Console) {
    for comparison in comparisons {
        say!(console, "{}", describe(comparison));
    }
}

pub(super) fn describe(comparison: &Comparison) -> String {
    let Comparison {
        ref name,
        baseline_median_us: old,
        median_us: new,
        threshold,
        ..
    } = *comparison;
    let name = shown(name);
    let percent = |old: f64, new: f64| format!("{:+.1}%", (new / old - 1.0) * 100.0);
    let times = format!(
        "median {old:.1} us then, {new:.1} us now ({})",
        percent(old, new)
    );
    let side = if comparison.regressed {
        "SLOWER than"
    } else {
        "within what"
    };
    let allowed = (threshold * 1e4).round() / 1e2;
    match comparison.basis {
        Basis::Time => format!("Baseline {name}: {times}: {side} {allowed}% and noise allow"),
        Basis::Cycles {
            baseline_cycles: old,
            cycles: new,
        } => format!(
            "Baseline {name}: {old} predicted cycles then, {new} now ({}): {side} {allowed}% allows",
            percent(old as f64, new as f64)
        ),
        Basis::Nothing => format!("Baseline {name}: {times}: not gated"),
    }
}
