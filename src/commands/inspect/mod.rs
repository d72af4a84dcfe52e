//! The `inspect` command: what a design's files say, without running it.

mod programs;
mod record;
mod text;
mod transfers;

use std::path::PathBuf;

use designs::transfers::flaw;
use host::run::decode;
use measure::Result;
use measure::observer::Observer;
use measure::record::Record;
use sim::{Analysis, Declared};

use self::record::Inspection;
use crate::console::Console;
use crate::paths::{Declare, Paths};

const EXAMPLES: &str = "\
Examples:
  npu-matmul inspect -x build/final.xclbin -i build/insts.txt
  npu-matmul inspect -x build/final.xclbin --disassemble
  npu-matmul inspect -x build/final.xclbin -i build/insts.txt --json - | jq .problem";

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The design's xclbin, or a full ELF
    #[arg(short, long, value_name = "FILE")]
    xclbin: PathBuf,
    /// The xclbin's instruction stream or ELF, without which M, K and N are unknown
    #[arg(short, long = "instr", value_name = "FILE")]
    instructions: Option<PathBuf>,
    /// The kernel whose name starts with this [default: the first that takes instructions; in a full ELF, main]
    #[arg(short, long, value_name = "NAME")]
    kernel: Option<String>,
    /// Also list the cores' programs
    #[arg(long)]
    disassemble: bool,
    /// List the stream's transfers as dma_memcpy_nd would state them
    #[arg(long)]
    transfers: bool,
}

impl Declare for Args {
    fn declare(&self, paths: &mut Paths) {
        paths.reads(self.instructions.iter().chain([&self.xclbin]));
    }
}

pub(crate) fn run(args: &Args, console: &Console, record: &mut Record<Inspection>) -> Result<()> {
    let design = decode(
        Some(&args.xclbin),
        args.instructions.as_deref(),
        args.kernel.as_deref(),
    )?;
    let analysis = Analysis::of(&design, &Declared::default());
    record::describe(&analysis, record);
    text::print(&analysis, console);
    if let Some(keys) = record.details.keys.as_mut().filter(|_| args.disassemble) {
        programs::print(keys.programs.insert(programs::describe(&design)), console);
    }
    if let Some(keys) = record.details.keys.as_mut().filter(|_| args.transfers) {
        keys.transfers = Some(transfers::list(&analysis, console));
    }
    let product = analysis.product.as_ref().ok();
    let damage = programs::damage(&design);
    let flaw = product.and_then(|it| flaw(&design.dataflow, &it.problem, it.arguments));
    for warning in analysis.warnings.iter().chain(&flaw).chain(&damage) {
        console.warn(warning);
    }
    console.hazards(&designs::hazards::of(&design))
}
