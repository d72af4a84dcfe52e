//! How far each element of a sound device's C can be from the product, and from a model.

use kernels::cpu::gemm::Update;

use super::arithmetic::Arithmetic;
use super::emulation::{Panels, Part};
use super::narrowing::{BF16_ULP, Narrowing, accumulate, flushed};
use crate::simd::{each, update};

/// The share of a value that rounding to the nearest f32 can lose.
pub(super) const HALF_ULP: f32 = f32::EPSILON / 2.0;

/// What bfp16 is taken to lose where the magnitudes overflow.
const MOST_LOST: f32 = f32::MAX / 32.0;

/// The most that a sound device does.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WorstCase {
    /// Terms between narrowings.
    pub(super) step: usize,
    /// Whether the step is only presumed, so that the device may stop in the middle of one.
    pub(super) is_guess: bool,
    /// The share of a partial sum that one narrowing can lose; zero for an f32 C.
    pub(super) loss: f32,
    pub(crate) bfp16: bool,
}

/// What is known of one element before C is looked at.
#[derive(Clone, Copy, Debug)]
pub(super) struct Expectation {
    pub(super) reference: f32,
    /// The sum of the terms' magnitudes, and the most that flushing and bfp16 can change it by.
    pub(super) magnitude: f32,
    pub(super) lost: f32,
    /// No sound device is further from `reference`.
    pub(super) bound: f32,
    /// In hardly any order of the k-tiles is a partial sum larger.
    pub(super) reach: f32,
    /// The mean magnitude of a k-tile's sum.
    pub(super) tile: f32,
    /// An f32 sum in any order, under any rounding, is seldom further from `reference`.
    pub(super) noise: f32,
    /// This close to a model, the element counts as reproduced.
    pub(super) close: f32,
    /// What one rounding moves the element by: of its largest sum, and of a block of its inputs.
    pub(super) tip: f32,
}

/// The product of a block. With a `worst` case, which costs as much again, also the sums over k
/// from which its expectations follow.
#[derive(Default)]
pub(super) struct Sums {
    pub(super) worst: Option<WorstCase>,
    pub(super) reference: Vec<f32>,
    magnitude: Vec<f32>,
    lost: Vec<f32>,
    /// The largest magnitude of a partial sum, and the sum of the k-tiles' magnitudes.
    pub(super) peak: Vec<f32>,
    swing: Vec<f32>,
    /// The partial sums to which so little was added that the accumulator's own rounding decides
    /// which way they go.
    doubt: Vec<f32>,
}

impl Sums {
    /// The sums, and the block as `model` gives it.
    pub(super) fn of(part: Part, model: Arithmetic, worst: Option<WorstCase>) -> (Self, Vec<f32>) {
        let mut sums = Self::default();
        (sums.worst, sums.reference) = (worst, part.zeros());
        sums.peak = part.zeros();
        if worst.is_some() {
            [sums.magnitude, sums.lost, sums.swing, sums.doubt] = [(); 4].map(|()| part.zeros());
        }
        let modelled = part.run(&[model], Some(&mut sums)).remove(0);
        (sums, modelled)
    }

    /// Adds a k-tile.
    pub(super) fn add(&mut self, terms: &[f32]) {
        accumulate(&mut self.reference, terms, None);
        let (sums, pairs) = (&self.reference, terms.iter().zip(&self.reference));
        update(&mut self.swing, terms, |swing, term| swing + term.abs());
        update(&mut self.peak, sums, |peak, sum| peak.max(sum.abs()));
        update(&mut self.doubt, pairs, |doubt, (&term, sum)| {
            let is_absorbed = (term != 0.0) & (term.abs() * 65536.0 < sum.abs());
            doubt + if is_absorbed { sum.abs() } else { 0.0 }
        });
    }

    pub(super) fn add_sizes(&mut self, panels: &Panels) {
        let Some(worst) = self.worst else { return };
        let (sizes, ks) = (panels.map(|_, values| each(values, f32::abs)), &panels.ks);
        let any_tiny =
            |values: &[f32]| values.iter().fold(false, |any, &x| any | (flushed(x) != x));
        if !(worst.bfp16 || any_tiny(&sizes.a) || any_tiny(&sizes.b)) {
            return sizes.multiply(ks, Update::Accumulate, &mut self.magnitude);
        }
        let enlarged = panels.map(|panel, values| {
            let mut sizes = each(values, |x| x.abs() + (x - flushed(x)).abs());
            let units = (worst.bfp16).then(|| panel.bfp16_units(values, Narrowing::Ceiling));
            update(&mut sizes, &units.unwrap_or_default(), |size, unit| {
                size + unit * f32::from((size / unit).floor() * unit != size)
            });
            sizes
        });
        let [mut plain, mut larger] = [(); 2].map(|()| vec![0.0; self.lost.len()]);
        sizes.multiply(ks, Update::Overwrite, &mut plain);
        enlarged.multiply(ks, Update::Overwrite, &mut larger);
        accumulate(&mut self.magnitude, &plain, None);
        let pairs = larger.iter().zip(&plain);
        update(&mut self.lost, pairs, |lost, (x, y)| {
            lost + (x - y).abs().min(MOST_LOST)
        });
    }

    /// The expectation of each element, row by row, if it has `k` terms.
    pub(super) fn expectations(&self, k: usize) -> Vec<Expectation> {
        let Some(worst) = self.worst else {
            return Vec::new();
        };
        let (count, k) = (k.div_ceil(worst.step) as f32, k as f32);
        // One f32 ulp a term for the device, and half of one for the reference.
        let f32_share = (1.5 * k * f32::EPSILON).exp_m1();
        // Each narrowing, of a k-tile and of a sum of them, also loses a share of the error so far.
        let growth = (1.0 + worst.loss).powf(count + 1.0).min(1e20) - 1.0;
        let (ulp, root_k) = (BF16_ULP * f32::from(worst.loss > 0.0), k.sqrt());
        let blocks = f32::from(worst.bfp16) * (0.5 / root_k).max(8.0 / k);
        // Small factors come first below, so that nothing overflows on the way.
        let expectation = |at: usize| {
            let sums = [&self.magnitude, &self.lost, &self.swing, &self.doubt];
            let [magnitude, lost, swing, doubt] = sums.map(|sums| sums[at].min(f32::MAX));
            let (reference, peak) = (self.reference[at], self.peak[at]);
            // No partial sum passes the total of the positive k-tiles, or of the negative ones.
            let furthest = swing / 2.0 + reference.abs() / 2.0;
            let size = peak.max(swing / count.sqrt());
            let inputs = lost + f32_share * magnitude + f32_share * lost;
            let tiny = f32::MIN_POSITIVE * f32::from(magnitude > 0.0);
            let noise = HALF_ULP * root_k * magnitude + HALF_ULP * k * peak + root_k / 4.0 * tiny;
            Expectation {
                reference,
                magnitude,
                lost,
                bound: (growth * furthest + growth * inputs + inputs + k * tiny).min(f32::MAX),
                reach: furthest.min(4.0 * size),
                tile: swing / count,
                noise,
                close: noise + ulp * doubt,
                tip: noise + ulp * size + blocks * lost,
            }
        };
        (0..self.reference.len()).map(expectation).collect()
    }
}
