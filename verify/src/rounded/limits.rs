//! How far each element of a correct device's C can be from the product, and from a model.

use designs::Dtype;
use kernels::cpu::gemm::Update;

use super::arithmetic::{Arithmetic, BF16_ULP};
use super::emulation::{Modelled, Panels};
use crate::Operands;
use crate::selection::Block;
use crate::simd::vectorised;

/// Ulps of its largest partial sum by which an element may leave a model that the device follows.
/// Another order of f32 sums tips a rounding now and then, and each tip moves C by one at most.
const SLACK_ULPS: f32 = 8.0;

/// The share of a value that rounding to the nearest f32 can lose.
const HALF_ULP: f32 = f32::EPSILON / 2.0;

/// What the worst-case bound allows a device to do.
#[derive(Clone, Copy, Debug)]
pub(super) struct WorstCase {
    /// Terms between narrowings.
    pub(super) step: usize,
    /// The share of a partial sum that one narrowing can lose; zero for an f32 C.
    pub(super) loss: f32,
    pub(super) bfp16: bool,
    /// Whether terms may be summed in another order than rising k.
    pub(super) any_order: bool,
    /// See [`Exactness::Rounded`](crate::exact::Exactness::Rounded).
    pub(super) unit: Option<f32>,
    /// Whether the sample rounds so seldom that it cannot tell the device's model from others.
    pub(super) any_model: bool,
}

/// What is known of one element before C is looked at.
#[derive(Clone, Copy, Debug)]
pub(super) struct Expectation {
    pub(super) reference: f32,
    pub(super) modelled: f32,
    /// The sum of the terms' magnitudes, or the largest f32 if that overflows. Where it is zero,
    /// C says nothing about the arithmetic.
    pub(super) magnitude: f32,
    /// No correct device is further from `reference`. If it is not finite, it vouches for nothing.
    pub(super) bound: f32,
    /// An f32 sum in any order, under any rounding, is seldom further from `reference`.
    pub(super) f32_noise: f32,
    /// This close to `modelled`, an element counts as reproduced.
    pub(super) close: f32,
    /// One block that a device converts to bfp16 differently moves an element no further.
    pub(super) one_block: f32,
    /// No device that follows the model is further from `modelled`.
    pub(super) slack: f32,
}

/// The sums over k from which a block's expectations follow.
struct Sums {
    reference: Vec<f32>,
    /// The largest magnitude of a partial sum.
    peak: Vec<f32>,
    /// The most that narrowing can have lost.
    drift: Vec<f32>,
    magnitude: Vec<f32>,
    /// `magnitude` with each input enlarged by the most that bfp16 can change it.
    enlarged: Vec<f32>,
}

impl Sums {
    fn add(&mut self, terms: &[f32], loss: f32) {
        let running = self
            .reference
            .iter_mut()
            .zip(&mut self.peak)
            .zip(&mut self.drift);
        vectorised(
            #[inline(always)]
            || {
                for (((sum, peak), drift), term) in running.zip(terms) {
                    *sum += term;
                    *peak = if sum.abs() > *peak { sum.abs() } else { *peak };
                    *drift += loss * (sum.abs() + *drift);
                }
            },
        );
    }

    fn add_magnitudes(&mut self, panels: &Panels, bfp16: bool) {
        let magnitudes = panels.map(|_, values| values.iter().map(|value| value.abs()).collect());
        magnitudes.multiply(&panels.ks, Update::Accumulate, &mut self.magnitude);
        if bfp16 {
            let enlarged = magnitudes.map(|panel, values| {
                let units = panel.bfp16_units(values).into_iter().zip(values);
                units
                    .map(|(unit, &value)| if value == 0.0 { 0.0 } else { value + unit })
                    .collect()
            });
            enlarged.multiply(&panels.ks, Update::Accumulate, &mut self.enlarged);
        }
    }
}

