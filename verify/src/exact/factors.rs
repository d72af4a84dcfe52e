//! Operands in the forms that allow an exact comparison.

use std::borrow::Cow;

use designs::Dtype;
use kernels::cpu::gemm::Threads;

use super::integers::{factor, times, to_matrix};
use crate::Operands;
use crate::matrix::Matrix;

/// What the operands say about whether a correct device rounds.
pub(crate) enum Exactness<'a> {
    /// Integers, or floats whose every partial sum is a small whole number of some unit.
    Whole(Factors<'a>),
    /// Every element of C is one element of an operand, scaled by a power of two.
    Selection,
    /// It may round.
    Rounded,
}

/// A and B as integers: C is their product modulo 2^32, times `unit`.
pub(crate) struct Factors<'a> {
    pub(super) a: Cow<'a, Matrix>,
    pub(super) b: Cow<'a, Matrix>,
    pub(super) unit: f32,
}

impl<'a> Factors<'a> {
    pub(crate) fn of_integers(operands: &'a Operands) -> Self {
        Self {
            a: Cow::Borrowed(&operands.a),
            b: Cow::Borrowed(&operands.b),
            unit: 1.0,
        }
    }

    /// The product as a device with this output type writes it.
    pub(crate) fn product(&self, dtype_out: Dtype) -> Matrix {
        let sums = times(factor(&self.a), factor(&self.b), Threads::All);
        to_matrix(sums, (self.a.rows(), self.b.cols()), dtype_out, self.unit)
    }
}
