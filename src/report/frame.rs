//! The frame around every command: check the output paths, run, compare with a baseline, write
//! the reports whatever happened, and choose the exit code.

use std::io;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::{Duration, Instant};

use files::output;
use measure::observer::Hazardous;
use measure::record::{Empty, Record, Verdict, Workload};
use measure::{Error, Result};

use super::args::{GateArgs, ReportArgs};
use super::{junit, timing};
use crate::baseline::Baseline;
use crate::console::{Console, say};
use crate::exit::Exit;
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
    pub(crate) fn execute<Args, W: Workload>(
        &self,
        workload: &str,
        args: &Args,
        command: impl FnOnce(&Args, &Console, &mut Record<W>) -> Result<()>,
    ) -> Exit {
        let started = Instant::now();
        let console = Console::new(self.reports.paths().any(is_stdout));
        if self.silent {
            console.silence();
        }
        let mut record = invocation::new_record(workload);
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
        self.conclude(&record, &console, started.elapsed())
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
        let open = |path| Baseline::open(path, &record.workload);
        let baseline = self.gate.baseline.as_deref().map(open).transpose()?;

        command(args, console, record)?;

        if matches!(record.verdict, Verdict::Pass | Verdict::Unverified) {
            timing::flag_unsteady(record, console);
            if let Some(baseline) = baseline {
                record.baseline = baseline.compare(record, self.gate.threshold / 100.0, console)?;
                timing::print_comparisons(&record.baseline, console);
            }
        }
        console.check_written()
    }

    fn conclude(
        &self,
        record: &Record<impl Workload>,
        console: &Console,
        elapsed: Duration,
    ) -> Exit {
        let mut exit = Exit::of(record);
        if console.is_silent() {
            return exit;
        }
        let json = self.reports.json.iter().map(|path| {
            write_report(path, |out| {
                serde_json::to_writer_pretty(&mut *out, record)?;
                writeln!(out)
            })
        });
        let junit = self
            .reports
            .junit
            .iter()
            .map(|path| write_report(path, |out| junit::write(record, elapsed, out)));
        for error in json.chain(junit).filter_map(Result::err) {
            if record
                .error
                .as_ref()
                .is_none_or(|known| known.to_string() != error.to_string())
            {
                console.error(&error);
            }
            if exit == Exit::Passed {
                exit = error.kind().into();
            }
        }
        exit
    }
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
    let frame = Frame {
        reports: ReportArgs::scan(&arguments),
        ..Frame::default()
    };
    frame.conclude(&record, &Console::new(true), Duration::ZERO)
}

fn is_stdout(path: &Path) -> bool {
    path == Path::new("-")
}

fn write_report(path: &Path, render: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    if !is_stdout(path) {
        return output::write(path, render);
    }
    let mut out = io::BufWriter::new(io::stdout().lock());
    match render(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::machine(format!("cannot print the report: {error}")))
        }
        _ => Ok(()),
    }
}
