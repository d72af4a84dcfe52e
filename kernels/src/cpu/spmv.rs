//! y = A x for a CSR matrix, with three ways of sharing the work among threads.

use std::ops::Range;

use rayon::prelude::*;

use crate::Scalar;
use crate::csr::{Csr, Pattern};

/// Below this many rows and entries, waking threads costs more than the product.
const THREADED_FROM: usize = 1 << 16;
/// The rows that a thread takes at a time when they are handed out.
const DYNAMIC_ROWS: usize = 256;
/// A long row is summed in runs of this many entries, so that rounding errors grow slowly.
const RUN: usize = 1024;

/// How the work is shared among threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Split {
    /// One thread does it all.
    Serial,
    /// Each thread has the same number of rows.
    Rows,
    /// Idle threads take rows from busy ones.
    Dynamic,
    /// Each thread has the same number of rows and entries together, even if that cuts a row.
    MergePath,
}

impl Split {
    /// The split that suits `pattern`.
    pub fn best_for(pattern: &Pattern) -> Self {
        if pattern.path_len() < THREADED_FROM {
            Self::Serial
        } else {
            Self::MergePath
        }
    }
}

/// Sets `y` to `matrix` times `x`.
///
/// # Panics
/// If a vector's length does not match the matrix.
pub fn multiply<T: Scalar>(y: &mut [T], matrix: &Csr<T>, x: &[T], split: Split) {
    let pattern = matrix.pattern();
    assert_eq!((y.len(), x.len()), (pattern.rows(), pattern.cols()));
    let threads = rayon::current_num_threads();
    let step = match split {
        Split::Serial => return rows(y, matrix, x, 0, 0),
        Split::MergePath => return merge_path(y, matrix, x, threads),
        Split::Rows => y.len().div_ceil(threads).max(1),
        Split::Dynamic => DYNAMIC_ROWS,
    };
    let parts = y.par_chunks_mut(step).enumerate();
    parts.for_each(|(part, y)| rows(y, matrix, x, part * step, 0));
}

fn merge_path<T: Scalar>(y: &mut [T], matrix: &Csr<T>, x: &[T], parts: usize) {
    let pattern = matrix.pattern();
    let share = pattern.path_len().div_ceil(parts);
    let mut rest = &mut *y;
    let mut shares = Vec::with_capacity(parts);
    for part in 0..parts {
        let [from, to] = [part, part + 1].map(|part| pattern.path_point(part * share));
        let (own, later) = rest.split_at_mut(to.row - from.row);
        shares.push((from, to, own));
        rest = later;
    }
    let carries = shares.into_par_iter().map(|(from, to, y)| {
        rows(y, matrix, x, from.row, from.entry);
        let unfinished = from.entry.max(pattern.offsets()[to.row] as usize)..to.entry;
        (to.row, dot(matrix, unfinished, x))
    });
    for (row, carry) in carries.collect::<Vec<_>>() {
        if let Some(sum) = y.get_mut(row) {
            *sum += carry;
        }
    }
}

/// The rows from `first_row` on, leaving out the entries before `first_entry`.
fn rows<T: Scalar>(y: &mut [T], matrix: &Csr<T>, x: &[T], first_row: usize, first_entry: usize) {
    let bounds = matrix.pattern().offsets()[first_row..].windows(2);
    for (sum, bounds) in y.iter_mut().zip(bounds) {
        let entries = first_entry.max(bounds[0] as usize)..bounds[1] as usize;
        *sum = dot(matrix, entries, x);
    }
}

#[inline(always)]
fn dot<T: Scalar>(matrix: &Csr<T>, entries: Range<usize>, x: &[T]) -> T {
    let (columns, values) = matrix.entries(entries);
    if columns.len() <= RUN {
        return short_dot(columns, values, x);
    }
    let runs = columns.chunks(RUN).zip(values.chunks(RUN));
    runs.fold(T::default(), |sum, run| sum + short_dot(run.0, run.1, x))
}

/// Four sums at once hide the latency of addition.
#[inline(always)]
fn short_dot<T: Scalar>(columns: &[u32], values: &[T], x: &[T]) -> T {
    let ((columns, last_columns), (values, last_values)) =
        (columns.as_chunks::<4>(), values.as_chunks::<4>());
    let mut sums = [T::default(); 4];
    for (columns, values) in columns.iter().zip(values) {
        for k in 0..4 {
            sums[k] += values[k] * x[columns[k] as usize];
        }
    }
    let mut sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    for (&column, &value) in last_columns.iter().zip(last_values) {
        sum += value * x[column as usize];
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::csr::samples::{Sample, samples};
    use crate::{Complex32, Complex64};

    fn check<T: Scalar>() {
        let poison = T::narrow(Complex64::new(f64::NAN, f64::NAN));
        for Sample { name, matrix, x, y } in samples::<T>() {
            for split in [Split::Serial, Split::Rows, Split::Dynamic, Split::MergePath] {
                let mut found = vec![poison; y.len()];
                multiply(&mut found, &matrix, &x, split);
                assert!(found == y, "{name}, {split:?}");
            }
            let mut found = vec![poison; y.len()];
            merge_path(&mut found, &matrix, &x, 37);
            assert!(found == y, "{name} in 37 parts");
        }
    }

    #[test]
    fn every_split_gives_the_exact_product() {
        check::<f64>();
        check::<Complex32>();
    }
}
