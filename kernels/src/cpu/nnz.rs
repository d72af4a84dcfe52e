//! Counts of non-zero elements. The test is a comparison with zero: NaN counts, and -0.0 does not.

use rayon::prelude::*;

use crate::Scalar;
use crate::nnz::{ArgumentError, Direction, Problem};

/// The least elements that are worth handing to another thread.
const TASK: usize = 1 << 16;
/// The rows that are counted together, so that their counts stay in the first-level cache.
const TILE_ROWS: usize = 4096;

/// Writes the count of each row or column of `a` to `counts`, and returns their total.
pub fn nnz<T: Scalar>(problem: Problem, a: &[T], counts: &mut [u32]) -> Result<u64, ArgumentError> {
    problem.check_matrix(a.len())?;
    let counts = problem.result(counts)?;
    if problem.is_empty() {
        counts.fill(0);
        return Ok(0);
    }
    let Problem { m, n, lda, .. } = problem;
    let total = |counts: &[u32]| counts.iter().copied().map(u64::from).sum::<u64>();
    Ok(match problem.direction {
        Direction::Row => {
            let tile = |(tile, counts): (usize, &mut [u32])| {
                count_rows(&a[tile * TILE_ROWS..], n, lda, counts);
                total(counts)
            };
            counts.par_chunks_mut(TILE_ROWS).enumerate().map(tile).sum()
        }
        Direction::Column => {
            let per_task = TASK.div_ceil(m);
            let task = |(task, counts): (usize, &mut [u32])| {
                for (count, column) in counts.iter_mut().zip(task * per_task..) {
                    *count = count_column(&a[column * lda..][..m]);
                }
                total(counts)
            };
            counts.par_chunks_mut(per_task).enumerate().map(task).sum()
        }
    })
}

fn count_column<T: Scalar>(column: &[T]) -> u32 {
    let count = |part: &[T]| part.iter().copied().map(is_nonzero).sum::<u32>();
    match column.len() > TASK {
        true => column.par_chunks(TASK).map(count).sum(),
        false => count(column),
    }
}

/// Counts the first `counts.len()` rows of `n` columns, sharing out the columns if they are many.
fn count_rows<T: Scalar>(a: &[T], n: usize, lda: usize, counts: &mut [u32]) {
    let rows = counts.len();
    // Each half needs counts of its own, so a task is made long beside the cost of adding them.
    if rows * n > 16 * TASK {
        let (half, mut others) = (n / 2, vec![0; rows]);
        rayon::join(
            || count_rows(a, half, lda, counts),
            || count_rows(&a[half * lda..], n - half, lda, &mut others),
        );
        counts
            .iter_mut()
            .zip(others)
            .for_each(|(count, other)| *count += other);
        return;
    }
    counts.fill(0);
    for column in a.chunks(lda).take(n) {
        for (count, &value) in counts.iter_mut().zip(column) {
            *count += is_nonzero(value);
        }
    }
}

/// 1 or 0, with no branch on the data.
fn is_nonzero<T: Scalar>(value: T) -> u32 {
    let parts: &[T::Real] = bytemuck::cast_slice(std::slice::from_ref(&value));
    parts
        .iter()
        .fold(0, |any, &part| any | u32::from(part != T::Real::default()))
}
