//! The sound devices that C is held against.

use designs::Rounding;
use strum::VariantArray;

use super::Task;
use super::arithmetic::{Arithmetic, Order};
use super::narrowing::Narrowing;

const ONCE: usize = Arithmetic::ONCE;

/// The k-tiles that are likely where the design's is not known.
const LIKELY_STEPS: [usize; 4] = [64, 32, 128, 16];

impl Task<'_> {
    pub(super) fn likely_steps(&self) -> Vec<usize> {
        let mut steps = (self.settings.tile).map_or(LIKELY_STEPS.to_vec(), |tile| vec![tile.k]);
        steps.retain(|&step| self.narrows() && step < self.k());
        steps
    }

    /// The finest k-tile that a device may have without C showing that it does.
    pub(super) fn presumed_step(&self) -> usize {
        self.likely_steps().into_iter().min().unwrap_or(ONCE)
    }

    /// Whether `model` stores its sums where the design is likely to, and nowhere else.
    pub(super) fn is_tiled(&self, model: &Arithmetic) -> bool {
        self.likely_steps().contains(&model.step)
            && model.span >= self.settings.k_block.unwrap_or(ONCE)
    }

    /// Floor is the most that a user who declares it will put up with, so it rules nothing out.
    pub(super) fn is_allowed(&self, model: &Arithmetic) -> bool {
        let stages = [model.bfp16, Some(model.narrowing), model.output];
        let is_nearest = stages.into_iter().flatten().all(Narrowing::is_nearest);
        (self.settings.bfp16 || model.bfp16.is_none())
            && (is_nearest || self.settings.rounding != Some(Rounding::Nearest))
    }

    /// Every device with at most two unusual traits, the likeliest first.
    pub(super) fn candidates(&self) -> Vec<Arithmetic> {
        let (k, ideal) = (self.k(), Arithmetic::IDEAL);
        let declared = (self.settings.k_block).map_or(ideal, |span| ideal.split(span, true));
        let mut ways = Vec::new();
        for step in self.likely_steps() {
            let (plain, scalar) = (ideal.every(step), ideal.every(1));
            ways.extend([0, 1, 2].into_iter().zip(declared.every(step).orders()));
            // A k-tile summed apart from C, by a vector or a scalar kernel; K split among cores,
            // and among launches.
            ways.push((2, scalar.split(step, false)));
            ways.extend([step, k / 2, k.div_ceil(4)].map(|span| (2, plain.split(span, false))));
            ways.extend([256, 1024].map(|span| (2, plain.split(span, true))));
        }
        let divisors = (8..=1024).step_by(8).filter(|step| k.is_multiple_of(*step));
        let steps = LIKELY_STEPS.into_iter().chain(divisors).chain([1]);
        ways.extend(steps.map(|step| (2, declared.every(step))));
        ways.extend([(0, declared), (2, ideal.every(1).split(1, false))]);

        let mut found: Vec<(usize, Arithmetic)> = Vec::new();
        for (traits, way) in ways {
            for model in self.inputs(if self.narrows() { way.within(k) } else { ideal }) {
                let is_odd = |way| !matches!(way, Narrowing::Floor | Narrowing::Nearest);
                let traits = traits
                    + usize::from(model.flushes || model.bfp16.is_some_and(is_odd))
                    + usize::from(model.bfp16.is_some() != self.settings.bfp16);
                let is_known = |known: &(usize, _)| known.1 == model && known.0 <= traits;
                if traits <= 2 && !found.iter().any(is_known) {
                    found.push((traits, model));
                }
            }
        }
        found.sort_by_key(|(traits, model)| (*traits, model.inputs()));
        // A rule for ties would be a third trait. The search reaches it from `Nearest`.
        let kin = |(traits, model)| {
            let is_tried = move |one: &Arithmetic| traits < 2 || one.narrowing < Narrowing::TiesUp;
            (self.kin(model).into_iter()).filter(move |one| is_tried(one) || !self.narrows())
        };
        found.into_iter().flat_map(kin).collect()
    }

    /// `model` with each way of storing its sums.
    fn kin(&self, model: Arithmetic) -> Vec<Arithmetic> {
        let ways = Narrowing::VARIANTS.iter().copied();
        let ways = ways.filter(|&way| self.narrows() || way == model.narrowing);
        Vec::from_iter(ways.map(|narrowing| Arithmetic { narrowing, ..model }))
    }

    /// `model` with each way of taking its inputs. If it stores no sums, that names its rounding.
    fn inputs(&self, mut model: Arithmetic) -> impl Iterator<Item = Arithmetic> {
        let blocks = Narrowing::VARIANTS.iter().map(|&way| (Some(way), false));
        let ways = [(None, false), (None, true)].into_iter().chain(blocks);
        ways.map(move |(bfp16, flushes)| {
            (model.bfp16, model.flushes) = (bfp16, flushes);
            if !self.narrows() {
                model.narrowing = bfp16.unwrap_or(Narrowing::Nearest);
            }
            model
        })
    }

    /// The devices that differ from `model` in one trait, or in their k-tile and its order.
    pub(super) fn siblings(&self, model: Arithmetic) -> Vec<Arithmetic> {
        let mut all = self.kin(model);
        let ends = (all.iter()).map(|one| Some(one.narrowing).filter(|_| *one != model));
        all.extend(Vec::from_iter(
            ends.map(|output| Arithmetic { output, ..model }),
        ));
        all.extend(self.inputs(model));
        all.retain(|one| self.settings.bfp16 || one.bfp16.is_none() || model.bfp16.is_some());
        all.retain(|one| one.step < self.k() || one.output.is_none());
        let mut steps = self.likely_steps();
        steps.extend(Some(model.step).filter(|step| !steps.contains(step)));
        all.extend(steps.iter().flat_map(|&step| model.every(step).orders()));
        all.retain(|one| *one != model && (one.step < self.k() || one.order == Order::Rising));
        all
    }
}
