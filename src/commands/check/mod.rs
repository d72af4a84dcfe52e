//! The `check` command: judges and diagnoses a product that was saved as `.npy` files.

mod record;

use std::path::PathBuf;

use designs::{Dtype, Layout, Problem, Shape};
use files::npy::Array;
use measure::observer::Observer;
use measure::record::Record;
use measure::{Error, Result, memory};
use verify::matrix::Matrix;
use verify::npy::ToMatrix;
use verify::{Context, Operands};

use self::record::{Check, OperandFiles, Product};
use crate::console::{Console, say};
use crate::product_report::VerifyArgs;
use crate::{invocation, product_report};

const EXAMPLES: &str = "Examples:
  npu-matmul check --a out/a.npy --b out/b.npy --c out/c.npy
  npu-matmul check --a a.npy --b b.npy --c c.npy --dtype-in bf16 --dtype-out bf16 --tile 64,64,32";

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A, M x K
    #[arg(long, value_name = "A.npy")]
    a: PathBuf,

    /// B, K x N
    #[arg(long, value_name = "B.npy")]
    b: PathBuf,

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

    /// Seeds the choice of samples and of Freivalds' vectors
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    #[command(flatten)]
    verify: VerifyArgs,
}

pub(crate) fn run(args: &Args, console: &Console, record: &mut Record<Check>) -> Result<()> {
    let (operands, c) = args.read(console, record)?;
    let (shape, dtype_in, dtype_out) = (operands.shape(), operands.a.dtype(), c.dtype());
    record.problem.read = Some(Product {
        sizes: shape.into(),
        dtype_in,
        dtype_out,
        tile: args.tile,
    });
    record.details.seed = Some(args.seed);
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
    let judgement = verify::judge(
        &operands,
        &c,
        &args.verify.settings(args.tile, false, args.seed),
    );
    console.checkpoint()?;
    product_report::print_judgement(console, &judgement);
    record.judge((&judgement).into());
    if judgement.passed() {
        say!(console, "\nPASS!\n");
        return Ok(());
    }
    let context = Context {
        tile: args.tile,
        ..Context::default()
    };
    let diagnosis = verify::diagnose(&operands, &c, &judgement, &context);
    product_report::print_mismatches(console, &judgement, &c);
    product_report::print_diagnosis(console, &diagnosis);
    product_report::print_reproduction(console, &invocation::arguments(), record);
    product_report::print_failed(console, judgement.errors);
    record.failure = Some(diagnosis.summary());
    record.details.diagnosis = Some(diagnosis);
    Ok(())
}

impl Args {
    fn read(&self, console: &Console, record: &mut Record<Check>) -> Result<(Operands, Matrix)> {
        let [a, b, c] = [
            Array::open(&self.a)?,
            Array::open(&self.b)?,
            Array::open(&self.c)?,
        ];
        record.details.operands = Some(OperandFiles {
            a: a.fingerprint(),
            b: b.fingerprint(),
            c: c.fingerprint(),
        });
        self.check_shapes(&a, &b, &c)?;
        let dtype_in = match self.dtype_in {
            Some(dtype) => dtype,
            None => device_type(&[&a, &b], "A and B", "--dtype-in")?,
        };
        let dtype_out = match self.dtype_out {
            Some(dtype) => dtype,
            None => device_type(&[&c], "C", "--dtype-out")?,
        };
        if dtype_out == Dtype::Bf16 && self.dtype_out.is_none() && c.dtype() == Some(Dtype::F32) {
            console.notice(
                "C holds only bf16 values, so it is judged as bf16; --dtype-out f32 overrides",
            );
        }
        verify::check_types(dtype_in, dtype_out)?;
        let operand = |array: &Array, name: &str| -> Result<Matrix> {
            let (matrix, rounded) = array.to_rounded_matrix(dtype_in)?;
            if rounded > 0 {
                console.warn(&format!(
                    "{rounded} values of {name} were rounded to the nearest {dtype_in}"
                ));
            }
            Ok(matrix)
        };
        let operands = Operands {
            a: operand(&a, "A")?,
            b: operand(&b, "B")?,
        };
        let (c, rounded) = c.to_rounded_matrix(dtype_out)?;
        if rounded > 0 {
            console.warn(&format!(
                "{rounded} values of C are not {dtype_out} values, and were rounded to the nearest"
            ));
        }
        Ok((operands, c))
    }

    fn check_shapes(&self, a: &Array, b: &Array, c: &Array) -> Result<()> {
        let size = |array: &Array| format!("{} x {}", array.rows(), array.cols());
        let remedy = "save each matrix in its logical shape, whatever its layout on the device";
        if a.cols() != b.rows() {
            let message = format!(
                "A is {}, so B must have {} rows, but it is {}",
                size(a),
                a.cols(),
                size(b)
            );
            return Err(Error::in_file(&self.b, message).with_remedy(remedy));
        }
        if (c.rows(), c.cols()) != (a.rows(), b.cols()) {
            let message = format!(
                "A times B is {} x {}, but C is {}",
                a.rows(),
                b.cols(),
                size(c)
            );
            return Err(Error::in_file(&self.c, message).with_remedy(remedy));
        }
        Ok(())
    }
}

/// The type that `arrays` had on the device. bf16 is saved as f32, so f32 files that hold nothing
/// but bf16 values are taken as bf16.
fn device_type(arrays: &[&Array], names: &str, flag: &str) -> Result<Dtype> {
    let (first, last) = (arrays[0], arrays[arrays.len() - 1]);
    match first.dtype().filter(|_| first.dtype() == last.dtype()) {
        Some(Dtype::F32)
            if arrays
                .iter()
                .all(|array| array.to_matrix(Dtype::Bf16).is_ok()) =>
        {
            Ok(Dtype::Bf16)
        }
        Some(dtype) => Ok(dtype),
        None => {
            let mut found: Vec<&str> = arrays.iter().map(|array| array.descr()).collect();
            found.dedup();
            let message = format!(
                "cannot tell the device's type for {names} from elements of type {}",
                found.join(" and ")
            );
            Err(Error::input(message).with_remedy(format!("name it with {flag}")))
        }
    }
}
