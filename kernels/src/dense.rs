//! Strided views of dense matrices.
//!
//! A view that does not fit its slice is a bug in the caller, so constructors and accessors panic.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

/// Cuts `range` into runs of `size`, of which the last may be shorter.
#[inline(always)]
pub fn runs(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    (range.step_by(size)).map(move |start| start..end.min(start.saturating_add(size)))
}

/// Where the elements of a view lie. Strides are in elements.
#[derive(Clone, Copy, Debug)]
struct Geometry {
    rows: usize,
    cols: usize,
    row_stride: usize,
    col_stride: usize,
}

impl Geometry {
    /// Panics unless every element lies in a slice of `len`.
    fn within(len: usize, (rows, cols): (usize, usize), strides: (usize, usize)) -> Self {
        let reach = |count: usize, stride: usize| (count as u128 - 1) * stride as u128;
        assert!(
            rows == 0
                || cols == 0
                || reach(rows, strides.0).saturating_add(reach(cols, strides.1)) < len as u128,
            "a {rows}x{cols} view with strides {strides:?} does not fit {len} elements"
        );
        Self {
            rows,
            cols,
            row_stride: strides.0,
            col_stride: strides.1,
        }
    }

    /// Whether whole rows, or whole columns, follow one another, so that no two elements coincide.
    fn is_injective(self) -> bool {
        let nests = |inner: usize, step: usize, outer: usize, leap: usize| {
            (inner == 1 || step > 0) && (outer == 1 || leap > (inner - 1) * step)
        };
        self.rows == 0
            || self.cols == 0
            || nests(self.cols, self.col_stride, self.rows, self.row_stride)
            || nests(self.rows, self.row_stride, self.cols, self.col_stride)
    }

    fn transposed(self) -> Self {
        Self {
            rows: self.cols,
            cols: self.rows,
            row_stride: self.col_stride,
            col_stride: self.row_stride,
        }
    }

    #[inline]
    fn offset(self, row: usize, col: usize) -> usize {
        assert!(row < self.rows && col < self.cols, "outside the view");
        row * self.row_stride + col * self.col_stride
    }

    #[inline]
    fn has_dense_rows(self) -> bool {
        self.col_stride == 1 || self.cols == 1
    }

    /// A block's offset, zero if it is empty, and its geometry.
    #[inline]
    fn block(self, rows: Range<usize>, cols: Range<usize>) -> (usize, Self) {
        assert!(
            rows.end <= self.rows && cols.end <= self.cols,
            "the block is outside the view"
        );
        let empty = rows.is_empty() || cols.is_empty();
        let offset = if empty {
            0
        } else {
            self.offset(rows.start, cols.start)
        };
        let (rows, cols) = (rows.len(), cols.len());
        (offset, Self { rows, cols, ..self })
    }
}

/// The methods that both kinds of view have.
macro_rules! shape_methods {
    ($slice:ty) => {
        /// Rows lie one after another.
        pub fn row_major(data: $slice, rows: usize, cols: usize) -> Self {
            Self::strided(data, (rows, cols), (cols, 1))
        }

        /// Columns lie one after another.
        pub fn col_major(data: $slice, rows: usize, cols: usize) -> Self {
            Self::strided(data, (rows, cols), (1, rows))
        }

        /// The number of rows.
        pub fn rows(&self) -> usize {
            self.geometry.rows
        }

        /// The number of columns.
        pub fn cols(&self) -> usize {
            self.geometry.cols
        }

        /// The distances, in elements, to the next row and to the next column.
        pub fn strides(&self) -> (usize, usize) {
            (self.geometry.row_stride, self.geometry.col_stride)
        }

        /// The same elements with rows and columns exchanged.
        pub fn transposed(mut self) -> Self {
            self.geometry = self.geometry.transposed();
            self
        }
    };
}

/// A matrix to read.
#[derive(Clone, Copy, Debug)]
pub struct MatRef<'a, T> {
    data: &'a [T],
    geometry: Geometry,
}

