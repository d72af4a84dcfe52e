//! The sums in twice the precision of f64, and the comparison with them.

use kernels::{Real, Scalar};
use rayon::prelude::*;
use serde::Serialize;

use super::input::{Initialization, Problem};
use crate::harness::{PointerMode, Reference, Tally};
use crate::wide_sum::WideSum;

/// The relative error that hipBLAS's test allows, in units of epsilon.
const TOLERANCE: f64 = 20.0;
/// The elements that one thread sums at a time.
const CHUNK: usize = 1 << 16;

/// The largest relative error of a kernel's sums. That of a NaN is infinite.
#[derive(Clone, Copy, Default, Serialize)]
pub struct NormErrors {
    /// With the result on the host.
    pub norm_error_host_ptr: f64,
    /// With the result on the device.
    pub norm_error_device_ptr: f64,
}

pub(super) struct ExactSums {
    sums: Vec<f64>,
    n: usize,
    integers: bool,
}

impl ExactSums {
    pub(super) fn new<T: Scalar>(problem: &Problem, x: &[T]) -> Self {
        let (n, stride, incx) = (problem.len(), problem.stride() as usize, problem.incx);
        let sum = |vector: usize| {
            let chunk = |chunk: usize| {
                let indices = chunk * CHUNK..n.min((chunk + 1) * CHUNK);
                let values =
                    indices.map(|index| x[vector * stride + index * incx as usize].widen());
                values.fold(WideSum::default(), |sum, value| {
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
                    .reduce(WideSum::default, WideSum::join),
            };
            sum.total()
        };
        Self {
            sums: (0..problem.batch().sums())
                .into_par_iter()
                .map(sum)
                .collect(),
            n,
            integers: problem.initialization == Initialization::RandInt,
        }
    }
}

impl<R: Real> Reference<Vec<R>> for ExactSums {
    type Accuracy = NormErrors;

    /// Ours add in a shallow tree, the same in every call. A `peer`
    /// may add in long chains, whose error grows as the root of their length.
    fn check(
        &self,
        name: &str,
        peer: bool,
        outputs: &[(PointerMode, Vec<R>); 2],
        tally: &mut Tally,
    ) -> NormErrors {
        let tolerance = match peer {
            false => TOLERANCE,
            true => TOLERANCE.max((self.n as f64).sqrt()),
        };
        let mut largest = NormErrors::default();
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
            for ((mode, _), found) in outputs.iter().zip(found) {
                let largest = match mode {
                    PointerMode::Host => &mut largest.norm_error_host_ptr,
                    PointerMode::Device => &mut largest.norm_error_device_ptr,
                };
                let error = if found.is_nan() {
                    f64::INFINITY
                } else {
                    (found - expected).abs()
                };
                *largest = f64::max(*largest, error / expected);
                if error > allowed && std::mem::take(&mut right) {
                    tally.wrong(1, || {
                        format!(
                            "{name}, result on the {mode}: sum {index} is {found}, expected {expected} \
                             within {allowed:.1e}"
                        )
                    });
                }
            }
            if let [first, second] = found
                && right
                && !peer
                && first != second
            {
                tally.wrong(1, || {
                    format!("{name}: sum {index} was {first} and then {second}")
                });
            }
        }
        largest
    }
}
