//! Converts between `.npy` files and matrices of a design's element types.

use std::ops::Deref;
use std::path::Path;

use designs::Dtype;
use files::npy::{Array, Order, write};
use measure::{Error, Result, memory};

use crate::matrix::{Elements, Matrix};

/// Reads an array as a matrix of a design's element type.
pub trait ToMatrix {
    /// The file's element type, if designs have it too.
    fn dtype(&self) -> Option<Dtype>;

    /// The matrix as `dtype`, which must hold every value exactly.
    fn to_matrix(&self, dtype: Dtype) -> Result<Matrix>;

    /// The matrix as `dtype`, and how many floats had to be rounded to the nearest.
    fn to_rounded_matrix(&self, dtype: Dtype) -> Result<(Matrix, usize)>;
}

impl<Bytes: Deref<Target = [u8]>> ToMatrix for Array<Bytes> {
    fn dtype(&self) -> Option<Dtype> {
        match self.descr().trim_start_matches(['<', '>', '|', '=']) {
            "i1" => Some(Dtype::I8),
            "i2" => Some(Dtype::I16),
            "i4" => Some(Dtype::I32),
            "V2" => Some(Dtype::Bf16),
            "f4" => Some(Dtype::F32),
            _ => None,
        }
    }

    fn to_matrix(&self, dtype: Dtype) -> Result<Matrix> {
        Ok(convert(self, dtype, false)?.0)
    }

    fn to_rounded_matrix(&self, dtype: Dtype) -> Result<(Matrix, usize)> {
        convert(self, dtype, dtype.is_float())
    }
}

fn convert(
    array: &Array<impl Deref<Target = [u8]>>,
    dtype: Dtype,
    may_round: bool,
) -> Result<(Matrix, usize)> {
    if may_hold_bits(array, dtype) {
        let message = format!(
            "these integers (type {}) could be numbers or the bits of floats, such as bf16 bits",
            array.descr()
        );
        return Err(Error::in_file(array.path(), message).with_remedy(
            "save the values as float32; bf16 bits become those with \
             (x.astype('uint32') << 16).view('float32')",
        ));
    }
    let (rows, cols) = (array.rows(), array.cols());
    memory::require(
        rows as f64 * cols as f64 * dtype.bytes() as f64,
        &array.path().to_string_lossy(),
    )?;
    let value = |row, col| array.get(row, col);
    let matrix = Matrix::from_fn(dtype, rows, cols, value);
    let mut rounded = 0;
    if array.dtype() == Some(dtype) {
        return Ok((matrix, rounded));
    }
    for (row, col) in (0..rows).flat_map(|row| (0..cols).map(move |col| (row, col))) {
        let (given, held) = (value(row, col), matrix.get(row, col));
        if given == held || (given.is_nan() && held.is_nan()) {
            continue;
        }
        if !(may_round && held.is_finite()) {
            let message = format!("element [{row}, {col}] is {given:?}, which {dtype} cannot hold");
            return Err(Error::in_file(array.path(), message));
        }
        rounded += 1;
    }
    Ok((matrix, rounded))
}

/// Whether a file of integers that is wanted as floats may hold their bits, as NumPy's lack of
/// bf16 makes people do. Taken as integers, the bits of all but absurd floats are large.
fn may_hold_bits(array: &Array<impl Deref<Target = [u8]>>, dtype: Dtype) -> bool {
    let large = match (
        array.descr().trim_start_matches(['<', '>', '|', '=']),
        dtype,
    ) {
        ("u2", Dtype::Bf16) => return true,
        ("i2" | "u2", Dtype::Bf16 | Dtype::F32) | ("i4" | "u4" | "i8" | "u8", Dtype::Bf16) => {
            1 << 10
        }
        ("i4" | "u4", Dtype::F32) => 1 << 26,
        _ => return false,
    };
    let values =
        (0..array.rows()).flat_map(|row| (0..array.cols()).map(move |col| array.get(row, col)));
    let vote = |value: f64| {
        if value.abs() > f64::from(large) {
            1i64
        } else {
            -1
        }
    };
    values.filter(|&value| value != 0.0).map(vote).sum::<i64>() > 0
}

