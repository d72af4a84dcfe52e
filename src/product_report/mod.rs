//! Asks how a product is to be judged, and prints the judgement.

mod args;
mod preview;

use measure::observer::Observer;
use measure::record::{Record, Workload};
use verify::matrix::Matrix;
use verify::{Accuracy, Comparison, Diagnosis, Judgement, Mismatch, Mode};

pub(crate) use args::VerifyArgs;
pub(crate) use preview::preview;

use crate::console::{Console, say};
use crate::invocation;

/// Says what was compared and how, and how accurate a rounded C is. Warnings go to stderr.
pub(crate) fn print_judgement(console: &Console, judgement: &Judgement) {
    let (mode, checked) = (judgement.mode, judgement.findings.checked);
    let extent = match (mode, judgement.findings.comparison) {
        (Mode::Stochastic, Comparison::Exact) => {
            format!("all {checked} elements by Freivalds' check")
        }
        _ if judgement.findings.coverage < 1.0 => {
            format!(
                "{checked} samples from every tile, {} of C",
                percent(judgement.findings.coverage)
            )
        }
        _ => format!("all {checked} elements"),
    };
    let against = match judgement.findings.comparison {
        Comparison::Exact => "compared exactly",
        Comparison::Bounded => "held to a bound derived from the design's arithmetic",
        Comparison::Tolerance => "held to the given tolerances",
    };
    say!(console, "Verification ({mode}): {extent}, {against}.");
    if let Some(accuracy) = &judgement.findings.accuracy {
        print_accuracy(console, accuracy);
    }
    judgement
        .findings
        .warnings
        .iter()
        .for_each(|warning| console.warn(warning));
}

fn print_accuracy(console: &Console, accuracy: &Accuracy) {
    let signed = |text: String| {
        if text.starts_with('-') {
            text
        } else {
            format!("+{text}")
        }
    };
    say!(
        console,
        "Relative error {}; bias {} ({} of the mean magnitude); scale {}.",
        percent(accuracy.relative_error),
        signed(three_digits(accuracy.bias)),
        signed(percent(accuracy.relative_bias)),
        signed(percent(accuracy.scale_error)),
    );
    match (&accuracy.arithmetic, accuracy.rounding) {
        (Some(arithmetic), _) => say!(console, "The errors fit {arithmetic}."),
        (None, Some(rounding)) => say!(
            console,
            "No model reproduces C; its errors are most like {rounding} rounding."
        ),
        (None, None) => {}
    }
}

/// Prints what the C++ host prints for a wrong result, up to its previews.
pub(crate) fn print_mismatches(console: &Console, judgement: &Judgement, c: &Matrix) {
    let Some(reference) = judgement.reference() else {
        return;
    };
    for mismatch in &judgement.findings.mismatches {
        say!(console, "{}", mismatch_line(mismatch));
    }
    let further = judgement.errors - judgement.findings.mismatches.len() as u64;
    if further > 0 {
        say!(console, "...and {further} further errors.");
    }
    say!(
        console,
        "Maximum relative error: {:3.0}%",
        100.0 * judgement.findings.max_relative_error
    );
    say!(
        console,
        "\nReference:\n{}\n\nOutput:\n{}",
        preview(reference),
        preview(c)
    );
}

/// Two decimals, as the C++ host has, unless it takes more to tell the values apart.
fn mismatch_line(
    &Mismatch {
        row,
        col,
        actual,
        expected,
    }: &Mismatch,
) -> String {
    let differ = |&places: &usize| {
        let shown = |value: f64| format!("{value:.places$}").parse::<f64>();
        shown(actual) != shown(expected)
    };
    let values = match (2..=9).find(differ) {
        Some(places) => format!("{actual:.places$} =!= {expected:.places$}"),
        None => format!("{actual:e} =!= {expected:e}"),
    };
    format!("[{row:5}, {col:5}] {values}")
}

pub(crate) fn print_diagnosis(console: &Console, diagnosis: &Diagnosis) {
    say!(console, "\n{diagnosis}");
}

/// Prints and records the command that repeats a failure.
pub(crate) fn print_reproduction(
    console: &Console,
    arguments: &[String],
    record: &mut Record<impl Workload>,
) {
    let command = invocation::command_line(arguments);
    say!(console, "\nTo reproduce: {command}");
    record.reproduce = Some(command);
}

/// The C++ host's last lines.
pub(crate) fn print_failed(console: &Console, errors: u64) {
    say!(console, "\nError count: {errors}\n\n\nFailed.\n");
}

fn percent(share: f64) -> String {
    format!("{}%", three_digits(100.0 * share))
}

fn three_digits(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size if (1e-3..1e6).contains(&size) => {
            let places = (2.0 - size.log10().floor()).max(0.0) as usize;
            format!("{value:.places$}")
        }
        _ => format!("{value:.2e}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mismatch_never_prints_equal_values() {
        let line = |actual, expected| {
            mismatch_line(&Mismatch {
                row: 3,
                col: 120,
                actual,
                expected,
            })
        };
        assert_eq!(line(2040.0, 1872.0), "[    3,   120] 2040.00 =!= 1872.00");
        assert_eq!(line(1.0001, 1.0), "[    3,   120] 1.0001 =!= 1.0000");
        assert_eq!(line(-1e-40, 0.0), "[    3,   120] -1e-40 =!= 0e0");
        assert_eq!(line(f64::NAN, 1.0), "[    3,   120] NaN =!= 1.00");
    }
}
