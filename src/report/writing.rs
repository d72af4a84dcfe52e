//! Writes the reports so that none is ever greener than the run.

use std::io;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use files::output;
use measure::record::{Empty, Record, Workload};
use measure::{Error, Result};
use serde::Serialize;

use super::args::ReportArgs;
use super::junit;
use crate::invocation;

#[derive(Clone, Copy)]
enum Format {
    Json,
    Junit,
}

/// A record as it is written.
#[derive(Serialize)]
#[serde(bound = "")]
pub(super) struct Labelled<'a, W: Workload> {
    #[serde(flatten)]
    record: &'a Record<W>,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<&'a str>,
}

impl ReportArgs {
    pub(super) fn labelled<'a, W: Workload>(&'a self, record: &'a Record<W>) -> Labelled<'a, W> {
        let label = self.label.as_deref();
        Labelled { record, label }
    }

    /// Stdout comes last, as what is printed there cannot be taken back.
    fn each(&self) -> Vec<(&Path, Format)> {
        let named = [(&self.json, Format::Json), (&self.junit, Format::Junit)].into_iter();
        let mut each: Vec<_> = named
            .filter_map(|(path, format)| Some((path.as_deref()?, format)))
            .collect();
        each.sort_by_key(|(path, _)| is_stdout(path));
        each
    }

    /// Replaces an earlier run's reports with ones of an error, which stay if this process is
    /// killed or crashes.
    pub(super) fn mark_unfinished(&self, workload: &str) -> Result<()> {
        let mut record: Record<Empty> = invocation::new_record(workload);
        record.abandon(Error::machine(
            "the run has not ended: it is still under way, or it was killed or crashed",
        ));
        let record = self.labelled(&record);
        let mut files = self.each().into_iter().filter(|(path, _)| is_file(path));
        files.try_for_each(|(path, format)| format.supersede(path, &record, Duration::ZERO))
    }

    /// Writes each report. `failed` hears of one that cannot be written, and may change the
    /// record, so the files that were written before are then written again.
    pub(super) fn write<W: Workload>(
        &self,
        record: &mut Record<W>,
        elapsed: Duration,
        mut failed: impl FnMut(Error, &mut Record<W>),
    ) {
        let mut written: Vec<(&Path, Format)> = Vec::new();
        for (path, format) in self.each() {
            match format.write(path, &self.labelled(record), elapsed) {
                Ok(()) => written.extend(is_file(path).then_some((path, format))),
                Err(error) => {
                    failed(error, record);
                    for (path, format) in written.drain(..) {
                        // If even this fails, there is nothing left to try.
                        let _ = format.supersede(path, &self.labelled(record), elapsed);
                    }
                }
            }
        }
    }
}

impl Format {
    /// Writes the report, or with no room for it removes the one that is there.
    fn supersede(
        self,
        path: &Path,
        record: &Labelled<impl Workload>,
        elapsed: Duration,
    ) -> Result<()> {
        self.write(path, record, elapsed)
            .or_else(|_| output::remove(path))
    }

    fn write(self, path: &Path, record: &Labelled<impl Workload>, elapsed: Duration) -> Result<()> {
        let render = |out: &mut dyn Write| match self {
            Self::Junit => junit::write(record.record, record.label, elapsed, out),
            Self::Json => {
                serde_json::to_writer_pretty(&mut *out, record)?;
                writeln!(out)
            }
        };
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
}

pub(super) fn is_stdout(path: &Path) -> bool {
    path == Path::new("-")
}

fn is_file(path: &Path) -> bool {
    !is_stdout(path) && output::is_replaceable(path)
}
