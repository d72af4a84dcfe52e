//! Sparse matrices in compressed sparse row form.

pub mod generate;

use std::ops::Range;

use rayon::prelude::*;

use crate::Scalar;

/// The most rows, columns or entries: what the 32-bit signed indices of cuSPARSE can name.
pub const MAX_INDEX: usize = i32::MAX as usize;

/// Where a matrix has entries. In each row the columns rise strictly and lie inside the matrix,
/// which the GPU kernels rely on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    cols: usize,
    offsets: Vec<u32>,
    columns: Vec<u32>,
}

/// A place on the merge path: the walk through a matrix that takes one step for each entry and
/// one for each row's end (Merrill and Garland, SC16).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PathPoint {
    /// The number of rows that have ended.
    pub(crate) row: usize,
    /// The number of entries passed.
    pub(crate) entry: usize,
}

impl PathPoint {
    /// Whether some of the entries of a row that has not ended are behind this point.
    #[cfg(feature = "cuda")]
    pub(crate) fn is_inside_row(self, pattern: &Pattern) -> bool {
        self.entry > pattern.offsets[self.row] as usize
    }
}

impl Pattern {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// The number of stored entries, explicit zeros included.
    pub fn nnz(&self) -> usize {
        self.columns.len()
    }

    /// The length of the longest row.
    pub fn longest_row(&self) -> usize {
        let lengths = self.offsets.windows(2).map(|pair| pair[1] - pair[0]);
        lengths.max().unwrap_or(0) as usize
    }

    /// Where each row starts, and last the number of entries.
    pub(crate) fn offsets(&self) -> &[u32] {
        &self.offsets
    }

    /// The entries of one row.
    #[inline]
    pub(crate) fn row(&self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    /// The number of steps of the merge path.
    pub(crate) fn path_len(&self) -> usize {
        self.rows() + self.nnz()
    }

    /// Where the merge path is after `steps` steps, or its end.
    pub(crate) fn path_point(&self, steps: usize) -> PathPoint {
        let steps = steps.min(self.path_len());
        let (mut row, mut beyond) = (0, self.rows());
        while row < beyond {
            let middle = row.midpoint(beyond);
            if self.offsets[middle + 1] as usize + middle < steps {
                row = middle + 1;
            } else {
                beyond = middle;
            }
        }
        let entry = steps - row;
        PathPoint { row, entry }
    }
}

/// A sparse matrix.
#[derive(Clone, Debug, PartialEq)]
pub struct Csr<T> {
    pattern: Pattern,
    values: Vec<T>,
}

impl<T: Scalar> Csr<T> {
    /// A matrix whose row `r` has the entries `offsets[r]..offsets[r + 1]`.
    ///
    /// # Panics
    /// If the arrays disagree, a size is past [`MAX_INDEX`], or the columns of a row do not rise
    /// strictly inside the matrix.
    pub fn new(cols: usize, offsets: Vec<u32>, columns: Vec<u32>, values: Vec<T>) -> Self {
        assert_eq!(columns.len(), values.len());
        let pattern = checked_pattern(cols, offsets, columns);
        Self { pattern, values }
    }

    /// Where the entries are.
    pub fn pattern(&self) -> &Pattern {
        &self.pattern
    }

    /// The columns and values of one row.
    #[inline]
    pub fn row(&self, row: usize) -> (&[u32], &[T]) {
        self.entries(self.pattern.row(row))
    }

    /// The offsets of the rows, the columns and the values.
    pub fn arrays(&self) -> (&[u32], &[u32], &[T]) {
        (&self.pattern.offsets, &self.pattern.columns, &self.values)
    }

    /// The size of the three arrays.
    pub fn bytes(&self) -> u64 {
        let (rows, nnz) = (self.pattern.rows() as u64, self.pattern.nnz() as u64);
        Self::bytes_for(rows, nnz)
    }

    /// The size of the three arrays of a matrix that does not exist yet.
    pub fn bytes_for(rows: u64, nnz: u64) -> u64 {
        4 * (rows + 1) + nnz * (4 + size_of::<T>() as u64)
    }

    #[inline]
    pub(crate) fn entries(&self, range: Range<usize>) -> (&[u32], &[T]) {
        (&self.pattern.columns[range.clone()], &self.values[range])
    }
}

fn checked_pattern(cols: usize, offsets: Vec<u32>, columns: Vec<u32>) -> Pattern {
    assert_eq!(offsets.first(), Some(&0));
    assert_eq!(offsets[offsets.len() - 1] as usize, columns.len());
    assert!(cols.max(offsets.len() - 1).max(columns.len()) <= MAX_INDEX);
    let ordered = offsets.par_windows(2).with_min_len(1 << 14).all(|pair| {
        let row = &columns[pair[0] as usize..pair[1] as usize];
        row.is_sorted_by(|a, b| a < b) && row.last().is_none_or(|&last| (last as usize) < cols)
    });
    assert!(ordered, "columns must rise strictly and stay below {cols}");
    Pattern {
        cols,
        offsets,
        columns,
    }
}

#[cfg(test)]
pub(crate) mod samples;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_merge_path_ends_each_row_after_its_entries() {
        let matrix = Csr::new(3, vec![0, 2, 2, 3], vec![0, 2, 1], vec![1.0_f32; 3]);
        let points = (0..8).map(|steps| matrix.pattern().path_point(steps));
        let points: Vec<_> = points.map(|point| (point.row, point.entry)).collect();
        let path = [(0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 3), (3, 3)];
        assert_eq!(points[..7], path);
        assert_eq!(points[7], (3, 3));
    }

    #[test]
    #[should_panic(expected = "stay below 2")]
    fn a_column_outside_the_matrix_is_refused() {
        Csr::new(2, vec![0, 2], vec![0, 2], vec![1.0_f32; 2]);
    }
}
