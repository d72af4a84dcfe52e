//! The sound devices that C is held against.

use designs::Rounding;
use strum::VariantArray;

use super::Task;
use super::arithmetic::{Arithmetic, Order};
use super::limits::WorstCase;
use super::narrowing::{BF16_ULP, Narrowing};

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

    pub(super) fn presumes(&self, model: &Arithmetic) -> bool {
        self.is_allowed(model) && model.stride() >= self.presumed_step()
    }

    pub(super) fn worst_case(&self) -> WorstCase {
        let is_nearest = self.settings.rounding == Some(Rounding::Nearest);
        WorstCase {
            step: self.presumed_step(),
            loss: BF16_ULP * f32::from(self.narrows()) / if is_nearest { 2.0 } else { 1.0 },
            bfp16: self.settings.bfp16,
        }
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

    /// Every device that is unusual in its inputs or in its sums but not in both, the likeliest first.
    pub(super) fn candidates(&self) -> Vec<Arithmetic> {
        let (k, ideal) = (self.k(), Arithmetic::IDEAL);
        let declared = (self.settings.k_block).map_or(ideal, |span| ideal.split(span, true));
        let (mut usual, mut odd, scalar) = (Vec::new(), Vec::new(), ideal.every(1));
        for step in self.likely_steps() {
            usual.push(declared.every(step));
            odd.extend(declared.every(step).orders());
            // A k-tile summed apart from C, by a vector or a scalar kernel, and K split among cores.
            let count = k.div_ceil(step);
            let tiles = [1, count / 2, count.div_ceil(2), count.div_ceil(4)];
            odd.extend(tiles.map(|tiles| ideal.every(step).split(tiles * step, false)));
            odd.push(scalar.split(step, false));
        }
        odd.dedup();
        let steps = (8..=1024).step_by(8).chain([1]);
        let steps = steps.filter(|&step| step <= 128 || k.is_multiple_of(step));
        odd.extend(steps.map(|step| declared.every(step)));
        odd.push(scalar.split(1, false));
        usual.push(declared);

        let is_usual = |one: &Arithmetic| match one.bfp16 {
            Some(way) => self.settings.bfp16 && way <= Narrowing::Nearest,
            None => !(self.settings.bfp16 || one.flushes),
        };
        let mut found = Vec::new();
        for (ways, usual_inputs) in [(&usual, true), (&odd, true), (&usual, false)] {
            let ways = ways
                .iter()
                .map(|way| if self.narrows() { way.within(k) } else { ideal });
            let mut models = Vec::from_iter(ways.flat_map(|way| self.inputs(way)));
            models.retain(|one| is_usual(one) == usual_inputs);
            found.extend(models.into_iter().flat_map(|model| self.kin(model)));
        }
        // The search reaches a rule for ties from `Nearest`, unless narrowed terms make it matter.
        let needs_ties = |one: &Arithmetic| self.is_tiled(one) || one.span == one.step;
        found.retain(|one| one.narrowing < Narrowing::TiesUp || needs_ties(one));
        // The parts of a split K may be added elsewhere, and so in another way.
        let with_outputs = |one: Arithmetic| {
            let is_split = one.step < one.span && one.span < k && !one.on_host;
            let outputs = [None, Some(Narrowing::Floor), Some(Narrowing::Nearest)].into_iter();
            let outputs =
                outputs.filter(move |it| it.is_none_or(|it| is_split && it != one.narrowing));
            outputs.map(move |output| Arithmetic { output, ..one })
        };
        found.into_iter().flat_map(with_outputs).collect()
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
        let drifts = [-1, 0, 1].into_iter().filter(|_| self.narrows());
        all.extend(drifts.map(|drift| Arithmetic { drift, ..model }));
        all.extend(self.inputs(model));
        all.retain(|one| self.settings.bfp16 || one.bfp16.is_none() || model.bfp16.is_some());
        all.retain(|one| one.step < self.k() || one.output.is_none());
        let mut steps = self.likely_steps();
        steps.extend(Some(model.step).filter(|step| !steps.contains(step)));
        all.extend(steps.iter().flat_map(|&step| model.every(step).orders()));
        all.retain(|one| one.step < self.k() || one.order == Order::Rising);
        all
    }
}
