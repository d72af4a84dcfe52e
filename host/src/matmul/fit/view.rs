//! An operand as its owner keeps it: with leading dimensions, strided or transposed.

use std::fmt;
use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use designs::Dtype;
use measure::{Error, Result};
use verify::matrix::{Element, Matrix};

/// A borrowed matrix, or a batch of them. The last two dimensions are its rows and columns.
#[derive(Clone)]
pub struct View<'a> {
    bytes: &'a [u8],
    dtype: Dtype,
    /// Where the element whose indices are all zero lies. This and the strides count elements.
    origin: isize,
    /// The size and the stride of each dimension.
    axes: Vec<(usize, isize)>,
}

impl<'a> View<'a> {
    /// Row-major `values` of this `shape`, such as `[rows, columns]` or `[batch, rows, columns]`.
    pub fn new<T: Element>(values: &'a [T], shape: &[usize]) -> Result<Self> {
        let count = count(shape)?;
        if count != values.len() {
            return Err(Error::input(format!(
                "shape {shape:?} has {count} elements, but {} are given",
                values.len()
            )));
        }
        let stride = |axis: usize| shape[axis + 1..].iter().product::<usize>() as isize;
        Self::strided(values, shape, &Vec::from_iter((0..shape.len()).map(stride)))
    }

    /// A view in which a step along each dimension moves by that stride, in elements. Strides may
    /// be zero or negative. Of the view's elements, the one at the lowest address is `values[0]`.
    pub fn strided<T: Element>(
        values: &'a [T],
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self> {
        if shape.len() < 2 || strides.len() != shape.len() {
            return Err(Error::input(format!(
                "expected two or more dimensions and a stride for each, \
                 found shape {shape:?} and strides {strides:?}"
            )));
        }
        let is_empty = count(shape)? == 0;
        // A stride that is never taken may be anything.
        let axes = shape.iter().zip(strides).map(|(&size, &stride)| {
            let is_taken = size > 1 && !is_empty;
            (size, if is_taken { stride } else { 0 })
        });
        let axes = Vec::from_iter(axes);
        let reach = |&(size, stride): &(usize, isize)| (size as i128 - 1) * stride as i128;
        let last: i128 = axes.iter().map(|axis| reach(axis).abs()).sum();
        if !is_empty && last >= values.len() as i128 {
            return Err(Error::input(format!(
                "shape {shape:?} with strides {strides:?} spans {} elements, but {} are given",
                last + 1,
                values.len()
            )));
        }
        Ok(Self {
            bytes: cast_slice(values),
            dtype: T::DTYPE,
            origin: axes.iter().map(|axis| -reach(axis).min(0) as isize).sum(),
            axes,
        })
    }

    /// The same elements with rows and columns exchanged, as PyTorch's N x K weights need.
    #[must_use]
    pub fn transposed(mut self) -> Self {
        let last = self.axes.len() - 1;
        self.axes.swap(last - 1, last);
        self
    }

    /// `bytes` hold a row-major matrix of `dtype`.
    pub(super) fn dense(bytes: &'a [u8], dtype: Dtype, rows: usize, cols: usize) -> Self {
        Self {
            bytes,
            dtype,
            origin: 0,
            axes: vec![(rows, cols as isize), (cols, 1)],
        }
    }

    pub(super) fn of(matrix: &'a Matrix) -> Self {
        Self::dense(matrix.bytes(), matrix.dtype(), matrix.rows(), matrix.cols())
    }

    pub(crate) fn dtype(&self) -> Dtype {
        self.dtype
    }

    pub(crate) fn shape(&self) -> Vec<usize> {
        self.axes.iter().map(|&(size, _)| size).collect()
    }

    /// The rows of all its matrices, which are numbered on from one matrix to the next.
    pub(crate) fn rows(&self) -> usize {
        self.matrices() * self.axes[self.axes.len() - 2].0
    }

    pub(crate) fn cols(&self) -> usize {
        self.axes[self.axes.len() - 1].0
    }

    pub(crate) fn matrices(&self) -> usize {
        self.batch().iter().map(|&(size, _)| size).product()
    }

    fn batch(&self) -> &[(usize, isize)] {
        &self.axes[..self.axes.len() - 2]
    }

    /// Its share of a product with a B of this many `matrices`: all of it, or the one at `index`.
    pub(crate) fn part(&self, index: usize, matrices: usize) -> Self {
        if matrices == 1 {
            return self.clone();
        }
        Self {
            origin: self.origin + offset(self.batch(), index),
            axes: self.axes[self.axes.len() - 2..].into(),
            ..*self
        }
    }

    /// Fails unless this can be multiplied by a B of shape `b`.
    pub(crate) fn check_times(&self, b: &[usize]) -> Result<()> {
        let (a, (b_batch, b_matrix)) = (self.shape(), b.split_at(b.len() - 2));
        let rule = if self.cols() != b_matrix[0] {
            "B must have as many rows as A has columns"
        } else if b_batch.iter().any(|&size| size != 1) && b_batch != &a[..a.len() - 2] {
            "B must be one matrix, or have the leading dimensions of A"
        } else {
            return Ok(());
        };
        Err(Error::input(format!(
            "A has shape {a:?} and B has shape {b:?}, but {rule}"
        )))
    }

    pub(crate) fn to_matrix(&self) -> Matrix {
        let (rows, cols) = (self.rows(), self.cols());
        let mut matrix = Matrix::zeros(self.dtype, rows, cols);
        self.gather(0..rows, 0..cols, cols, matrix.bytes_mut());
        matrix
    }

    fn row_start(&self, row: usize) -> isize {
        self.origin + offset(&self.axes[..self.axes.len() - 1], row)
    }

    fn col_stride(&self) -> isize {
        self.axes[self.axes.len() - 1].1
    }

    /// The bytes of a block that already lies row after row, with no gaps.
    pub(super) fn contiguous(&self, rows: Range<usize>, cols: Range<usize>) -> Option<&'a [u8]> {
        let (first, width) = (self.row_start(rows.start), cols.len());
        let follows = |row| self.row_start(row) - first == ((row - rows.start) * width) as isize;
        (self.col_stride() == 1 && rows.clone().all(follows)).then(|| {
            let size = self.dtype.bytes();
            &self.bytes[(first as usize + cols.start) * size..][..rows.len() * width * size]
        })
    }

