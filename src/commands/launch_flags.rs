//! The flags of any command that launches a design: where, and with what trace.

use std::path::PathBuf;
use std::time::Duration;

use designs::dataflow::Dataflow;
use files::output;
use host::run::{Placement, Simulated};
use host::{Cores, Design};
use measure::Result;
use measure::device::Request;
use measure::observer::Observer;
use sim::Analysis;

use super::trace::AfterRun;
use crate::console::Console;
use crate::paths::{Declare, Paths};
use crate::values::{number, seconds};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct PlacementArgs {
    /// auto, npu, sim, or the index of an NPU
    #[arg(
        long,
        env = "NPU_MATMUL_DEVICE",
        default_value = "auto",
        hide_env_values = true
    )]
    pub(crate) device: Request,
    /// In the simulator: execute the design's programs, or model the stock kernel; auto executes where it can
    #[arg(long, value_name = "auto|execute|model", default_value = "auto")]
    pub(crate) cores: Cores,
    /// The longest that one launch may take [default: 10 on an NPU, 3600 in the simulator]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Exit 1 on a hazard, such as a push onto a full queue, which is otherwise a warning
    #[arg(long)]
    pub(crate) strict: bool,
}

impl PlacementArgs {
    pub(crate) fn placement(&self) -> Placement {
        Placement {
            device: self.device,
            timeout: self.timeout,
            simulated: Simulated {
                cores: self.cores,
                ..Simulated::default()
            },
        }
    }
}

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct TraceArgs {
    /// Capture this many bytes of trace from the first launch
    #[arg(short = 't', long = "trace-sz", aliases = ["trace_sz", "trace-size"], value_name = "BYTES", default_value_t = 0)]
    #[arg(value_parser = number::<usize>, help_heading = "Trace")]
    pub(crate) trace_bytes: usize,
    /// Where the capture is written, one hex word a line
    #[arg(
        long,
        alias = "trace_file",
        value_name = "FILE",
        default_value = "trace.txt",
        help_heading = "Trace"
    )]
    trace_file: PathBuf,
    #[command(flatten, next_help_heading = "Trace")]
    after_trace: AfterRun,
}

impl TraceArgs {
    /// Fails before the launch if what is asked for cannot be had.
    pub(crate) fn prepare(&self, dataflow: &Dataflow, console: &Console) -> Result<()> {
        self.after_trace.check(self.trace_bytes > 0)?;
        match (self.trace_bytes, dataflow.traces.is_empty()) {
            (0, _) => {}
            (_, true) => console
                .warn("-t was given, but these instructions set up no trace, so none is written"),
            (_, false) => output::check_writable(&self.trace_file)?,
        }
        Ok(())
    }

    /// Writes the capture, and explains it if that is asked for.
    pub(crate) fn report(
        &self,
        capture: &[u8],
        design: &Design,
        analysis: &Analysis,
        console: &Console,
        summary: &mut Option<trace::Summary>,
    ) -> Result<()> {
        trace::write_dump(&self.trace_file, capture)?;
        if let Some(warning) = trace::capture_warning(capture) {
            console.warn(&warning);
        }
        let workload = analysis.workload();
        (self.after_trace).report(
            capture,
            design.stream(),
            workload.as_ref(),
            console,
            summary,
        )
    }
}

impl Declare for TraceArgs {
    fn declare(&self, paths: &mut Paths) {
        paths.writes((self.trace_bytes > 0).then_some(&self.trace_file));
        self.after_trace.declare(paths);
    }
}
