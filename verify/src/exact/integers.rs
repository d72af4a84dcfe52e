//! Products of integer matrices modulo 2^32.

use designs::Dtype;
use kernels::cpu::gemm::{Factor, Threads, Update, multiply_integers};
use kernels::dense::{MatMut, MatRef};

use crate::matrix::{Elements, Matrix};
use crate::selection::from_floats;

/// `matrix` as the kernel takes it.
pub(super) fn factor(matrix: &Matrix) -> Factor<'_> {
    let (rows, cols) = (matrix.rows(), matrix.cols());
    match matrix.elements() {
        Elements::I8(values) => MatRef::row_major(values, rows, cols).into(),
        Elements::I16(values) => MatRef::row_major(values, rows, cols).into(),
        Elements::I32(values) => MatRef::row_major(values, rows, cols).into(),
        _ => unreachable!("floats are scaled to integers first"),
    }
}

/// The product, row by row.
pub(super) fn times(a: Factor, b: Factor, threads: Threads) -> Vec<i32> {
    let mut sums = vec![0; a.rows() * b.cols()];
    let c = MatMut::row_major(&mut sums, a.rows(), b.cols());
    multiply_integers(c, Update::Overwrite, a, b, threads);
    sums
}

/// Wraps `sums` into an integer type, or scales them by `unit` into a float type that holds them.
pub(super) fn to_matrix(
    sums: Vec<i32>,
    (rows, cols): (usize, usize),
    dtype: Dtype,
    unit: f32,
) -> Matrix {
    match dtype {
        Dtype::I8 => Matrix::new(rows, cols, sums.iter().map(|&sum| sum as i8).collect()),
        Dtype::I16 => Matrix::new(rows, cols, sums.iter().map(|&sum| sum as i16).collect()),
        Dtype::I32 => Matrix::new(rows, cols, sums),
        Dtype::Bf16 | Dtype::F32 => {
            let values = sums.into_iter().map(|sum| sum as f32 * unit);
            from_floats(dtype, rows, cols, values.collect())
        }
    }
}
