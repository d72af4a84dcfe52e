//! The sum of a short part of a vector.
//!
//! The terms are taken in rows of 256 bytes, and each place in a row has a running sum. After every
//! block of rows these are added to totals, which keeps the chains of roundings short. At the end
//! each total is added to the one half a row away, and so on down to one.

#![allow(unsafe_code)]

use bytemuck::cast_slice_mut;

use crate::cpu::isa::{Isa, Level};
use crate::dense::runs;
use crate::{Real, Scalar};

const ROW_BYTES: usize = 256;
pub(super) const BLOCK_ROWS: usize = 32;

/// The longest part.
pub(super) const BYTES: usize = 32 * BLOCK_ROWS * ROW_BYTES;

/// The blocks before the last. That one has a whole row at least, or else all the terms.
#[inline(always)]
pub(super) fn early_blocks<T>(x: &[T]) -> usize {
    size_of_val(x).saturating_sub(ROW_BYTES) / (BLOCK_ROWS * ROW_BYTES)
}

/// `uncached` says that `x`, and what follows it, must come from memory.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(super) fn contiguous<R: Real>(isa: Isa, x: &[R], uncached: bool) -> f64 {
    match isa.level() {
        Level::Portable => portable(x),
        // SAFETY: the CPU has the instructions of an `Isa`.
        #[cfg(target_arch = "x86_64")]
        Level::Avx2 => unsafe { super::x86::avx2(x, uncached) },
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        Level::Avx512 | Level::Vnni => unsafe { super::x86::avx512(x, uncached) },
    }
}

/// The plain form of the order, which the others must match.
fn portable<R: Real>(x: &[R]) -> f64 {
    let add = |sums: &mut [R], row: &[R]| {
        (sums.iter_mut().zip(row)).for_each(|(sum, term)| *sum += term.abs());
    };
    let row = ROW_BYTES / size_of::<R>();
    let (early, last) = x.split_at(early_blocks(x) * BLOCK_ROWS * row);
    let mut totals = [R::default(); ROW_BYTES / 4];
    for block in early.chunks(BLOCK_ROWS * row).chain([last]) {
        let mut sums = [R::default(); ROW_BYTES / 4];
        let mut rows = block.chunks_exact(row);
        rows.by_ref().for_each(|row| add(&mut sums, row));
        add(&mut sums, rows.remainder());
        add(&mut totals, &sums[..row]);
    }
    fold(&mut totals[..row]).into()
}

/// Wide vectors gain nothing on scattered elements, so all instruction sets share this loop.
pub(super) fn strided<T: Scalar>(x: &[T], n: usize, incx: usize) -> f64 {
    const SUMS: usize = 8;
    assert!((n - 1).checked_mul(incx).is_some_and(|last| last < x.len()));
    let mut sums = [T::default(); SUMS];
    let add = |sum: &mut T, index: usize| {
        // SAFETY: `index` is below `n`, and the last element was checked above.
        let mut term = [unsafe { *x.get_unchecked(index * incx) }];
        let parts: &mut [T::Real] = cast_slice_mut(&mut term);
        parts.iter_mut().for_each(|part| *part = part.abs());
        *sum += term[0];
    };
    let mut total = 0.0;
    for run in runs(0..n, 2 * BLOCK_ROWS * SUMS) {
        let whole = run.end - run.len() % SUMS;
        for first in (run.start..whole).step_by(SUMS) {
            (0..SUMS).for_each(|lane| add(&mut sums[lane], first + lane));
        }
        (whole..run.end).for_each(|index| add(&mut sums[0], index));
        total += fold(&mut std::mem::take(&mut sums)).widen().l1_norm();
    }
    total
}

/// Adds a power of two of values in pairs, each half of the way along from the other.
#[inline(always)]
pub(super) fn fold<T: Scalar>(values: &mut [T]) -> T {
    for level in (0..values.len().ilog2()).rev() {
        let (low, high) = values.split_at_mut(1 << level);
        low.iter_mut().zip(high).for_each(|(a, b)| *a += *b);
    }
    values[0]
}
