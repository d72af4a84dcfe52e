//! Sums of absolute values.
//!
//! A vector is halved until the parts are short, so the order of the additions depends on its
//! length alone, never on the threads or the alignment, and the error grows with log n.

use rayon::prelude::*;

use crate::asum::{ArgumentError, Batch, Vectors};
use crate::{Complex64, Real, Scalar};

/// Independent sums in the innermost loop, enough to hide the latency of an addition.
const LANES: usize = 32;
/// The most elements that are summed without halving.
const LEAF: usize = 1024;
/// The least elements that are worth handing to another thread.
const TASK: usize = 1 << 16;

/// Writes the sum of |re| + |im| over each vector to `result`.
pub fn asum<T: Scalar>(
    batch: Batch,
    x: Vectors<&[T]>,
    result: &mut [T::Real],
) -> Result<(), ArgumentError> {
    let result = batch.result(result)?;
    batch.check(&x, |array| array.len())?;
    if batch.is_empty() {
        result.fill(T::Real::default());
        return Ok(());
    }
    let (n, incx) = (batch.n as usize, batch.incx as usize);
    let per_task = TASK.div_ceil(n);
    let task = |(task, sums): (usize, &mut [T::Real])| {
        for (sum, index) in sums.iter_mut().zip(task * per_task..) {
            let vector = match x {
                Vectors::Separate(arrays) => arrays[index],
                Vectors::Strided { data, stride } => &data[index * stride as usize..],
            };
            *sum = Scalar::narrow(Complex64::from(halves(vector, n, incx)));
        }
    };
    result.par_chunks_mut(per_task).enumerate().for_each(task);
    Ok(())
}

fn halves<T: Scalar>(x: &[T], n: usize, incx: usize) -> f64 {
    if n <= LEAF {
        return match incx {
            1 => contiguous::<T::Real>(bytemuck::cast_slice(&x[..n])),
            _ => strided(x, n, incx),
        };
    }
    let half = (n / 2).next_multiple_of(LANES);
    let first = || halves(x, half, incx);
    let second = || halves(&x[half * incx..], n - half, incx);
    let (first, second) = match n > TASK {
        true => rayon::join(first, second),
        false => (first(), second()),
    };
    first + second
}

fn contiguous<R: Real>(parts: &[R]) -> f64 {
    let (rows, rest) = parts.as_chunks::<LANES>();
    let rest = rest.iter().map(|part| part.abs().into()).sum();
    if rows.is_empty() {
        return rest;
    }
    let mut sums = [R::default(); LANES];
    for row in rows {
        for (sum, part) in sums.iter_mut().zip(row) {
            *sum += part.abs();
        }
    }
    rest + fold(sums).into()
}

fn strided<T: Scalar>(x: &[T], n: usize, incx: usize) -> f64 {
    let term = |index: usize| x[index * incx].widen().l1_norm();
    let mut sums = [0.0; 8];
    let whole = n - n % sums.len();
    for first in (0..whole).step_by(sums.len()) {
        for (sum, index) in sums.iter_mut().zip(first..) {
            *sum += term(index);
        }
    }
    fold(sums) + (whole..n).map(term).sum::<f64>()
}

/// Adds a power of two of values in pairs.
fn fold<R: Real, const N: usize>(mut values: [R; N]) -> R {
    for level in (0..N.ilog2()).rev() {
        let (low, high) = values.split_at_mut(1 << level);
        low.iter_mut().zip(high).for_each(|(a, b)| *a += *b);
    }
    values[0]
}