/// The expectation of each element of `block`, row by row.
pub(super) fn expect(
    operands: &Operands,
    block: &Block,
    arithmetic: Arithmetic,
    worst: WorstCase,
    dtype_out: Dtype,
) -> Vec<Expectation> {
    let k = operands.a.cols();
    let [reference, peak, drift, magnitude, enlarged, mut terms] =
        [(); 6].map(|()| vec![0.0; block.len()]);
    let mut sums = Sums {
        reference,
        peak,
        drift,
        magnitude,
        enlarged,
    };
    let mut modelled = Modelled::new(arithmetic, dtype_out, k, block.len());
    Panels::for_each(operands, block, |panels| {
        sums.add_magnitudes(panels, worst.bfp16);
        let converted = panels.converted(arithmetic);
        for ks in panels.segments([arithmetic.step, worst.step]) {
            panels.multiply(&ks, Update::Overwrite, &mut terms);
            let stores = ks.end.is_multiple_of(worst.step) || ks.end == k;
            sums.add(&terms, if stores { worst.loss } else { 0.0 });
            if let Some(converted) = &converted {
                converted.multiply(&ks, Update::Overwrite, &mut terms);
            }
            modelled.add(&mut terms, ks.end);
        }
    });
    limits(&sums, &modelled, worst)
}

fn limits(sums: &Sums, modelled: &Modelled, worst: WorstCase) -> Vec<Expectation> {
    let k = modelled.k as f32;
    // One f32 ulp a term for the device, and half of one for the reference.
    let f32_share = (1.5 * k * f32::EPSILON).exp_m1();
    // Each narrowing also loses a share of the error so far.
    let growth = (1.0 + worst.loss)
        .powf(modelled.k.div_ceil(worst.step) as f32)
        .min(1e20);
    let underflow = k * f32::MIN_POSITIVE;
    let expectation = |index: usize| {
        // The error of an f32 sum follows from its partial sums, and those of a finite C are finite.
        // Small factors come first below, so that nothing overflows on the way.
        let (magnitude, peak) = (sums.magnitude[index].min(f32::MAX), sums.peak[index]);
        let bfp16 = (sums.enlarged[index] - magnitude).max(0.0);
        let mut inputs = bfp16 + f32_share * (magnitude + bfp16);
        if modelled.arithmetic.narrow_terms {
            inputs += worst.loss * magnitude;
        }
        // In another order the partial sums wander elsewhere: about three standard deviations, and
        // where terms cancel, by as much as the result itself.
        let size = sums.reference[index].abs();
        let wander = if worst.any_order {
            (4.0 / k.sqrt() * magnitude + size.min((magnitude - size).abs())).min(f32::MAX)
        } else {
            0.0
        };
        // A device that narrows once more, as in joining partial sums, can still seem to follow a model.
        let joining = if worst.step < modelled.k {
            worst.loss * peak
        } else {
            0.0
        };
        let bound =
            sums.drift[index] + joining + growth * inputs + (growth - 1.0) * wander + underflow;

        let f32_noise = HALF_ULP * k.sqrt() * magnitude + HALF_ULP * k * peak + underflow;
        let doubt = modelled.doubt[index];
        // Devices differ in the corners of the bfp16 conversion, such as a mantissa that overflows.
        let conversion = 2.0 * bfp16 / k.sqrt();
        let (close, slack) = match worst.unit {
            _ if !modelled.narrows => (f32_noise, SLACK_ULPS * f32_noise + conversion),
            // Every partial sum is a whole number of units that bf16 holds, with room to spare.
            Some(unit) if peak <= 128.0 * unit => (0.0, 0.0),
            _ if worst.any_model => (doubt, 2.0 * bound),
            _ => {
                let largest = peak.max(modelled.sums[index].abs());
                (
                    doubt,
                    doubt + SLACK_ULPS * (BF16_ULP * largest + f32_noise) + conversion,
                )
            }
        };
        let [close, slack] =
            [close, slack].map(|limit| if limit.is_finite() { limit } else { 0.0 });
        // The block may hold the largest term, and tip a rounding as well.
        let tipped = 2.0 * worst.loss * modelled.sums[index].abs();
        Expectation {
            reference: sums.reference[index],
            modelled: modelled.sums[index],
            magnitude,
            bound,
            f32_noise,
            close,
            one_block: close + conversion + tipped,
            slack,
        }
    };
    (0..sums.reference.len()).map(expectation).collect()
}
