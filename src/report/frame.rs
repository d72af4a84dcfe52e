//! The frame around every command: check the output paths, run, compare with a baseline, write
//! the reports whatever happened, and choose the exit code.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use files::output;
use measure::observer::Hazardous;
use measure::record::{Empty, Record, Verdict, Workload};
use measure::{Error, Result};
use serde::Serialize;

use super::args::{GateArgs, ReportArgs};
use super::timing;
use super::writing::is_stdout;
use crate::baseline::Baseline;
use crate::console::{Console, say};
use crate::exit::Exit;
use crate::paths::{Declare, Paths};
use crate::{advice, invocation};

/// A command fills the record and prints its text. A wrong result is a verdict, not an `Err`.
pub(crate) type Command<Args, W> = fn(&Args, &Console, &mut Record<W>) -> Result<()>;

#[derive(Default)]
pub(crate) struct Frame {
    pub(super) reports: ReportArgs,
    pub(super) gate: GateArgs,
    /// Another process prints and writes the reports, and this one need not have its files.
    pub(crate) silent: bool,
}

impl Frame {
    /// The baseline's path and the slowdown that it allows, for a command that gates itself.
    pub(crate) fn take_gate(&mut self) -> Option<(PathBuf, f64)> {
        Some((self.gate.baseline.take()?, self.gate.threshold / 100.0))
    }

    pub(crate) fn execute<Args: Declare, W: Workload>(
        &self,
        workload: &str,
        args: &Args,
        command: impl FnOnce(&Args, &Console, &mut Record<W>) -> Result<()>,
    ) -> Exit {
        let console = Console::new(self.reports.paths().any(is_stdout));
        if self.silent {
            console.silence();
        }
        self.execute_on(console, workload, args, command).0
    }

    pub(crate) fn execute_on<Args: Declare, W: Workload>(
        &self,
        console: Console,
        workload: &str,
        args: &Args,
        command: impl FnOnce(&Args, &Console, &mut Record<W>) -> Result<()>,
    ) -> (Exit, Record<W>) {
        let started = Instant::now();
        let mut record = invocation::new_record(workload);
        let mut paths = Paths::default();
        args.declare(&mut paths);
        paths.reads(&self.gate.baseline);
        paths.reports(self.reports.json.iter().chain(&self.reports.junit));
        if let Err(clash) = paths.check() {
            console.error(&clash);
            record.abandon(clash);
            let harmless = self.reports.only(|path| paths.check_output(path).is_ok());
            let exit = conclude(&harmless, &mut record, &console, started.elapsed());
            return (exit, record);
        }
        let work = AssertUnwindSafe(|| self.attempt(args, command, &console, &mut record));
        let outcome = catch_unwind(work).unwrap_or_else(|_| {
            Err(Error::machine(
                "npu-matmul met a bug of its own; please report it",
            ))
        });
        if let Err(error) = outcome.map_err(advice::add) {
            if Hazardous::caused(&error) {
                say!(
                    console,
                    "The design has a hazard, and --strict is given.\n\nFailed.\n"
                );
            }
            // What goes wrong afterwards, such as a full disk, must not hide a failed run.
            match record.verdict {
                Verdict::Fail | Verdict::Error => console.error(&error),
                Verdict::Pass | Verdict::Unverified => record.abandon(error),
            }
        }
        if let Some(error) = &record.error {
            console.error(error);
        }
        record.warnings.extend(console.take_warnings());
        let exit = conclude(&self.reports, &mut record, &console, started.elapsed());
        (exit, record)
    }

    /// `record` as `--json` writes it.
    pub(crate) fn labelled<'a>(&'a self, record: &'a Record<impl Workload>) -> impl Serialize {
        self.reports.labelled(record)
    }

    fn attempt<Args, W: Workload>(
        &self,
        args: &Args,
        command: impl FnOnce(&Args, &Console, &mut Record<W>) -> Result<()>,
        console: &Console,
        record: &mut Record<W>,
    ) -> Result<()> {
        if console.is_silent() {
            return command(args, console, record);
        }
        self.reports
            .paths()
            .filter(|path| !is_stdout(path))
            .try_for_each(output::check_writable)?;
        self.reports.mark_unfinished(&record.workload)?;
        if let Some(path) = &self.gate.baseline {
            let baseline = Baseline::open(path, &record.workload)?;
            console.baseline.get_or_init(|| baseline);
        }

        command(args, console, record)?;

        if matches!(record.verdict, Verdict::Pass | Verdict::Unverified) {
            timing::flag_unsteady(record, console);
            if let Some(baseline) = console.baseline.get() {
                record.baseline = baseline.compare(record, self.gate.threshold / 100.0, console)?;
                timing::print_comparisons(&record.baseline, console);
            }
        }
        console.check_written()
    }
}

/// Writes the reports, and says how the process is to end.
fn conclude(
    reports: &ReportArgs,
    record: &mut Record<impl Workload>,
    console: &Console,
    elapsed: Duration,
) -> Exit {
    if console.is_silent() {
        return Exit::of(record);
    }
    // A report that cannot be written fails a run that had passed, and the other must say so.
    let known = record.error.as_ref().map(ToString::to_string);
    reports.write(record, elapsed, |error, record| {
        if known != Some(error.to_string()) {
            console.error(&error);
        }
        if Exit::of(record) == Exit::Passed {
            record.abandon(error);
        }
    });
    Exit::of(record)
}

/// Ends a process whose arguments did not parse, or that asked for help. Reports that were named
/// are still written, so that a pipeline cannot pick up those of an earlier run.
pub(crate) fn refuse_arguments(command: &clap::Command, error: &clap::Error) -> Exit {
    let _ = error.print();
    if !error.use_stderr() {
        return Exit::Passed;
    }
    let arguments = invocation::arguments();
    let subcommand = arguments
        .first()
        .and_then(|word| command.find_subcommand(word));
    let mut record: Record<Empty> =
        invocation::new_record(subcommand.map_or("matmul", clap::Command::get_name));
    let message = error.to_string();
    let cause = message.split("\n\n").next().unwrap_or_default();
    record.abandon(Error::input(cause.trim_start_matches("error: ")));
    let reports = ReportArgs::scan(&arguments);
    conclude(&reports, &mut record, &Console::new(true), Duration::ZERO)
}
