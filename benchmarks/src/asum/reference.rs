//! The sums in twice the precision of f64, and the comparison with them.

use kernels::{Real, Scalar};
use rayon::prelude::*;

use super::{Initialization, Problem};
use crate::gpu::{Findings, PointerMode};

/// The relative error that hipBLAS's test allows, in units of epsilon.
const TOLERANCE: f64 = 20.0;
/// The elements that one thread sums at a time.
const CHUNK: usize = 1 << 16;

/// What is known of the order in which a kernel adds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    /// A shallow tree, the same in every call.
    Fixed,
    /// Perhaps long chains, whose error grows as the root of their length.
    Unknown,
}

pub(super) struct Reference {
    sums: Vec<f64>,
    n: usize,
    integers: bool,
}

impl Reference {
    pub(super) fn new<T: Scalar>(problem: &Problem, x: &[T]) -> Self {
        let (n, stride, incx) = (problem.len(), problem.stride() as usize, problem.batch.incx);
        let sum = |vector: usize| {
            let chunk = |chunk: usize| {
                let indices = chunk * CHUNK..n.min((chunk + 1) * CHUNK);
                let values =
                    indices.map(|index| x[vector * stride + index * incx as usize].widen());
                values.fold(Wide::default(), |sum, value| {
                    match T::PRECISION.is_complex() {
                        true => sum.plus(value.re.abs()).plus(value.im.abs()),
                        false => sum.plus(value.re.abs()),
                    }
                })
            };
            let sum = match n.div_ceil(CHUNK) {
                1 => chunk(0),
                chunks => (0..chunks)
                    .into_par_iter()
                    .map(chunk)
                    .reduce(Wide::default, Wide::join),
            };
            sum.high + sum.low
        };
        Self {
            sums: (0..problem.batch.sums()).into_par_iter().map(sum).collect(),
            n,
            integers: problem.initialization == Initialization::RandInt,
        }
    }

    /// Checks a kernel's two outputs, and returns the largest relative error of each.
    pub(super) fn check<R: Real>(
        &self,
        name: &str,
        order: Order,
        outputs: &[(PointerMode, Vec<R>); 2],
        findings: &mut Findings,
    ) -> [(PointerMode, f64); 2] {
        let tolerance = match order {
            Order::Fixed => TOLERANCE,
            Order::Unknown => TOLERANCE.max((self.n as f64).sqrt()),
        };
        let mut largest = outputs.each_ref().map(|(mode, _)| (*mode, 0.0));
        for (index, &expected) in self.sums.iter().enumerate() {
            // Integers add without rounding, in any order, while the sum fits the significand.
            let exact = self.integers && expected * R::EPSILON < 2.0;
            let allowed = if exact {
                0.0
            } else {
                tolerance * R::EPSILON * expected
            };
            let found = outputs.each_ref().map(|(_, sums)| sums[index].into());
            let mut right = true;
            for ((mode, largest), found) in largest.iter_mut().zip(found) {
                let error = if found.is_nan() {
                    f64::INFINITY
                } else {
                    (found - expected).abs()
                };
                *largest = f64::max(*largest, error / expected);
                if error > allowed && std::mem::take(&mut right) {
                    findings.wrong(|| {
                        format!(
                            "{name}, result on the {}: sum {index} is {found}, expected {expected} \
                             within {allowed:.1e}",
                            mode.name()
                        )
                    });
                }
            }
            if let [first, second] = found
                && right
                && order == Order::Fixed
                && first != second
            {
                findings.wrong(|| format!("{name}: sum {index} was {first} and then {second}"));
            }
        }
        largest
    }
}

/// A sum, and what rounding has dropped from it.
#[derive(Clone, Copy, Default)]
struct Wide {
    high: f64,
    low: f64,
}

impl Wide {
    /// Knuth's two-sum.
    fn plus(self, term: f64) -> Self {
        let high = self.high + term;
        let taken = high - self.high;
        let dropped = (self.high - (high - taken)) + (term - taken);
        Self {
            high,
            low: self.low + dropped,
        }
    }

    fn join(self, other: Self) -> Self {
        self.plus(other.high).plus(other.low)
    }
}
