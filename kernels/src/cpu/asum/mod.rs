//! Sums of absolute values.
//!
//! A vector is halved until the parts are short, so the order of the additions depends on its
//! length alone, never on the threads, the address or the instructions, and the error grows with
//! log n.

mod leaf;
#[cfg(target_arch = "x86_64")]
mod x86;

use rayon::prelude::*;

use super::{Isa, TASK_BYTES, is_worth_sharing};
use crate::asum::{ArgumentError, Batch, Vectors};
use crate::{Complex64, Scalar};

/// More than the share of the last cache that a core can expect.
const CACHED_BYTES: usize = 32 << 20;

/// Writes the sum of |re| + |im| over each vector to `result`.
#[inline]
pub fn asum<T: Scalar>(
    batch: Batch,
    x: Vectors<&[T]>,
    result: &mut [T::Real],
) -> Result<(), ArgumentError> {
    asum_with(Isa::best(), batch, x, result)
}

/// [`asum`] with chosen instructions.
#[inline(always)]
pub fn asum_with<T: Scalar>(
    isa: Isa,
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
    let bytes = n * size_of::<T>();
    let all_bytes = bytes.saturating_mul(result.len());
    let reader = Reader {
        isa,
        incx,
        uncached: all_bytes > CACHED_BYTES,
    };
    if is_worth_sharing(all_bytes) {
        reader.share(x, n, result);
    } else {
        reader.write(x, n, 0, result);
    }
    Ok(())
}

/// How the vectors of one batch are read.
#[derive(Clone, Copy)]
struct Reader {
    isa: Isa,
    incx: usize,
    uncached: bool,
}

impl Reader {
    /// Out of line, so that a short call keeps its arguments in registers.
    #[inline(never)]
    fn share<T: Scalar>(self, x: Vectors<&[T]>, n: usize, sums: &mut [T::Real]) {
        let per_task = TASK_BYTES.div_ceil(n * size_of::<T>());
        let tasks = sums.par_chunks_mut(per_task).enumerate();
        tasks.for_each(|(task, sums)| self.write(x, n, task * per_task, sums));
    }

    /// Writes the sums of the vectors from the `first` on.
    #[inline(always)]
    fn write<T: Scalar>(self, x: Vectors<&[T]>, n: usize, first: usize, sums: &mut [T::Real]) {
        for (sum, index) in sums.iter_mut().zip(first..) {
            let vector = match x {
                Vectors::Separate(arrays) => arrays[index],
                Vectors::Strided { data, stride } => &data[index * stride as usize..],
            };
            let mut total = self.sum(vector, n);
            // Which NaN an addition returns depends on the order of its operands.
            if total.is_nan() {
                std::hint::cold_path();
                total = f64::NAN;
            }
            *sum = Scalar::narrow(Complex64::from(total));
        }
    }

    #[inline(always)]
    fn sum<T: Scalar>(self, x: &[T], n: usize) -> f64 {
        match (n * size_of::<T>() <= leaf::BYTES, self.incx) {
            (true, 1) => {
                leaf::contiguous::<T::Real>(self.isa, bytemuck::cast_slice(&x[..n]), self.uncached)
            }
            (true, _) => leaf::strided(x, n, self.incx),
            (false, _) => self.sum_halves(x, n),
        }
    }

    fn sum_halves<T: Scalar>(self, x: &[T], n: usize) -> f64 {
        let half = (n / 2).next_multiple_of(leaf::BYTES / size_of::<T>());
        let first = || self.sum(x, half);
        let second = || self.sum(&x[half * self.incx..], n - half);
        let (first, second) = match is_worth_sharing(n * size_of::<T>()) {
            true => rayon::join(first, second),
            false => (first(), second()),
        };
        first + second
    }
}
