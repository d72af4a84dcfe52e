//! Finds the elements that no sound device rounds, among others that it does.

use designs::Dtype;
use kernels::cpu::gemm::Update::{Accumulate, Overwrite};

use super::emulation::Part;
use super::limits::Expectation;
use crate::exact::largest_exact_sum;
use crate::selection::all;
use crate::simd::each;

/// The terms that are looked at first. On real values they rule out every element.
const GLANCE: usize = 24;

/// The largest power of two that divides a value; infinite for zero.
#[inline(always)]
fn grain(value: f32) -> f32 {
    match value.abs().to_bits() {
        0 => f32::INFINITY,
        bits if bits << 9 == 0 => value.abs(),
        bits => value.abs() - f32::from_bits(bits & (bits - 1)),
    }
}

/// Keeps the elements `at` these indices whose terms add up exactly in f32, and whose k-tiles of
/// `step` terms do in C's type, in any order.
pub(super) fn retain(at: &mut Vec<usize>, part: Part, expected: &[Expectation], step: usize) {
    let [in_f32, in_output] = [Dtype::F32, part.2].map(|dtype| largest_exact_sum(dtype) as f32);
    let holds = |at: usize, value: f32| expected[at].reach <= in_output * grain(value);
    at.retain(|&at| expected[at].lost == 0.0 && holds(at, expected[at].reference));
    let (k, mut sums, mut tile) = (part.k(), part.zeros(), part.zeros());
    for (depth, is_whole) in [(GLANCE.min(k), false), (k, true)] {
        part.panels(&all(if at.is_empty() { 0 } else { depth }), |panels| {
            // No term's grain is finer than one over the sum of the grains' reciprocals.
            let reciprocals = panels.map(|_, values| each(values, |value| grain(value).recip()));
            reciprocals.multiply(&panels.ks, Overwrite, &mut sums);
            let least = in_f32 * f32::MIN_POSITIVE;
            at.retain(|&at| sums[at] * expected[at].magnitude.max(least) < in_f32);
            for ks in panels.segments(&[step]).filter(|_| is_whole) {
                panels.multiply(&ks, Accumulate, &mut tile);
                if ks.end.is_multiple_of(step) || ks.end == k {
                    at.retain(|&at| holds(at, tile[at]));
                    tile.fill(0.0);
                }
            }
        });
    }
}
