//! The `generate` command: writes a design for the simulator.

use std::path::{Path, PathBuf};

use clap::ArgAction;
use clap::builder::BoolishValueParser;
use designs::generate::{Generated, Recipe, TraceRequest};
use designs::{Encoding, Problem, Shape, Xclbin};
use files::output;
use measure::record::{Empty, Record};
use measure::{Error, Result};

use super::design_flags::{ArrayArgs, TypeArgs};
use crate::console::{Console, say};
use crate::paths::{Declare, Paths};
use crate::values::dimension;

const FILES: [&str; 2] = ["final.xclbin", "insts.txt"];

const EXAMPLES: &str = "\
Examples:
  npu-matmul generate --out build
  npu-matmul generate --out build -M 1024 -K 2048 -N 1024 --target npu2 --array-columns 8 --dtype-in bf16
  npu-matmul generate --out build --family single-core --tile 32,32,32 -t 65536";

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The folder for final.xclbin and insts.txt
    #[arg(short, long, value_name = "DIR")]
    out: PathBuf,
    /// Rows of A and C
    #[arg(short = 'M', long = "rows", alias = "M", default_value_t = 512, value_parser = dimension)]
    m: usize,
    /// Columns of A and rows of B
    #[arg(short = 'K', long = "inner", alias = "K", default_value_t = 512, value_parser = dimension)]
    k: usize,
    /// Columns of B and C
    #[arg(short = 'N', long = "columns", alias = "N", default_value_t = 512, value_parser = dimension)]
    n: usize,
    /// What a core multiplies at a time [default: 64,64,32]
    #[arg(long, value_name = "m,k,n")]
    tile: Option<Shape>,
    #[command(flatten)]
    array: ArrayArgs,
    /// Columns of a whole-array design: 1, 2, 4, or on npu2 8 [default: 4]
    #[arg(long, value_name = "N", aliases = ["n-aie-cols", "n_aie_cols"])]
    array_columns: Option<u8>,
    #[command(flatten)]
    types: TypeArgs,
    /// Whether bf16 is multiplied as block floats (npu2 only)
    #[arg(long, value_name = "BOOL", default_value = "false")]
    #[arg(action = ArgAction::Set, value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    bfp16: bool,
    /// Trace the first core into a buffer of this size; 0 for no trace
    #[arg(short = 't', long, value_name = "BYTES", aliases = ["trace_sz", "trace-sz"], default_value_t = 0)]
    trace_size: u32,
}

impl Declare for Args {
    fn declare(&self, paths: &mut Paths) {
        paths.writes_in(Some(&self.out), &FILES);
    }
}

impl Args {
    fn recipe(&self) -> Result<Recipe> {
        let shape = Shape::new(self.m, self.k, self.n);
        let stock = self
            .array
            .recipe(
                shape,
                self.tile,
                self.array_columns,
                &self.types,
                self.bfp16,
            )
            .map_err(Error::input)?;
        let trace = (self.trace_size > 0).then(|| TraceRequest::new(self.trace_size));
        Ok(Recipe { trace, ..stock })
    }
}

pub(crate) fn run(args: &Args, console: &Console, _: &mut Record<Empty>) -> Result<()> {
    let recipe = args.recipe()?;
    let design = recipe.generate().map_err(Error::input)?;
    let [xclbin, stream] = FILES.map(|name| args.out.join(name));
    output::prepare_folder(&args.out)?;
    spare_a_built_design(&xclbin, &design)?;
    output::as_set(&args.out, |staging| {
        let contents = [
            design.xclbin.bytes(),
            &design.stream.to_bytes(Encoding::Text),
        ];
        (FILES.iter().zip(contents)).try_for_each(|(name, bytes)| {
            output::write(&staging.join(name), |out| out.write_all(bytes))
        })
    })?;

    let Problem {
        shape,
        dtype_in,
        dtype_out,
        ..
    } = recipe.problem;
    say!(
        console,
        "Wrote a {} design for {}: {shape}, tile {}, {dtype_in} to {dtype_out}.",
        recipe.family,
        recipe.target,
        recipe.tile
    );
    let reason = match recipe.assembly().is_ok_and(|text| text.is_empty()) {
        true => "It holds no core programs",
        false => "Its core programs are not from a toolchain",
    };
    say!(console, "{reason}, so it runs on the simulator only:");
    let [xclbin, stream] = [xclbin, stream].map(|path| {
        let path = path.display().to_string();
        // A leading dash would read as a flag.
        let path = if path.starts_with('-') {
            format!("./{path}")
        } else {
            path
        };
        shlex::try_quote(&path).map_or(path.clone(), Into::into)
    });
    let trace = recipe
        .trace
        .map_or(String::new(), |trace| format!(" -t {}", trace.bytes));
    say!(console, "  npu-matmul -x {xclbin} -i {stream}{trace}");
    Ok(())
}

/// Refuses to replace an xclbin that took a toolchain to build.
fn spare_a_built_design(path: &Path, design: &Generated) -> Result<()> {
    let is_built = |xclbin: Xclbin| !xclbin.is_generated(&design.stream);
    if path.is_file() && Xclbin::open(path).is_ok_and(is_built) {
        let error = Error::in_file(
            path,
            "this design has core programs from a toolchain, and would be overwritten",
        );
        return Err(error.with_remedy("choose another folder, or move the file away"));
    }
    Ok(())
}
