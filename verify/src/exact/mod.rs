//! The comparison that allows no difference, and the test of whether it applies.

mod factors;
mod freivalds;
mod full;
mod integers;
mod whole_floats;

use designs::{Dtype, Shape};

use super::judgement::{Comparison, Failure, Judgement};
use super::rounded::{Arithmetic, emulate};
use super::selection::Block;
use super::{Mode, Operands, Settings};
use crate::matrix::{Matrix, with_elements};
pub(super) use factors::{Exactness, Factors};
pub(super) use whole_floats::{BFP16_LARGEST, largest_exact_sum};

/// Multiply-adds up to which `auto` compares in full, as the C++ host does.
const ALWAYS_FULL: f64 = (1u64 << 30) as f64;

impl<'a> Exactness<'a> {
    pub(super) fn of(operands: &'a Operands, dtype_out: Dtype, bfp16: bool) -> Self {
        match dtype_out.is_float() {
            true => whole_floats::classify(operands, dtype_out, bfp16),
            false => Self::Whole(Factors::of_integers(operands)),
        }
    }
}

impl Factors<'_> {
    pub(super) fn judge(&self, c: &Matrix, settings: &Settings) -> Judgement {
        let shape = Shape::new(c.rows(), self.a.cols(), c.cols());
        let mode = match settings.mode {
            Mode::Auto if shape.macs() <= ALWAYS_FULL.max(freivalds::cost(shape)) => Mode::Full,
            Mode::Auto => Mode::Stochastic,
            chosen => chosen,
        };
        let expected = match mode {
            Mode::Stochastic => freivalds::corrected(self, c, settings),
            _ => full::corrected(self, c),
        };
        let failure = expected.and_then(|expected| compare(c, expected));
        Judgement::new(mode, Comparison::Exact, c, failure)
    }
}

/// Judges a C that [`Exactness::Selection`] describes. Its values span too many bits for
/// Freivalds' check, so every mode compares in full.
pub(super) fn judge_selection(operands: &Operands, c: &Matrix) -> Judgement {
    let block = Block::spanning(0..c.rows(), 0..c.cols());
    let expected = emulate(operands, &block, Arithmetic::IDEAL, c.dtype());
    Judgement::new(Mode::Full, Comparison::Exact, c, compare(c, expected))
}

/// Compares values rather than bits, so that -0 equals +0 and NaN equals nothing.
fn compare(c: &Matrix, expected: Matrix) -> Option<Failure> {
    fn differences<T: bytemuck::Pod + PartialEq>(actual: &[T], expected: &[u8]) -> Vec<bool> {
        let pairs = actual.iter().zip(bytemuck::cast_slice::<u8, T>(expected));
        pairs.map(|(actual, expected)| actual != expected).collect()
    }
    if c.bytes() == expected.bytes() {
        return None;
    }
    let wrong = with_elements!(c.elements(), values => differences(values, expected.bytes()));
    wrong.contains(&true).then_some(Failure {
        expected,
        wrong,
        rounded: None,
    })
}
