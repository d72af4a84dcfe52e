//! The `trace` command, and the same explanation straight after a traced run.

mod plot;
mod svg;
mod text;
mod view;

use std::collections::BTreeMap;
use std::path::PathBuf;

use designs::Tile;

use designs::trace::TraceConfig;
use designs::{Dtype, Shape, Stream, Target};
use host::run::decode;
use measure::observer::Observer;
use measure::record::{self, Empty, Record};
use measure::{Error, Result};
use serde::Serialize;
use sim::timing::Workload;
use sim::{Analysis, Declared};
use trace::{Capture, Context, KernelCall, Summary};

use self::view::{Outputs, ViewArgs};
use crate::console::Console;
use crate::paths::{Declare, Paths};

const EXAMPLES: &str = "\
Examples:
  npu-matmul trace trace.txt -x final.xclbin -i insts.txt --plot trace.svg
  npu-matmul trace trace.txt -i insts.txt --output perfetto.json
  npu-matmul trace trace.bin --slots default --slots mem=DMA_S2MM_0_START_TASK,21
  npu-matmul trace trace.txt --slots matmul --tile 64,64,32 --dtype-in i16 --target npu1";

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The capture: hexadecimal words, one a line, or the raw buffer
    dump: PathBuf,
    /// The design's instruction file, which names the slots and ports
    #[arg(short = 'i', long = "instr", alias = "insts", value_name = "INSTS")]
    insts: Option<PathBuf>,
    /// The design's xclbin or full ELF, which gives the tile, the type and the device for MACs a cycle
    #[arg(short = 'x', long)]
    xclbin: Option<PathBuf>,
    /// The kernel whose name starts with this [default: as in a run]
    #[arg(short, long, value_name = "NAME")]
    kernel: Option<String>,
    /// Write the events as JSON for ui.perfetto.dev, which shows a cycle as a microsecond
    #[arg(short, long, value_name = "PERFETTO.json")]
    output: Option<PathBuf>,
    /// Draw the timeline
    #[arg(long, value_name = "F.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    view: ViewArgs,
    /// What one kernel call multiplies [default: from -x]
    #[arg(long, value_name = "m,k,n")]
    tile: Option<Shape>,
    /// The type of A and B, for the peak rate [default: from -x]
    #[arg(long, alias = "dtype_in", value_name = "T")]
    dtype_in: Option<Dtype>,
    /// Whether bf16 is multiplied as block floats, for the peak rate [default: from -x]
    #[arg(long, value_name = "BOOL", value_parser = clap::builder::BoolishValueParser::new())]
    bfp16: Option<bool>,
    /// The device, for the peak rate [default: from -x, or from -i]
    #[arg(long, value_name = "npu1|npu2")]
    target: Option<Target>,
}

impl Declare for Args {
    fn declare(&self, paths: &mut Paths) {
        paths.reads(self.xclbin.iter().chain(&self.insts).chain([&self.dump]));
        paths.reports(self.output.iter().chain(&self.plot));
    }
}

/// What the `trace` command adds to the record.
#[derive(Default, Serialize)]
pub(crate) struct Decoding {
    #[serde(skip_serializing_if = "Option::is_none")]
    trace_summary: Option<Summary>,
}

impl record::Workload for Decoding {
    type Problem = Empty;
    type Device = Empty;
    type Checks = Empty;
    type Rating = Empty;
}

pub(crate) fn run(args: &Args, console: &Console, record: &mut Record<Decoding>) -> Result<()> {
    let outputs = Outputs {
        perfetto: args.output.as_deref(),
        plot: args.plot.as_deref(),
    };
    outputs.check()?;
    let context = args.context(console)?;
    let bytes = Capture::map(&args.dump)?;
    let capture = Capture::of_file(&args.dump, &bytes)?;
    let title = args.dump.file_name().unwrap_or_default().to_string_lossy();
    let summary = &mut record.details.trace_summary;
    (args.view).explain(&capture, &title, context, outputs, console, summary)
}

