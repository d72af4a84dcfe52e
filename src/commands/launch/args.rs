//! The flags of `launch`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use clap::builder::{OsStringValueParser, TypedValueParser};
use files::npy::Format;
use verify::Tolerance;

use crate::commands::launch_flags::{PlacementArgs, TraceArgs};
use crate::paths::{Declare, Paths};
use crate::values::{number, tolerance};

const EXAMPLES: &str = "\
Examples:
  npu-matmul launch -x final.xclbin -i insts.bin --in 0=a.npy --in 1=b.bin --out 2=c.bin
  npu-matmul launch -x aie.elf --in 0=x.npy --expect 1=y.npy --rel-tol 1e-5 --iters 30

`npu-matmul inspect` lists the buffers that a design reads and writes.";

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The design's xclbin, or a full ELF
    #[arg(short = 'x', long, value_name = "FILE")]
    pub(super) xclbin: PathBuf,
    /// The xclbin's instruction stream: hex text, binary or an instruction ELF
    #[arg(short = 'i', long, alias = "insts", value_name = "FILE")]
    pub(super) instr: Option<PathBuf>,
    /// The kernel whose name starts with this [default: as in a run]
    #[arg(short, long, value_name = "NAME")]
    pub(super) kernel: Option<String>,
    /// What data buffer N, counted from 0, holds before each launch: a .npy file's data, or raw bytes
    #[arg(long = "in", value_name = "N=FILE", num_args = 1.., value_parser = numbered())]
    pub(super) inputs: Vec<Numbered>,
    /// Write buffer N as raw bytes, after the first wrong launch or else the last
    #[arg(long = "out", value_name = "N=FILE", num_args = 1.., value_parser = numbered())]
    pub(super) outputs: Vec<Numbered>,
    /// Launch although an input is missing or of the wrong size
    #[arg(long)]
    pub(super) force: bool,
    /// Timed launches
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = timed)]
    pub(super) iters: u64,
    /// Launches before those, neither timed nor checked
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = number::<u64>)]
    pub(super) warmup: u64,
    /// Show the busiest simulated core's hot loops, with their disassembly and stalls
    #[arg(long)]
    pub(super) profile: bool,
    #[command(flatten)]
    pub(super) placement: PlacementArgs,

    /// What buffer N must hold after each timed launch
    #[arg(long = "expect", value_name = "N=FILE", num_args = 1.., value_parser = numbered(), help_heading = HEADING)]
    pub(super) expected: Vec<Numbered>,
    /// The type of those buffers, such as i32 or bf16 [default: that of a .npy file, or bytes]
    #[arg(long, aliases = ["dtype_out", "dtype"], value_name = "TYPE", value_parser = element, help_heading = HEADING)]
    pub(super) dtype_out: Option<Format>,
    /// Accept an element within ABS + REL * |expected| [default: it must be equal]
    #[arg(long, visible_alias = "atol", value_name = "ABS", value_parser = tolerance, help_heading = HEADING)]
    abs_tol: Option<f64>,
    /// See --abs-tol; either may be given alone
    #[arg(long, visible_alias = "rtol", value_name = "REL", value_parser = tolerance, help_heading = HEADING)]
    rel_tol: Option<f64>,

    #[command(flatten)]
    pub(super) trace: TraceArgs,
}

const HEADING: &str = "Verification";

impl Args {
    pub(super) fn tolerance(&self) -> Option<Tolerance> {
        self.abs_tol.or(self.rel_tol).map(|_| Tolerance {
            absolute: self.abs_tol.unwrap_or(0.0),
            relative: self.rel_tol.unwrap_or(0.0),
        })
    }
}

impl Declare for Args {
    fn declare(&self, paths: &mut Paths) {
        paths.reads([&self.xclbin].into_iter().chain(&self.instr));
        paths.reads_arrays(self.inputs.iter().chain(&self.expected).map(|it| &it.path));
        paths.writes(self.outputs.iter().map(|it| &it.path));
        self.trace.declare(paths);
    }
}

/// A file for a data buffer.
#[derive(Clone)]
pub(super) struct Numbered {
    pub(super) buffer: usize,
    pub(super) path: PathBuf,
}

fn numbered() -> impl TypedValueParser<Value = Numbered> {
    let split = |text: OsString| {
        let mut parts = text.as_bytes().splitn(2, |&byte| byte == b'=');
        Some(Numbered {
            buffer: str::from_utf8(parts.next()?).ok()?.parse().ok()?,
            path: OsStr::from_bytes(parts.next().filter(|it| !it.is_empty())?).into(),
        })
    };
    OsStringValueParser::new().try_map(move |text| {
        split(text).ok_or("expected a buffer's number and a file, as in 0=a.npy")
    })
}

fn element(text: &str) -> Result<Format, &'static str> {
    Format::named(text).ok_or("expected i8 to i64, u8 to u64, f16, bf16, f32 or f64")
}

/// With no timed launch there would be nothing to write or to compare.
fn timed(text: &str) -> Result<u64, String> {
    match number(text).map_err(|error| error.to_string())? {
        0 => Err("expected 1 or more".into()),
        count => Ok(count),
    }
}