    /// Copies a block to the top left of `to`, whose rows are `width` long, and zeroes the rest.
    pub(super) fn gather(
        &self,
        rows: Range<usize>,
        cols: Range<usize>,
        width: usize,
        to: &mut [u8],
    ) {
        match self.dtype.bytes() {
            1 => self.gather_as::<u8>(rows, cols, width, to),
            2 => self.gather_as::<u16>(rows, cols, width, cast_slice_mut(to)),
            _ => self.gather_as::<u32>(rows, cols, width, cast_slice_mut(to)),
        }
    }

    fn gather_as<T: Pod>(
        &self,
        rows: Range<usize>,
        cols: Range<usize>,
        width: usize,
        to: &mut [T],
    ) {
        /// A transposed view is copied in strips this wide, whose source lines stay in the cache.
        const STRIP: usize = 32;
        let (values, stride): (&[T], _) = (cast_slice(self.bytes), self.col_stride());
        let (used, below) = to.split_at_mut(rows.len() * width);
        let strip = if stride == 1 { cols.len() } else { STRIP };
        for left in (0..cols.len()).step_by(strip) {
            for (row, line) in rows.clone().zip(used.chunks_exact_mut(width)) {
                let line = &mut line[left..cols.len().min(left + strip)];
                let first = self.row_start(row) + (cols.start + left) as isize * stride;
                if stride == 1 {
                    line.copy_from_slice(&values[first as usize..][..line.len()]);
                    continue;
                }
                for (col, slot) in line.iter_mut().enumerate() {
                    *slot = values[(first + col as isize * stride) as usize];
                }
            }
        }
        for line in used.chunks_exact_mut(width) {
            bytemuck::fill_zeroes(&mut line[cols.len()..]);
        }
        bytemuck::fill_zeroes(below);
    }
}

impl fmt::Debug for View<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "View({:?} of {})", self.shape(), self.dtype)
    }
}

/// The elements of `shape`. No product of some of its sizes overflows, if this succeeds.
fn count(shape: &[usize]) -> Result<usize> {
    let grow = |count: isize, &size: &usize| count.checked_mul(size.max(1).try_into().ok()?);
    match shape.iter().try_fold(1, grow) {
        Some(_) => Ok(shape.iter().product()),
        None => Err(Error::input(format!("shape {shape:?} is too large"))),
    }
}

/// How far the `index`th position of `axes` lies from the first; the last axis runs fastest.
fn offset(axes: &[(usize, isize)], mut index: usize) -> isize {
    let mut offset = 0;
    for &(size, stride) in axes[1..].iter().rev() {
        offset += (index % size) as isize * stride;
        index /= size;
    }
    offset + index as isize * axes[0].1
}
