//! What the `trace` command and a traced run share: the flags that shape the view of a capture,
//! and the path from a capture to text, record and files.

use std::ops::Range;
use std::path::Path;

use files::output;
use measure::observer::Observer;
use measure::{Error, Result};
use trace::{Capture, Context, SlotNames, Summary, Trace};

use super::{plot, text};
use crate::console::{Console, say};

#[derive(clap::Args, Clone)]
#[group(skip)]
pub(super) struct ViewArgs {
    /// Start every unit at cycle 0, as mlir-aie's script does, instead of on one clock
    #[arg(long)]
    no_align: bool,
    /// Name the slots of all units of a kind (core, mem, shim, memtile), or of one: up to eight
    /// event names, event numbers or labels, or mlir-aie's sets `default` and `matmul`. Repeatable
    #[arg(long, value_name = "[KIND[@COLUMN,ROW]=]NAME,...")]
    slots: Vec<SlotNames>,
    /// Export and draw these cycles only; either end may be left out
    #[arg(long, value_name = "FIRST:END", value_parser = parse_cycles)]
    cycles: Option<Range<u64>>,
}

fn parse_cycles(text: &str) -> Result<Range<u64>, String> {
    let bound = |text: &str, open| {
        if text.is_empty() {
            Some(open)
        } else {
            text.parse().ok()
        }
    };
    let range = text.split_once(':');
    let range = range.and_then(|(first, end)| Some(bound(first, 0)?..bound(end, u64::MAX)?));
    range
        .filter(|range| !range.is_empty())
        .ok_or_else(|| "expected two rising cycle numbers such as 10000:20000".into())
}

/// The files that are asked for.
#[derive(Clone, Copy)]
pub(super) struct Outputs<'a> {
    pub(super) perfetto: Option<&'a Path>,
    pub(super) plot: Option<&'a Path>,
}

impl Outputs<'_> {
    /// Fails if a file cannot be written.
    pub(super) fn check(self) -> Result<()> {
        for path in [self.perfetto, self.plot].into_iter().flatten() {
            if path == Path::new("-") {
                let error = Error::input("the summary takes stdout, so `-` cannot name an output");
                return Err(error.with_remedy("name a file or a pipe"));
            }
            output::check_writable(path)?;
        }
        Ok(())
    }
}

impl ViewArgs {
    pub(super) fn is_set(&self) -> bool {
        self.no_align || !self.slots.is_empty() || self.cycles.is_some()
    }

    /// Summarises `capture` and writes `outputs`. `title` heads the plot. `summary` is
    /// filled first, so that the record keeps it when a file cannot be written.
    pub(super) fn explain(
        &self,
        capture: &Capture,
        title: &str,
        context: Context,
        outputs: Outputs,
        console: &Console,
        summary: &mut Option<Summary>,
    ) -> Result<()> {
        let context = Context {
            names: self.slots.clone(),
            unaligned: self.no_align,
            ..context
        };
        let trace = Trace::analyse(capture, &context, console)?;
        *summary = Some(trace.summary.clone());
        text::print(&trace.summary, console);
        let last = trace.summary.cycles;
        if let Some(cycles) = self.cycles.as_ref().filter(|cycles| cycles.start > last) {
            let first = cycles.start;
            console.warn(&format!(
                "--cycles starts at {first}, after the last cycle, {last}"
            ));
        }
        if let Some(path) = outputs.plot {
            let picture = plot::draw(&trace, title, self.cycles.clone())?;
            output::write(path, |out| out.write_all(picture.as_bytes()))?;
            say!(console, "Wrote {}", path.display());
        }
        if let Some(path) = outputs.perfetto {
            let records = trace.write_perfetto(path, self.cycles.clone())?;
            say!(console, "Wrote {} ({records} events)", path.display());
        }
        Ok(())
    }
}