/// Writes a matrix in its logical shape. NumPy has no bf16, so that is widened to f32.
pub fn write_matrix(path: &Path, matrix: &Matrix) -> Result<()> {
    let (shape, order) = (&[matrix.rows(), matrix.cols()], Order::RowMajor);
    match matrix.elements() {
        Elements::I8(values) => write(path, shape, order, values),
        Elements::I16(values) => write(path, shape, order, values),
        Elements::I32(values) => write(path, shape, order, values),
        Elements::F32(values) => write(path, shape, order, values),
        Elements::Bf16(values) => {
            let wide: Vec<f32> = values.iter().map(|value| value.to_f32()).collect();
            write(path, shape, order, &wide)
        }
    }
}

#[cfg(test)]
mod tests {
    use files::npy::Storable;

    use super::*;

    fn column<T: Storable>(values: &[T]) -> Array<Vec<u8>> {
        let file = tempfile::NamedTempFile::new().unwrap();
        write(file.path(), &[values.len()], Order::RowMajor, values).unwrap();
        Array::parse(Path::new("a.npy"), std::fs::read(file.path()).unwrap()).unwrap()
    }

    #[test]
    fn every_type_reads_back() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.npy");
        for &dtype in Dtype::ALL {
            let matrix = Matrix::from_fn(dtype, 3, 5, |row, col| row as f64 * 9.5 - col as f64);
            write_matrix(&path, &matrix).unwrap();
            assert_eq!(
                Array::open(&path).unwrap().to_matrix(dtype).unwrap(),
                matrix
            );
        }
    }

    #[test]
    fn a_value_that_does_not_fit_is_named() {
        let array = column(&[7i64, 300]);
        assert_eq!(
            array.to_matrix(Dtype::I16).unwrap(),
            Matrix::new(2, 1, vec![7i16, 300])
        );
        let error = array.to_rounded_matrix(Dtype::I8).unwrap_err();
        assert_eq!(
            error.to_string(),
            "a.npy: element [1, 0] is 300.0, which i8 cannot hold"
        );
    }

    #[test]
    fn floats_are_rounded_only_on_request() {
        let array = column(&[0.1f32, 2.0]);
        assert!(array.to_matrix(Dtype::Bf16).is_err());
        assert_eq!(array.to_rounded_matrix(Dtype::Bf16).unwrap().1, 1);
    }

    #[test]
    fn floats_go_to_the_nearest_bf16_however_near_a_tie() {
        let tie = 1.0 + 1.0 / 256.0;
        let above = 1.0 + 1.0 / 128.0;
        for (given, nearest) in [
            (tie, 1.0),
            (f64::from(f32::from_bits(0x3F80_8001)), above),
            (tie + 1e-15, above),
            (-tie - 1e-15, -above),
            (tie + 1.0 / 128.0 - 1e-15, above),
            (1e-300, 0.0),
        ] {
            let matrix = column(&[given]).to_rounded_matrix(Dtype::Bf16).unwrap().0;
            assert_eq!(matrix.get(0, 0), nearest, "{given}");
        }
        assert!(column(&[1e300]).to_rounded_matrix(Dtype::Bf16).is_err());
    }

    #[test]
    fn bits_are_not_taken_for_numbers() {
        for (array, dtype) in [
            (column(&[0x3F80u16]), Dtype::Bf16),
            (column(&[0, 0, 0x3F80, 0xBF80u16 as i16]), Dtype::Bf16),
            (column(&[0x3F80i16]), Dtype::F32),
            (column(&[0xBF80i32]), Dtype::Bf16),
            (column(&[0x3F80_0000i32]), Dtype::F32),
        ] {
            let error = array.to_rounded_matrix(dtype).unwrap_err().to_string();
            assert!(error.contains("bf16 bits"), "{error}");
        }
        assert!(column(&[-3i16, 0, 256]).to_matrix(Dtype::Bf16).is_ok());
    }
}
