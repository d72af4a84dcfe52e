//! Asks how a product is to be judged, and prints the judgement.

mod args;
mod preview;

use measure::observer::Observer;
use measure::record::{Record, Workload};
use verify::matrix::Matrix;
use verify::{Diagnosis, Judgement};

pub(crate) use args::VerifyArgs;
pub(crate) use preview::preview;

use crate::console::{Console, say};
use crate::invocation;

/// Says what was compared and how, and how accurate a rounded C is. Warnings go to stderr.
pub(crate) fn print_judgement(console: &Console, judgement: &Judgement) {
    say!(console, "{judgement}");
    let warnings = &judgement.findings.warnings;
    warnings.iter().for_each(|warning| console.warn(warning));
}

/// Prints what the C++ host prints for a wrong result, up to its previews.
pub(crate) fn print_mismatches(console: &Console, judgement: &Judgement, c: &Matrix) {
    let Some(reference) = judgement.reference() else {
        return;
    };
    for mismatch in &judgement.findings.mismatches {
        say!(console, "{mismatch}");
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
