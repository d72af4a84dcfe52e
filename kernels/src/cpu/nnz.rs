//! Counts of non-zero elements. The test is a comparison with zero: NaN counts, and -0.0 does not.
//!
//! No count passes 32 bits. The additions are wrapping only so that a debug build vectorises them.

use bytemuck::cast;
use rayon::prelude::*;

use super::isa::{PAGE_BYTES, prefetch_later_page};
use super::{Isa, TASK_BYTES, is_worth_sharing};
use crate::nnz::{ArgumentError, Direction, Problem};
use crate::{Precision, Scalar};

/// The rows that are counted together, so that their counts stay in the first-level cache.
const TILE_ROWS: usize = 4096;
/// The counts in the widest vector.
const LANES: usize = 16;
/// Columns that start no further apart than this are read as one run, with their padding.
const CLOSE: usize = 127;

/// Writes the count of each row or column of `a` to `counts`, and returns their total.
pub fn nnz<T: Scalar>(problem: Problem, a: &[T], counts: &mut [u32]) -> Result<u64, ArgumentError> {
    nnz_with(Isa::best(), problem, a, counts)
}

/// [`nnz`] with chosen instructions.
pub fn nnz_with<T: Scalar>(
    isa: Isa,
    problem: Problem,
    a: &[T],
    counts: &mut [u32],
) -> Result<u64, ArgumentError> {
    problem.check_matrix(a.len())?;
    let counts = problem.result(counts)?;
    if problem.is_empty() {
        counts.fill(0);
        return Ok(0);
    }
    let Problem { m, n, lda, .. } = problem;
    let per_task = match problem.direction {
        Direction::Row => TILE_ROWS,
        Direction::Column => TASK_BYTES.div_ceil(m * size_of::<T>()),
    };
    let task = |(task, counts): (usize, &mut [u32])| {
        let first = task * per_task;
        match problem.direction {
            Direction::Row => count_rows(isa, &a[first..], n, lda, counts),
            Direction::Column => count_columns(isa, &a[first * lda..], m, lda, counts),
        }
        (counts.iter()).fold(0u64, |total, &count| total.wrapping_add(count.into()))
    };
    Ok(match is_worth_sharing(m * n * size_of::<T>()) {
        true => counts.par_chunks_mut(per_task).enumerate().map(task).sum(),
        false => counts.chunks_mut(per_task).enumerate().map(task).sum(),
    })
}

/// Counts the first `counts.len()` columns of `m` rows, sharing out each if it is long.
fn count_columns<T: Scalar>(isa: Isa, a: &[T], m: usize, lda: usize, counts: &mut [u32]) {
    if is_worth_sharing(m * size_of::<T>()) {
        for (count, column) in counts.iter_mut().zip(a.chunks(lda)) {
            let parts = column[..m].par_chunks(TASK_BYTES / size_of::<T>());
            let count_part = |part: &[T]| {
                let mut count = [0];
                count_columns(isa, part, part.len(), part.len(), &mut count);
                count[0]
            };
            *count = parts.map(count_part).sum();
        }
    } else if lda <= CLOSE && lda <= 2 * m {
        count_short_columns(isa, a, m, lda, counts);
    } else {
        isa.run(
            #[inline(always)]
            || {
                for (index, count) in counts.iter_mut().enumerate() {
                    *count = 0;
                    for page in a[index * lda..][..m].chunks(PAGE_BYTES / size_of::<T>()) {
                        prefetch_later_page(page.as_ptr());
                        *count = page.iter().fold(*count, |count, &value| plus(count, value));
                    }
                }
            },
        );
    }
}

