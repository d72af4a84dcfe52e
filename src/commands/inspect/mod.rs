//! The `inspect` command: what a design's files say, without running it.

mod json;
mod text;

use std::path::PathBuf;

use designs::{Kernel, Stream, Xclbin};
use measure::observer::Observer;
use measure::record::Record;
use measure::{Error, Result};
use sim::{Analysis, Declared};

use crate::console::Console;

const EXAMPLES: &str = "\
Examples:
  npu-matmul inspect -x build/final.xclbin -i build/insts.txt
  npu-matmul inspect -x build/final.xclbin
  npu-matmul inspect -x build/final.xclbin -i build/insts.txt --json - | jq .problem";

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The design's xclbin
    #[arg(short, long, value_name = "FILE")]
    xclbin: PathBuf,
    /// Its instruction stream, without which M, K and N are unknown
    #[arg(short, long = "instr", value_name = "FILE")]
    instructions: Option<PathBuf>,
    /// The first kernel whose name starts with this [default: the first that takes instructions]
    #[arg(short, long, value_name = "NAME")]
    kernel: Option<String>,
}

/// A design and all that is known about it.
struct Inspection<'a> {
    args: &'a Args,
    xclbin: &'a Xclbin,
    kernel: &'a Kernel,
    stream: Option<&'a Stream>,
    analysis: Analysis,
}

pub(crate) fn run(args: &Args, console: &Console, record: &mut Record) -> Result<()> {
    let xclbin = Xclbin::open(&args.xclbin).map_err(Error::input)?;
    let stream = args.instructions.as_deref().map(Stream::open);
    let stream = stream.transpose().map_err(Error::input)?;
    let kernel = xclbin.kernel(args.kernel.as_deref());
    let kernel = kernel.map_err(|error| Error::in_file(&args.xclbin, error))?;
    let inspection = Inspection {
        args,
        xclbin: &xclbin,
        kernel,
        stream: stream.as_ref(),
        analysis: Analysis::of(&xclbin, kernel, stream.as_ref(), &Declared::default()),
    };
    json::describe(&inspection, record);
    text::print(&inspection, console);
    for warning in &inspection.analysis.warnings {
        console.warn(warning);
    }
    Ok(())
}
