//! The lines that every command which launches a design prints of its launches.

use host::run::Unfinished;
use measure::record::{Empty, Measurement};

use crate::console::{Console, say};

/// The line of a timing, which ends in `rate`.
pub(crate) fn timing(result: &Measurement<Empty>, on_npu: bool, rate: &str) -> String {
    let (stats, count) = (&result.stats, result.samples_us.len());
    let spread = match count {
        1 => "one launch".into(),
        _ => format!(
            "{count} launches, {:.1} to {:.1} us, deviation {:.1}%",
            stats.min_us,
            stats.max_us,
            100.0 * stats.stddev_us / stats.mean_us
        ),
    };
    let label = match on_npu {
        true => "Launch time",
        false => "Simulator time (this CPU's, not an NPU's)",
    };
    format!(
        "{label}: median {:.1} us ({spread}), {rate}",
        stats.median_us
    )
}

pub(crate) fn print_passed(console: &Console, on_npu: bool) {
    let verdict = if on_npu { "PASS!" } else { "PASS (simulated)" };
    say!(console, "\n{verdict}\n");
}

/// The first line is the C++ host's.
pub(crate) fn print_unfinished(console: &Console, launch: &Unfinished) {
    say!(
        console,
        "Kernel did not complete. Returned status: {}\nState: {}, after {:.3} s\nLikely cause: {}",
        launch.state,
        launch.state_name(),
        launch.elapsed.as_secs_f64(),
        launch.likely_cause()
    );
    console.explained(launch.likely_cause());
}