/// Marks the elements of several columns in one loop, with a byte each, and then adds each column's
/// bytes a word at a time.
fn count_short_columns<T: Scalar>(isa: Isa, a: &[T], m: usize, lda: usize, counts: &mut [u32]) {
    const RUN: usize = 1024;
    const WORD: usize = size_of::<u64>();
    // No column's count passes a byte, so one multiplication adds the bytes of a word.
    const _: () = assert!(CLOSE <= u8::MAX as usize);
    let mut marks = [0u8; RUN + WORD];
    let (columns, whole) = (RUN / lda, m - m % WORD);
    let in_column = (1u64 << (8 * (m % WORD))) - 1;
    for (counts, run) in counts.chunks_mut(columns).zip(a.chunks(columns * lda)) {
        let pages = run.chunks(PAGE_BYTES / size_of::<T>());
        pages.for_each(|page| prefetch_later_page(page.as_ptr()));
        isa.run(
            #[inline(always)]
            || (marks.iter_mut().zip(run)).for_each(|(mark, &value)| *mark = plus(0, value) as u8),
        );
        let word = |at: usize| u64::from_le_bytes(marks[at..at + WORD].try_into().unwrap());
        for (count, first) in counts.iter_mut().zip((0..).step_by(lda)) {
            let words = (first..first + whole).step_by(WORD).map(word);
            let sums = words.fold(word(first + whole) & in_column, u64::wrapping_add);
            *count = (sums.wrapping_mul(u64::MAX / 255) >> 56) as u32;
        }
    }
}

/// Counts the first `counts.len()` rows of `n` columns, sharing out the columns if they are many.
fn count_rows<T: Scalar>(isa: Isa, a: &[T], n: usize, lda: usize, counts: &mut [u32]) {
    let rows = counts.len();
    let add = |counts: &mut [u32], others: &[u32]| {
        (counts.iter_mut().zip(others)).for_each(|(sum, &other)| *sum = sum.wrapping_add(other));
    };
    if is_worth_sharing(rows * n * size_of::<T>()) {
        let (half, mut others) = (n / 2, vec![0; rows]);
        rayon::join(
            || count_rows(isa, a, half, lda, counts),
            || count_rows(isa, &a[half * lda..], n - half, lda, &mut others),
        );
        return add(counts, &others);
    }
    counts.fill(0);
    let mut done = 0;
    if lda <= 4 * CLOSE && lda <= 2 * rows && n > 4 * CLOSE {
        // So many columns make a whole number of vectors. The last column may have no padding.
        let together = (4 * CLOSE / lda).next_multiple_of(LANES);
        let (mut long, runs) = (vec![0; together * lda], (n - 1) / together);
        add_columns(isa, a, runs, long.len(), &mut long);
        long.chunks(lda).for_each(|part| add(counts, part));
        done = runs * together;
    }
    add_columns(isa, &a[done * lda..], n - done, lda, counts);
}

/// Columns from four places at a time spare stores of the counts, and keep more reads in flight.
fn add_columns<T: Scalar>(isa: Isa, a: &[T], n: usize, lda: usize, counts: &mut [u32]) {
    isa.run(
        #[inline(always)]
        || {
            let (rows, quarter) = (counts.len(), n / 4);
            let column = |index: usize| &a[index * lda..][..rows];
            for first in 0..quarter {
                let [w, x, y, z] = [0, 1, 2, 3].map(|part| column(first + part * quarter));
                for ((((count, &w), &x), &y), &z) in counts.iter_mut().zip(w).zip(x).zip(y).zip(z) {
                    *count = plus(plus(plus(plus(*count, w), x), y), z);
                }
            }
            for index in 4 * quarter..n {
                for (count, &value) in counts.iter_mut().zip(column(index)) {
                    *count = plus(*count, value);
                }
            }
        },
    );
}

/// `count`, and one more if `value` is not zero, with no branch on the data.
#[inline(always)]
fn plus<T: Scalar>(count: u32, value: T) -> u32 {
    // A zero has no bit set but the sign of each part.
    let is_nonzero = match T::PRECISION {
        Precision::S => cast::<T, u32>(value) << 1 != 0,
        Precision::D => cast::<T, u64>(value) << 1 != 0,
        Precision::C => cast::<T, u64>(value) & 0x7FFF_FFFF_7FFF_FFFF != 0,
        Precision::Z => {
            let [re, im] = cast::<T, [u64; 2]>(value);
            (re | im) << 1 != 0
        }
    };
    count.wrapping_add(is_nonzero.into())
}
