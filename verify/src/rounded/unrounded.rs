//! Finds the elements that no sound device rounds, among others that it does.

use designs::Dtype;
use kernels::cpu::gemm::Update::{Accumulate, Overwrite};

use super::emulation::Part;
use super::limits::{Expectation, HALF_ULP, WorstCase};
use crate::exact::largest_exact_sum;
use crate::selection::all;
use crate::simd::{each, update};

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
/// the `worst` case do in C's type, in any order.
pub(super) fn retain(at: &mut Vec<usize>, part: Part, expected: &[Expectation], worst: WorstCase) {
    let [in_f32, in_output] = [Dtype::F32, part.2].map(|dtype| largest_exact_sum(dtype) as f32);
    let holds = |one: &Expectation, grain: f32, more: f32| {
        one.lost == 0.0 && (one.reach + more).min(one.magnitude) <= in_output * grain
    };
    at.retain(|&at| holds(&expected[at], grain(expected[at].reference), 0.0));
    // The device may stop in the middle of a guessed k-tile, unless that only halves its sum.
    let (k, step) = (part.k(), worst.step);
    let stop = step.div_ceil(1 + usize::from(worst.is_guess));
    let [mut tile, mut half, mut beyond] = [(); 3].map(|()| part.zeros());
    let mut finest = vec![f32::INFINITY; tile.len()];
    for depth in [GLANCE, k] {
        let fineness = fineness(part, if at.is_empty() { 0 } else { depth });
        let least = in_f32 * f32::MIN_POSITIVE;
        at.retain(|&at| fineness[at] * expected[at].magnitude.max(least) < 1.0);
    }
    part.panels(&all(if at.is_empty() { 0 } else { k }), |panels| {
        for ks in panels.segments(&[step, stop]) {
            panels.multiply(&ks, Accumulate, &mut tile);
            if ks.end.is_multiple_of(step) || ks.end == k {
                at.retain(|&at| {
                    let half = half[at] * f32::from(2.0 * half[at] != tile[at]);
                    finest[at] = finest[at].min(grain(tile[at])).min(grain(half));
                    beyond[at] = beyond[at].max(half.abs());
                    holds(&expected[at], finest[at], beyond[at])
                });
                tile.fill(0.0);
            }
            if ks.end.is_multiple_of(stop) {
                half.copy_from_slice(&tile);
            }
        }
    });
}

/// For each element, one over a magnitude up to which f32 adds its first `depth` terms exactly.
/// No term's grain is finer than one over the sum of the grains' reciprocals.
pub(super) fn fineness(part: Part, depth: usize) -> Vec<f32> {
    let (mut sums, mut most) = (part.zeros(), part.zeros());
    part.panels(&all(depth.min(part.k())), |panels| {
        let reciprocals = panels.map(|_, values| each(values, |value| grain(value).recip()));
        reciprocals.multiply(&panels.ks, Overwrite, &mut sums);
        update(&mut most, &sums, |most, sum| {
            most.max(sum.min(f32::INFINITY) * HALF_ULP)
        });
    });
    most
}
