//! The `check` command: judges and diagnoses a product that was saved as `.npy` files.

mod operands;
mod record;

use std::path::PathBuf;

use designs::{Dtype, Layout, Problem, Shape};
use measure::observer::Observer;
use measure::record::Record;
use measure::{Result, memory};
use verify::{Context, Settings};

use self::record::{Check, Product};
use crate::console::{Console, say};
use crate::paths::{Declare, Paths};
use crate::product_report::VerifyArgs;
use crate::{invocation, product_report};

const EXAMPLES: &str = "Examples:
  npu-matmul check --a out/a.npy --b out/b.npy --c out/c.npy
  npu-matmul check --a a.npy --b b.npy --c c.npy --dtype-in bf16 --dtype-out bf16 --tile 64,64,32

For files that a run saved, the types and settings default to that run's, from verify.json.";

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A, M x K: a .npy file, FILE.safetensors:NAME or FILE.npz:NAME
    #[arg(long, value_name = "A.npy")]
    a: PathBuf,

    /// B, K x N
    #[arg(long, value_name = "B.npy")]
    b: PathBuf,

    /// The file of --b is N x K, as PyTorch's weights are
    #[arg(long)]
    b_transposed: bool,

    /// The result to judge, M x N
    #[arg(long, value_name = "C.npy")]
    c: PathBuf,

    /// The type of A and B on the device: i8, i16, i32, bf16 or f32 [default: as the files show]
    #[arg(long, alias = "dtype_in", value_name = "T")]
    dtype_in: Option<Dtype>,

    /// The type of C on the device [default: as the file shows]
    #[arg(long, alias = "dtype_out", value_name = "T")]
    dtype_out: Option<Dtype>,

    /// The design's tile, which sharpens the bound and the diagnosis
    #[arg(long, value_name = "m,k,n")]
    tile: Option<Shape>,

    /// Seeds the choice of samples and of Freivalds' vectors [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    #[command(flatten)]
    verify: VerifyArgs,
}

impl Declare for Args {
    fn declare(&self, paths: &mut Paths) {
        paths.reads_arrays([&self.a, &self.b, &self.c]);
        paths.reads([&self.c.with_file_name(verify::Saved::FILE)]);
    }
}

pub(crate) fn run(args: &Args, console: &Console, record: &mut Record<Check>) -> Result<()> {
    let matrices = args.read(console, record)?;
    let (operands, c) = (&matrices.operands, &matrices.c);
    let saved = matrices.saved.unwrap_or_default();
    let settings = args.verify.over(Settings {
        tile: args.tile.or(saved.tile),
        seed: args.seed.unwrap_or(saved.seed),
        ..saved
    });
    let (shape, dtype_in, dtype_out) = (operands.shape(), operands.a.dtype(), c.dtype());
    record.problem.read = Some(Product {
        sizes: shape.into(),
        dtype_in,
        dtype_out,
        tile: settings.tile,
    });
    record.details.seed = Some(settings.seed);
    let (b_layout, c_layout) = (Layout::RowMajor, Layout::RowMajor);
    let problem = Problem {
        shape,
        dtype_in,
        dtype_out,
        b_layout,
        c_layout,
    };
    memory::require(
        verify::memory_needed(&problem),
        &format!("checking a {shape} product"),
    )?;

    say!(console, "Matrix size {shape}, {dtype_in} to {dtype_out}");
    let judgement = verify::judge_own(operands, c, &settings);
    if !judgement.passed() && args.dtype_in.is_none() && matrices.saved.is_none() {
        matrices.refuse_float_bits(&settings)?;
    }
    console.checkpoint()?;
    product_report::print_judgement(console, &judgement);
    record.judge((&judgement).into());
    if judgement.passed() {
        say!(console, "\nPASS!\n");
        return Ok(());
    }
    let context = Context {
        tile: settings.tile,
        ..Context::default()
    };
    let diagnosis = verify::diagnose(operands, c, &judgement, &context);
    product_report::print_mismatches(console, &judgement, c);
    product_report::print_diagnosis(console, &diagnosis);
    product_report::print_reproduction(console, &invocation::arguments(), record);
    product_report::print_failed(console, judgement.errors);
    record.failure = Some(diagnosis.summary());
    record.details.diagnosis = Some(diagnosis);
    Ok(())
}
