//! How far each element of a sound device's C can be from the product, and from a model.

use kernels::cpu::gemm::Update::{Accumulate, Overwrite};

use super::arithmetic::Arithmetic;
use super::emulation::{Panels, Part};
use super::narrowing::{BF16_ULP, HALF_ULP, Narrowing, accumulate, flushed, grain};
use crate::selection::all;
use crate::simd::{each, update};

/// Below this, f32 loses bits, and a device may flush.
const TINY: f32 = f32::MIN_POSITIVE;

/// The most that a sound device does.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WorstCase {
    /// Terms between narrowings.
    pub(super) step: usize,
    /// The share of a partial sum that one narrowing can lose; zero for an f32 C.
    pub(super) loss: f32,
    pub(crate) bfp16: bool,
}

/// What is known of one element before C is looked at.
#[derive(Clone, Copy, Debug)]
pub(super) struct Expectation {
    pub(super) reference: f32,
    /// No sound device is further from `reference`.
    pub(super) bound: f32,
    /// The mean magnitude of the k-tiles that add something.
    pub(super) tile: f32,
    /// Whether those are a few of many, whose order a sample of other elements need not show.
    pub(super) is_sparse: bool,
    /// The [`Sums::noise`]. This close to a model, the element counts as reproduced.
    pub(super) noise: f32,
    /// What one rounding moves the element by: of its largest sum, and of a block of its inputs.
    pub(super) tip: f32,
}

impl Expectation {
    pub(super) fn admits(&self, value: f32) -> bool {
        (value - self.reference).abs() <= self.bound
    }
}

/// The sums over k of a block, element by element. Those that are empty are not kept.
#[derive(Default)]
pub(super) struct Sums {
    pub(super) worst: Option<WorstCase>,
    k: usize,
    pub(super) reference: Vec<f32>,
    /// The largest magnitude of a partial sum.
    peak: Vec<f32>,
    /// Of the k-tiles: the sum of their magnitudes, how many are not zero, and their finest grain.
    swing: Vec<f32>,
    live: Vec<f32>,
    grain: Vec<f32>,
    /// Of the terms: the sum of their magnitudes, the most that flushing and bfp16 can change
    /// that by, and a number that one over no term's grain exceeds.
    magnitude: Vec<f32>,
    lost: Vec<f32>,
    fineness: Vec<f32>,
}

impl Sums {
    /// The sums, and the block as `model` gives it. Expectations need a `worst` case, which
    /// triples the cost.
    pub(super) fn of(part: Part, model: Arithmetic, worst: Option<WorstCase>) -> (Self, Vec<f32>) {
        let mut sums = Self::default();
        (sums.worst, sums.k) = (worst, part.k());
        (sums.reference, sums.peak) = (part.zeros(), part.zeros());
        if let Some(worst) = worst {
            (sums.swing, sums.live) = (part.zeros(), part.zeros());
            sums.grain = vec![f32::INFINITY; sums.live.len()];
            sums.weigh(part, part.k(), worst.bfp16);
        }
        let modelled = part.run(&[model], Some(&mut sums)).remove(0);
        update(&mut sums.peak, &modelled, |peak, x| peak.max(x.abs()));
        (sums, modelled)
    }

    /// Adds a k-tile.
    pub(super) fn add(&mut self, terms: &[f32]) {
        accumulate(&mut self.reference, terms, None);
        update(&mut self.peak, &self.reference, |peak, x| peak.max(x.abs()));
        update(&mut self.swing, terms, |swing, term| swing + term.abs());
        update(&mut self.live, terms, |live, &x| live + f32::from(x != 0.0));
        update(&mut self.grain, terms, |least, &x| least.min(grain(x)));
    }

    /// Takes in the first `depth` terms. With fewer than all, the noise comes out too small and
    /// too many sums count as exact, so no element is excused wrongly.
    pub(super) fn weigh(&mut self, part: Part, depth: usize, bfp16: bool) {
        [self.magnitude, self.lost, self.fineness] = [(); 3].map(|()| part.zeros());
        let mut product = part.zeros();
        part.panels(&all(depth), |panels| {
            let (sizes, ks) = (panels.map(|_, values| each(values, f32::abs)), &panels.ks);
            sizes.multiply(ks, Accumulate, &mut self.magnitude);
            let reciprocals = panels.map(|_, values| each(values, |x| grain(x).recip()));
            reciprocals.multiply(ks, Overwrite, &mut product);
            update(&mut self.fineness, &product, |most, sum| {
                most.max(sum.min(f32::INFINITY))
            });
            self.add_lost(panels, sizes, bfp16);
        });
    }

