//! Matrices of integers modulo 2^32, multiplied by the i16 kernel.

use std::borrow::Cow;
use std::ops::Range;

use designs::Dtype;
use kernels::cpu::gemm::{Threads, Update, multiply_i16};
use kernels::dense::{MatMut, MatRef};

use crate::matrix::{Elements, Matrix};
use crate::selection::from_floats;
use crate::simd::vectorised;

/// Each element is `low + high * 2^16`; without `high`, all fit 16 bits.
pub(super) struct Integers<'a> {
    rows: usize,
    cols: usize,
    low: Cow<'a, [i16]>,
    high: Option<Vec<i16>>,
}

impl<'a> Integers<'a> {
    pub(super) fn narrow(rows: usize, cols: usize, values: impl Into<Cow<'a, [i16]>>) -> Self {
        Self {
            rows,
            cols,
            low: values.into(),
            high: None,
        }
    }

    pub(super) fn wide(rows: usize, cols: usize, values: &[i32]) -> Self {
        // The low half counts as signed, so the high half takes a carry when that is negative.
        let high_half = |&value: &i32| (value.wrapping_add(0x8000) >> 16) as i16;
        let (low, high): (Vec<i16>, Vec<i16>) = vectorised(
            #[inline(always)]
            || {
                (
                    values.iter().map(|&value| value as i16).collect(),
                    values.iter().map(high_half).collect(),
                )
            },
        );
        Self {
            rows,
            cols,
            low: low.into(),
            high: Some(high),
        }
    }

    pub(super) fn of(matrix: &'a Matrix) -> Self {
        let (rows, cols) = (matrix.rows(), matrix.cols());
        match matrix.elements() {
            Elements::I8(values) => Self::narrow(
                rows,
                cols,
                Vec::from_iter(values.iter().map(|&value| value.into())),
            ),
            Elements::I16(values) => Self::narrow(rows, cols, &values[..]),
            Elements::I32(values) => Self::wide(rows, cols, values),
            _ => unreachable!("floats are scaled to integers first"),
        }
    }

    /// The matrix of the chosen rows and columns.
    pub(super) fn select(&self, rows: &[usize], cols: &[usize]) -> Integers<'static> {
        let pick = |values: &[i16]| -> Vec<i16> {
            let lines = rows.iter().map(|row| &values[row * self.cols..]);
            lines
                .flat_map(|line| cols.iter().map(|&col| line[col]))
                .collect()
        };
        Integers {
            rows: rows.len(),
            cols: cols.len(),
            low: pick(&self.low).into(),
            high: self.high.as_deref().map(pick),
        }
    }

    pub(super) fn view(&self) -> View<'_> {
        let view = |values| MatRef::row_major(values, self.rows, self.cols);
        View {
            low: view(&self.low),
            high: self.high.as_deref().map(view),
        }
    }
}

/// Part of an [`Integers`], or its transpose.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    low: MatRef<'a, i16>,
    high: Option<MatRef<'a, i16>>,
}

impl View<'_> {
    pub(super) fn rows(&self) -> usize {
        self.low.rows()
    }

    pub(super) fn cols(&self) -> usize {
        self.low.cols()
    }

    pub(super) fn band(self, rows: Range<usize>) -> Self {
        Self {
            low: self.low.block(rows.clone(), 0..self.cols()),
            high: self.high.map(|high| high.block(rows, 0..self.cols())),
        }
    }

    /// The product modulo 2^32, row by row, on every thread.
    pub(super) fn times(self, other: View) -> Vec<i32> {
        self.times_on(other, Threads::All)
    }

    pub(super) fn times_on(self, other: View, threads: Threads) -> Vec<i32> {
        let (rows, cols) = (self.rows(), other.cols());
        let mut sums = vec![0; rows * cols];
        let mut update = Update::Overwrite;
        let mut add = |sums: &mut [i32], a: MatRef<i16>, b: MatRef<i16>| {
            multiply_i16(MatMut::row_major(sums, rows, cols), update, a, b, threads);
            update = Update::Accumulate;
        };
        // The product of the two high halves is a multiple of 2^32.
        if let Some(high) = self.high {
            add(&mut sums, high, other.low);
        }
        if let Some(high) = other.high {
            add(&mut sums, self.low, high);
        }
        if self.high.is_some() || other.high.is_some() {
            sums.iter_mut().for_each(|sum| *sum <<= 16);
        }
        add(&mut sums, self.low, other.low);
        sums
    }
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
