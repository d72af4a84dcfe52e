//! Reads the three files of a check, in the types that they had on the device.

use designs::Dtype;
use files::npy::Array;
use measure::observer::Observer;
use measure::record::Record;
use measure::{Error, Result};
use verify::matrix::Matrix;
use verify::npy::ToMatrix;
use verify::{Operands, Saved, Settings};

use super::Args;
use super::record::{Check, OperandFiles};
use crate::commands::operand_files;
use crate::console::Console;

/// A, B and C, and the settings of the run that saved them, if one did.
pub(super) struct Matrices {
    pub(super) operands: Operands,
    pub(super) c: Matrix,
    pub(super) saved: Option<Settings>,
}

impl Args {
    pub(super) fn read(&self, console: &Console, record: &mut Record<Check>) -> Result<Matrices> {
        let (a, b) = operand_files::open(&self.a, &self.b, self.b_transposed)?;
        let c = operand_files::as_row_if(Array::open(&self.c)?, a.rows() == 1);
        record.details.operands = Some(OperandFiles {
            a: a.fingerprint(),
            b: b.fingerprint(),
            c: c.fingerprint(),
        });
        check_shapes(&a, &b, &c)
            .map_err(|error| operand_files::advise_transposing(error, &a, &b, self.b_transposed))?;
        let saved = self.note(&a, &b, console);
        let dtype_in = match self.dtype_in.or(saved.as_ref().map(|saved| saved.dtype_in)) {
            Some(dtype) => dtype,
            None => device_type(&[&a, &b], "A and B", "--dtype-in")?,
        };
        let dtype_out = match self
            .dtype_out
            .or(saved.as_ref().map(|saved| saved.dtype_out))
        {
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
        let saved = saved.map(|saved| saved.settings);
        Ok(Matrices { operands, c, saved })
    }

    /// The note that a run left beside C, if it is about this A and this B.
    fn note(&self, a: &Array, b: &Array, console: &Console) -> Option<Saved> {
        let path = self.c.with_file_name(Saved::FILE);
        let read = path.is_file().then(|| Saved::read(&path))?;
        let saved =
            (read.inspect_err(|error| console.warn(&format!("{error}; it is not used")))).ok()?;
        let operands = Operands {
            a: a.to_matrix(saved.dtype_in).ok()?,
            b: b.to_matrix(saved.dtype_in).ok()?,
        };
        saved.describes(&operands).then_some(saved)
    }
}

impl Matrices {
    /// Refuses a product that is wrong as integers and right as the bits of floats, where nothing
    /// but the files' type says that they are integers.
    pub(super) fn refuse_float_bits(&self, settings: &Settings) -> Result<()> {
        let retyped = |matrix: &Matrix, dtype| {
            let mut floats = Matrix::zeros(dtype, matrix.rows(), matrix.cols());
            floats.bytes_mut().copy_from_slice(matrix.bytes());
            floats
        };
        let Operands { a, b } = &self.operands;
        let dtype_out = match (a.dtype(), self.c.dtype()) {
            (Dtype::I16, Dtype::I16) => Dtype::Bf16,
            (Dtype::I16, Dtype::I32) => Dtype::F32,
            _ => return Ok(()),
        };
        let [a, b] = [a, b].map(|matrix| retyped(matrix, Dtype::Bf16));
        let c = retyped(&self.c, dtype_out);
        // Small integers are subnormal as floats, and their product would be a right C of zeros.
        let is_zero = c.bytes().iter().all(|&byte| byte == 0);
        if is_zero || !verify::judge(&Operands { a, b }, &c, settings).passed() {
            return Ok(());
        }
        Err(
            Error::input("these integer files hold bf16 bits: as floats, C is the product")
                .with_remedy(
                    "save the values as float32, or give --dtype-in i16 if they are integers",
                ),
        )
    }
}

fn check_shapes(a: &Array, b: &Array, c: &Array) -> Result<()> {
    let size = |array: &Array| format!("{} x {}", array.rows(), array.cols());
    let remedy = "save each matrix in its logical shape, whatever its layout on the device";
    if a.cols() != b.rows() {
        let message = format!(
            "A is {}, so B must have {} rows, but it is {}",
            size(a),
            a.cols(),
            size(b)
        );
        return Err(Error::in_file(b.path(), message).with_remedy(remedy));
    }
    if (c.rows(), c.cols()) != (a.rows(), b.cols()) {
        let message = format!(
            "A times B is {} x {}, but C is {}",
            a.rows(),
            b.cols(),
            size(c)
        );
        return Err(Error::in_file(c.path(), message).with_remedy(remedy));
    }
    Ok(())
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