impl<'a, T: Copy> MatRef<'a, T> {
    shape_methods!(&'a [T]);

    /// Element (r, c) of `shape` is `data[r * strides.0 + c * strides.1]`.
    pub fn strided(data: &'a [T], shape: (usize, usize), strides: (usize, usize)) -> Self {
        let geometry = Geometry::within(data.len(), shape, strides);
        Self { data, geometry }
    }

    /// A rectangle of this view.
    #[inline]
    pub fn block(self, rows: Range<usize>, cols: Range<usize>) -> Self {
        let (offset, geometry) = self.geometry.block(rows, cols);
        let data = &self.data[offset..];
        Self { data, geometry }
    }

    /// One element.
    #[inline]
    pub fn at(&self, row: usize, col: usize) -> T {
        self.data[self.geometry.offset(row, col)]
    }

    /// One row of a view that is not empty, if its elements are adjacent.
    #[inline]
    pub fn dense_row(&self, row: usize) -> Option<&'a [T]> {
        let start = self.geometry.offset(row, 0);
        (self.geometry.has_dense_rows()).then(|| &self.data[start..start + self.cols()])
    }

    /// The address of element (0, 0).
    pub(crate) fn as_ptr(&self) -> *const T {
        self.data.as_ptr()
    }
}

/// A matrix to write. It holds a pointer, because the halves of a split may interleave in memory.
#[derive(Debug)]
pub struct MatMut<'a, T> {
    start: *mut T,
    geometry: Geometry,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: a view has sole access to its elements, as `&mut [T]` has.
unsafe impl<T: Send> Send for MatMut<'_, T> {}

impl<'a, T> MatMut<'a, T> {
    shape_methods!(&'a mut [T]);

    /// As [`MatRef::strided`]. Rows, or columns, must not overlap or interleave.
    pub fn strided(data: &'a mut [T], shape: (usize, usize), strides: (usize, usize)) -> Self {
        let geometry = Geometry::within(data.len(), shape, strides);
        assert!(geometry.is_injective(), "strides {strides:?} overlap");
        Self {
            start: data.as_mut_ptr(),
            geometry,
            borrow: PhantomData,
        }
    }

    /// A rectangle of this view.
    #[inline]
    pub fn block(&mut self, rows: Range<usize>, cols: Range<usize>) -> MatMut<'_, T> {
        self.alias(rows, cols)
    }

    /// The rows before `row`, and the rest.
    pub(crate) fn split_rows(self, row: usize) -> (Self, Self) {
        let cols = 0..self.cols();
        (
            self.alias(0..row, cols.clone()),
            self.alias(row..self.rows(), cols),
        )
    }

    /// A block that outlives the borrow: the caller keeps it apart from every other live view.
    #[inline]
    fn alias(&self, rows: Range<usize>, cols: Range<usize>) -> Self {
        let (offset, geometry) = self.geometry.block(rows, cols);
        Self {
            start: self.start.wrapping_add(offset),
            geometry,
            borrow: PhantomData,
        }
    }

    /// One element.
    #[inline]
    pub fn at(&mut self, row: usize, col: usize) -> &mut T {
        // SAFETY: `offset` checks that the element is one of this view's.
        unsafe { &mut *self.start.add(self.geometry.offset(row, col)) }
    }

    /// One row of a view that is not empty, if its elements are adjacent.
    #[inline]
    pub fn dense_row(&mut self, row: usize) -> Option<&mut [T]> {
        let start = self.start.wrapping_add(self.geometry.offset(row, 0));
        // SAFETY: `offset` checks the row, and a dense row holds this view's elements alone.
        (self.geometry.has_dense_rows())
            .then(|| unsafe { std::slice::from_raw_parts_mut(start, self.cols()) })
    }

    /// The address of element (0, 0).
    pub(crate) fn as_mut_ptr(&mut self) -> *mut T {
        self.start
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_and_transposes_address_the_same_elements() {
        let data: Vec<u32> = (0..12).collect();
        let block = MatRef::row_major(&data, 3, 4).block(1..3, 1..4);
        assert_eq!(block.dense_row(1), Some(&[9, 10, 11][..]));
        assert_eq!(block.transposed().at(2, 0), 7);
        assert_eq!(block.transposed().dense_row(0), None);
    }

    #[test]
    #[should_panic(expected = "does not fit 11 elements")]
    fn a_short_slice_is_refused() {
        MatRef::col_major(&[0; 11], 3, 4);
    }

    #[test]
    #[should_panic(expected = "overlap")]
    fn writable_rows_may_not_overlap() {
        MatMut::strided(&mut [0; 12], (3, 4), (3, 1));
    }
}
