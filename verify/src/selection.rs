//! Picks rows and columns out of a matrix, and reads its elements in bulk.

use std::ops::Range;

use designs::Dtype;

use super::simd::vectorised;
use crate::matrix::{Elements, Matrix, with_elements};

/// The elements of C at the crossings of some rows and some columns, both in rising order.
#[derive(Clone, Debug)]
pub(super) struct Block {
    pub(super) rows: Vec<usize>,
    pub(super) cols: Vec<usize>,
}

impl Block {
    pub(super) fn spanning(rows: Range<usize>, cols: Range<usize>) -> Self {
        Self {
            rows: rows.collect(),
            cols: cols.collect(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.rows.len() * self.cols.len()
    }

    /// (row, column) of each element, row by row.
    pub(super) fn positions(&self) -> impl Iterator<Item = (usize, usize)> {
        (self.rows.iter()).flat_map(|&row| self.cols.iter().map(move |&col| (row, col)))
    }

    /// Cuts this block into pieces of at most `side` rows and columns.
    pub(super) fn pieces(&self, side: usize) -> impl Iterator<Item = Self> {
        self.rows.chunks(side).flat_map(move |rows| {
            self.cols.chunks(side).map(|cols| Self {
                rows: rows.to_vec(),
                cols: cols.to_vec(),
            })
        })
    }
}

pub(super) fn all(count: usize) -> Vec<usize> {
    (0..count).collect()
}

/// The matrix of the chosen rows and columns, which may repeat and come in any order.
pub(super) fn select(matrix: &Matrix, rows: &[usize], cols: &[usize]) -> Matrix {
    with_elements!(matrix.elements(), values => {
        let mut picked = Vec::new();
        pick(values, matrix.cols(), (rows, cols), &mut picked, |value| value);
        Matrix::new(rows.len(), cols.len(), picked)
    })
}

/// Replaces the contents of `out` with the chosen rows and columns of a float matrix.
pub(super) fn select_floats(matrix: &Matrix, rows: &[usize], cols: &[usize], out: &mut Vec<f32>) {
    let (width, choice) = (matrix.cols(), (rows, cols));
    match matrix.elements() {
        Elements::Bf16(values) => pick(values, width, choice, out, widen),
        Elements::F32(values) => pick(values, width, choice, out, |value| value),
        _ => unreachable!("integers are compared exactly"),
    }
}

fn pick<T: Copy, U>(
    values: &[T],
    width: usize,
    (rows, cols): (&[usize], &[usize]),
    out: &mut Vec<U>,
    convert: impl Fn(T) -> U,
) {
    out.clear();
    out.reserve(rows.len() * cols.len());
    let adjacent = !cols.is_empty() && cols.windows(2).all(|pair| pair[1] == pair[0] + 1);
    vectorised(
        #[inline(always)]
        || {
            for &row in rows {
                let line = &values[row * width..][..width];
                if adjacent {
                    out.extend(line[cols[0]..][..cols.len()].iter().map(|&x| convert(x)));
                } else {
                    out.extend(cols.iter().map(|&col| convert(line[col])));
                }
            }
        },
    );
}

/// As `bf16::to_f32`, without the test for NaN that keeps a loop from being vectorised.
#[inline(always)]
pub(super) fn widen(value: half::bf16) -> f32 {
    f32::from_bits(u32::from(value.to_bits()) << 16)
}

/// A float matrix of `values`, each of which `dtype` can hold.
pub(super) fn from_floats(dtype: Dtype, rows: usize, cols: usize, values: Vec<f32>) -> Matrix {
    if dtype == Dtype::F32 {
        return Matrix::new(rows, cols, values);
    }
    let upper_half = |value: &f32| half::bf16::from_bits((value.to_bits() >> 16) as u16);
    Matrix::new(rows, cols, values.iter().map(upper_half).collect())
}

/// The bits of one element.
pub(super) fn bits(matrix: &Matrix, row: usize, col: usize) -> u32 {
    let index = row * matrix.cols() + col;
    match matrix.elements() {
        Elements::I8(values) => (values[index] as u8).into(),
        Elements::I16(values) => (values[index] as u16).into(),
        Elements::I32(values) => values[index] as u32,
        Elements::Bf16(values) => values[index].to_bits().into(),
        Elements::F32(values) => values[index].to_bits(),
    }
}

/// The same bytes, taken as another type of the same width or as another shape.
pub(super) fn reinterpret(matrix: &Matrix, dtype: Dtype, rows: usize, cols: usize) -> Matrix {
    let mut result = Matrix::zeros(dtype, rows, cols);
    result.bytes_mut().copy_from_slice(matrix.bytes());
    result
}