impl Args {
    fn context(&self, console: &Console) -> Result<Context> {
        let design = decode(
            self.xclbin.as_deref(),
            self.insts.as_deref(),
            self.kernel.as_deref(),
        )?;
        let stream = design.stream.as_ref();
        let config = stream.map(TraceConfig::from_stream);
        if let (Some(file), Some([])) = (&design.stream_file, config.as_ref().map(|c| &c.units[..]))
        {
            console.warn(&format!(
                "{} sets up no trace unit: is it from a build without tracing?",
                file.path
            ));
        }
        let declared = Declared {
            dtype_in: self.dtype_in,
            bfp16: self.bfp16,
            ..Declared::default()
        };
        let analysis = Analysis::of(&design, &declared);
        let inferred = analysis.kernel;
        let tile = self.tile.or(inferred.map(|kernel| kernel.tile));
        if tile.is_none() && (self.xclbin.is_some() || self.dtype_in.is_some()) {
            console.notice("no tile is known, so there are no MACs a cycle; give it with --tile");
        }
        let built_for = match design.declared_buffers() {
            Some(_) => Some(design.dataflow.generation.target),
            None => stream.and_then(Stream::announced_target),
        };
        Ok(Context {
            config: config.unwrap_or_default(),
            target: self.target.or(built_for),
            kernel: tile.map(|tile| KernelCall {
                tile,
                dtype_in: self.dtype_in.or(inferred.map(|kernel| kernel.dtype_in)),
                bfp16: (self.bfp16).unwrap_or(inferred.is_some_and(|kernel| kernel.bfp16)),
            }),
            operand_channels: operand_channels(analysis.workload().as_ref()),
            ..Context::default()
        })
    }
}

fn operand_channels(workload: Option<&Workload>) -> BTreeMap<Tile, [u8; 3]> {
    let cores = workload.into_iter().flat_map(|workload| &workload.cores);
    cores
        .map(|core| (Tile::new(core.column, core.row), core.channels))
        .collect()
}

/// The run command's flags for explaining its capture.
#[derive(clap::Args, Clone)]
#[group(skip)]
pub(crate) struct AfterRun {
    /// Decode the capture and say what bounds the design
    #[arg(long)]
    trace_summary: bool,
    /// Also write the events as JSON for ui.perfetto.dev
    #[arg(long, value_name = "PERFETTO.json")]
    trace_output: Option<PathBuf>,
    /// Also draw the timeline
    #[arg(long, value_name = "F.svg")]
    trace_plot: Option<PathBuf>,
    #[command(flatten)]
    view: ViewArgs,
}

impl Declare for AfterRun {
    fn declare(&self, paths: &mut Paths) {
        paths.reports(self.trace_output.iter().chain(&self.trace_plot));
    }
}

impl AfterRun {
    fn outputs(&self) -> Outputs<'_> {
        Outputs {
            perfetto: self.trace_output.as_deref(),
            plot: self.trace_plot.as_deref(),
        }
    }

    fn is_asked(&self) -> bool {
        let has_output = self.trace_output.is_some() || self.trace_plot.is_some();
        self.trace_summary || has_output || self.view.is_set()
    }

    /// Fails before the run if what is asked for cannot be had. `traced` says that `-t` is given.
    pub(crate) fn check(&self, traced: bool) -> Result<()> {
        if self.is_asked() && !traced {
            let error = Error::input("without -t there is no capture to decode");
            return Err(error.with_remedy("add -t BYTES, the size that the design was built with"));
        }
        self.outputs().check()
    }

    /// Explains `buffer` if that is asked for. An empty one is left to the run's own warning.
    pub(crate) fn report(
        &self,
        buffer: &[u8],
        stream: &Stream,
        workload: Option<&Workload>,
        console: &Console,
        summary: &mut Option<Summary>,
    ) -> Result<()> {
        if !self.is_asked() || buffer.iter().all(|&byte| byte == 0) {
            return Ok(());
        }
        let context = Context {
            config: TraceConfig::from_stream(stream),
            target: workload.map(|workload| workload.target),
            kernel: workload.map(|workload| KernelCall {
                tile: workload.tile,
                dtype_in: Some(workload.dtype_in),
                bfp16: workload.bfp16,
            }),
            operand_channels: operand_channels(workload),
            one_launch: true,
            ..Context::default()
        };
        let capture = Capture::of_buffer(buffer);
        let title = "The launch";
        (self.view).explain(&capture, title, context, self.outputs(), console, summary)
    }
}