    /// A product loses what is lost of A times B, and A with that loss times what is lost of B.
    fn add_lost(&mut self, panels: &Panels, mut sizes: Panels, bfp16: bool) {
        let mut lost = panels.map(|panel, values| {
            let mut lost = each(values, |x| (x - flushed(x)).abs());
            let units = bfp16.then(|| panel.bfp16_units(values, Narrowing::Ceiling));
            let pairs = values.iter().zip(units.as_deref().unwrap_or_default());
            update(&mut lost, pairs, |lost, (&x, unit)| {
                lost + unit * f32::from((x / unit).floor() * unit != x)
            });
            lost
        });
        let has_any = |lost: &[f32]| lost.iter().fold(false, |any, &x| any | (x > 0.0));
        if has_any(&lost.a) || has_any(&lost.b) {
            accumulate(&mut sizes.a, &lost.a, None);
            std::mem::swap(&mut lost.b, &mut sizes.b);
            lost.multiply(&panels.ks, Accumulate, &mut self.lost);
            sizes.multiply(&panels.ks, Accumulate, &mut self.lost);
        }
    }

    /// An f32 sum in any order, under any rounding, is seldom further from the reference. It is
    /// zero if f32 adds the terms exactly.
    #[inline]
    pub(super) fn noise(&self, at: usize) -> f32 {
        let (k, peak) = (self.k as f32, self.peak[at]);
        let magnitude = self.magnitude[at].min(f32::MAX);
        let is_exact = self.fineness[at] * (HALF_ULP * magnitude.max(peak)).max(TINY) < 1.0;
        let noise = HALF_ULP * k.sqrt() * magnitude + HALF_ULP * k * peak + k.sqrt() / 4.0 * TINY;
        if is_exact { 0.0 } else { noise }
    }

    /// Gives the expectation of the element at an index.
    pub(super) fn expectations(&self, worst: WorstCase) -> impl Fn(usize) -> Expectation {
        let (count, k) = (self.k.div_ceil(worst.step) as f32, self.k as f32);
        // One f32 ulp a term for the device, and half of one for the reference.
        let f32_share = (1.5 * k * f32::EPSILON).exp_m1();
        // Each narrowing, of a k-tile and of a sum of them, also loses a share of the error so far.
        let growth = (1.0 + worst.loss).powf(count + 1.0).min(1e20) - 1.0;
        let ulp = BF16_ULP * f32::from(worst.loss > 0.0);
        let blocks = f32::from(worst.bfp16) * (0.5 / k.sqrt()).max(8.0 / k);
        // Small factors come first below, so that nothing overflows on the way.
        move |at| {
            let sums = [&self.magnitude, &self.lost, &self.swing];
            let [magnitude, lost, swing] = sums.map(|sums| sums[at].min(f32::MAX));
            let (reference, noise, live) = (self.reference[at], self.noise(at), self.live[at]);
            // No partial sum passes the total of the positive k-tiles, or of the negative ones,
            // and in hardly any order does one pass four times the usual `size`.
            let furthest = swing / 2.0 + reference.abs() / 2.0;
            let size = self.peak[at].max(swing / live.sqrt());
            let fits = ulp / 2.0 * furthest.min(4.0 * size) <= self.grain[at];
            let rounds = noise + lost > 0.0 || !fits;
            let inputs = lost + f32_share * magnitude + f32_share * lost + k * TINY;
            let bound = (growth * furthest + growth * inputs + inputs).min(f32::MAX);
            Expectation {
                reference,
                bound: if rounds { bound } else { 0.0 },
                tile: swing / live,
                is_sparse: live < count.min(16.0),
                noise,
                tip: noise.max(HALF_ULP * magnitude) + ulp * size + blocks * lost,
            }
        }
    }
}
