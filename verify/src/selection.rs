//! Picks rows and columns out of a matrix, and reads its elements in bulk.

use std::ops::Range;

use designs::Dtype;

use super::simd::vectorised;
use crate::matrix::{Elements, Matrix, with_elements};

/// The elements of C at the crossings of some rows and some columns, both in rising order.
#[derive(Clone, Debug, Default)]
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

    /// (row, column) of the `index`th element.
    pub(super) fn position(&self, index: usize) -> (usize, usize) {
        let width = self.cols.len();
        (self.rows[index / width], self.cols[index % width])
    }

    /// The smallest block that holds the elements at `indices`, which rise, and their indices in it.
    pub(super) fn crossing(&self, indices: &[usize]) -> (Self, Vec<usize>) {
        if indices.len() == self.len() {
            return (self.clone(), indices.to_vec());
        }
        let positions = Vec::from_iter(indices.iter().map(|&index| self.position(index)));
        let (mut rows, mut cols): (Vec<_>, Vec<_>) = positions.iter().copied().unzip();
        cols.sort_unstable();
        rows.dedup();
        cols.dedup();
        let place = |lines: &[usize], line: usize| lines.partition_point(|&other| other < line);
        let index =
            |&(row, col): &(usize, usize)| place(&rows, row) * cols.len() + place(&cols, col);
        let indices = positions.iter().map(index).collect();
        (Self { rows, cols }, indices)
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

/// Joins the values of the `pieces` that [`Block::pieces`] cuts with this `side`.
pub(super) fn assemble<T: Copy>(block: &Block, side: usize, pieces: Vec<Vec<T>>) -> Vec<T> {
    let mut values = Vec::with_capacity(block.len());
    let bands = pieces.chunks(block.cols.len().div_ceil(side));
    for (band, rows) in bands.zip(block.rows.chunks(side)) {
        for (row, piece) in (0..rows.len()).flat_map(|row| band.iter().map(move |one| (row, one))) {
            let width = piece.len() / rows.len();
            values.extend_from_slice(&piece[row * width..][..width]);
        }
    }
    values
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

/// Whether a matrix holds no NaN and no infinity.
pub(super) fn is_finite(matrix: &Matrix) -> bool {
    match matrix.elements() {
        Elements::Bf16(values) => (values.iter()).fold(true, |all, &x| all & widen(x).is_finite()),
        Elements::F32(values) => values.iter().fold(true, |all, x| all & x.is_finite()),
        _ => true,
    }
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
