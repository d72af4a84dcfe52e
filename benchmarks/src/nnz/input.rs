//! What is counted: the matrix and its values.

use std::borrow::Cow;

use kernels::{Complex64, Precision, Real, Scalar, nnz};
use measure::record::Work;
use rand::Rng;
use serde::Serialize;

use crate::harness::{PointerMode, generate};

/// A dense matrix to count.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Problem {
    /// The type of an element.
    pub precision: Precision,
    /// The sizes and the direction.
    #[serde(flatten)]
    pub shape: nnz::Problem,
    /// The chance that an element is not zero, from 0 to 1.
    pub density: f64,
    /// The mode that is timed. Both are verified.
    pub pointer_mode: PointerMode,
}

impl Problem {
    /// hipSPARSE's count: the matrix without its padding, and the counts.
    pub(super) fn work(&self) -> Work {
        let elements = self.shape.m as f64 * self.shape.n as f64;
        Work {
            flops: 0.0,
            bytes: elements * self.precision.bytes() as f64 + 4.0 * self.shape.counts() as f64,
        }
    }

    /// The array, with -1 in its padding. It holds the values on which a test for zero can go
    /// wrong: -0.0, NaN, subnormals, and complex numbers with one part zero.
    pub(super) fn generate<T: Scalar>(&self, seed: u64) -> Vec<T> {
        let nnz::Problem { m, lda, .. } = self.shape;
        let subnormal = match T::Real::EPSILON == f64::EPSILON {
            true => f64::from_bits(1),
            false => f32::from_bits(1).into(),
        };
        let nonzero = [1.0, -2.0, 3.0, -4.0, 5.0, -6.0, subnormal, f64::NAN];
        // A table, so that there is no branch on the data.
        let parts = [[0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, -0.0], nonzero];
        let threshold = (self.density * (1_u64 << 48) as f64) as u64;
        generate(self.shape.span() as usize, seed, |position, rng| {
            if lda > m && position % lda >= m {
                return T::narrow(Complex64::from(-1.0));
            }
            let bits = rng.next_u64();
            let kind = usize::from(bits >> 16 < threshold);
            let [first, second, both, swap] = [7, 7 << 3, 1 << 6, 1 << 7]
                .map(|mask: u64| ((bits & mask) >> mask.trailing_zeros()) as usize);
            let pair = [parts[kind][first], parts[kind & both][second]];
            let swap = if T::PRECISION.is_complex() { swap } else { 0 };
            T::narrow(Complex64::new(pair[swap], pair[1 - swap]))
        })
    }

    pub(super) fn without_padding<'a, T: Scalar>(&self, a: &'a [T]) -> Cow<'a, [T]> {
        let nnz::Problem { m, lda, .. } = self.shape;
        match lda > m {
            true => a
                .chunks(lda)
                .flat_map(|column| &column[..m])
                .copied()
                .collect(),
            false => a.into(),
        }
    }
}
