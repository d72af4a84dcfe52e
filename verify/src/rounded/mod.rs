//! Judges a float product that the device has rounded.
//!
//! A worst-case bound is far too loose for bf16 sums. So a sample of C first picks the closest
//! model of a sound device, and the rivals that the sample cannot rule out. An element is wrong if
//! no sound device can give it, or if it lies much further from that model than the sample and the
//! rivals do: alone, or together with much of its tile, row or column.

mod accuracy;
mod arithmetic;
mod crowds;
mod emulation;
pub(super) mod fit;
mod limits;
mod models;
mod narrowing;
mod objection;
mod sample;
mod sampling;
mod signature;
mod slip;

use designs::Dtype;
use rayon::prelude::*;

pub(super) use {arithmetic::Arithmetic, emulation::emulate, fit::Agreement};
pub(super) use {narrowing::Narrowing, slip::Slip};

use super::judgement::{Comparison, Failure, Judgement};
use super::selection::{Block, all, assemble, from_floats, is_finite, select_floats};
use super::tiles::Grid;
use super::{Mode, Operands, Settings};
use crate::matrix::Matrix;
use accuracy::Totals;
use emulation::{BLOCK_SIDE, Part};
use fit::Fit;
use limits::{Expectation, Sums};
use sample::Sample;

/// Multiply-adds up to which `auto` compares in full. Sampling leaves elements out, which
/// Freivalds' check does not, so the limit is higher here: 4096 cubed.
const ALWAYS_FULL: f64 = (1u64 << 36) as f64;

/// How far an element is from the model.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Mark {
    Right,
    /// Not reproduced, though the device follows the model: another order of f32 sums now and then
    /// tips a rounding.
    Deviation,
    /// Further than a right element seldom is.
    Stray,
    /// Further than one ever is.
    Outlier,
    Wrong,
}

/// A judged block of C.
#[derive(Default)]
struct Judged {
    block: Block,
    reference: Vec<f32>,
    modelled: Vec<f32>,
    marks: Vec<Mark>,
    totals: Totals,
}

impl Judged {
    fn marked(&self, least: Mark) -> Vec<usize> {
        Vec::from_iter((0..self.marks.len()).filter(|&index| self.marks[index] >= least))
    }
}

/// A product to be judged.
#[derive(Clone, Copy)]
struct Task<'a> {
    operands: &'a Operands,
    c: &'a Matrix,
    settings: &'a Settings,
}

pub(super) fn judge(operands: &Operands, c: &Matrix, settings: &Settings) -> Judgement {
    let task = Task {
        operands,
        c,
        settings,
    };
    let tile = (settings.tile).map_or(Grid::ASSUMED_TILE, |tile| (tile.m, tile.n));
    let grid = Grid::new((c.rows(), c.cols()), tile);
    let sample = Sample::new(task);
    let fit = Fit::new(task, &sample);
    let is_small = operands.shape().macs() <= ALWAYS_FULL && settings.samples.is_none();
    let mode = match settings.mode {
        Mode::Auto if is_small => Mode::Full,
        Mode::Auto => Mode::Stochastic,
        chosen => chosen,
    };
    let any_wrong = |judged: &[Judged]| judged.iter().any(|one| one.marks.contains(&Mark::Wrong));
    // A sample can only pass C. If it shows a fault, all of C is compared to count and map it.
    let whole = Block::spanning(0..c.rows(), 0..c.cols());
    let judge = |blocks: &[Block]| task.blocks(blocks, &grid, &fit, &sample);
    let judged = (mode == Mode::Stochastic && is_finite(c))
        .then(|| judge(&sampling::stratified(&grid, settings)))
        .filter(|judged| !any_wrong(judged))
        .unwrap_or_else(|| judge(std::slice::from_ref(&whole)));

    let checked: usize = judged.iter().map(|judged| judged.block.len()).sum();
    let totals = (judged.iter()).fold(Totals::default(), |sum, judged| sum.plus(judged.totals));
    let comparison = (settings.tolerance).map_or(Comparison::Bounded, |_| Comparison::Tolerance);
    let failure = any_wrong(&judged).then(|| failure(judged, &whole, c.dtype(), fit));
    let mut judgement = Judgement::new(mode, comparison, c, failure);
    judgement.findings.checked = checked as u64;
    judgement.findings.coverage = checked as f64 / (c.rows() * c.cols()) as f64;
    judgement.findings.warnings = totals.warnings(&fit, settings, judgement.passed());
    judgement.findings.accuracy = Some(totals.accuracy(&fit));
    judgement
}

impl Task<'_> {
    fn k(&self) -> usize {
        self.operands.a.cols()
    }

    fn narrows(&self) -> bool {
        self.c.dtype() == Dtype::Bf16
    }

    fn actual(&self, block: &Block) -> Vec<f32> {
        let mut actual = Vec::new();
        select_floats(self.c, &block.rows, &block.cols, &mut actual);
        actual
    }

    fn blocks(&self, of: &[Block], grid: &Grid, fit: &Fit, sample: &Sample) -> Vec<Judged> {
        let pieces = Vec::from_iter(of.iter().flat_map(|block| block.pieces(BLOCK_SIDE)));
        let mut judged = Vec::from_par_iter(pieces.into_par_iter().map(|at| self.block(at, fit)));
        // The rivals cost products of their own, so they are heard only for the accused.
        let accused = crowds::accused(&judged, grid, fit.worst.bfp16);
        if accused.iter().any(|at| !at.is_empty()) {
            let rivals = &fit.rivals(*self, sample);
            let appeals = judged.par_iter_mut().zip(accused);
            appeals.for_each(|(one, at)| self.examine(one, &at, fit, rivals));
            let guilty = crowds::accused(&judged, grid, fit.worst.bfp16);
            for (one, at) in judged.iter_mut().zip(guilty) {
                at.into_iter().for_each(|at| one.marks[at] = Mark::Wrong);
            }
        }
        judged
    }

    fn block(&self, block: Block, fit: &Fit) -> Judged {
        let (actual, mut open, mut one) =
            (self.actual(&block), all(block.len()), Judged::default());
        let part = Part(self.operands, &block, self.c.dtype());
        (one.reference, one.modelled) = (part.zeros(), part.zeros());
        // What equals the model needs no limits, nor does an f32 sum within the noise of it.
        let tolerance = self.settings.tolerance;
        if tolerance.is_some() || fit.agreement == Agreement::Followed {
            let (mut sums, modelled) = Sums::of(part, fit.arithmetic, None);
            let is_close = |at: usize, noise| (actual[at] - modelled[at]).abs() - noise <= 0.0;
            if self.narrows() || tolerance.is_some() {
                open.retain(|&at| tolerance.is_none() && !is_close(at, 0.0));
            } else {
                sums.weigh(part, self.k() / 8, false);
                open.retain(|&at| !is_close(at, sums.noise(at)));
            }
            (one.reference, one.modelled) = (sums.reference, modelled);
        }
        let mark = |(&actual, &reference)| match tolerance {
            Some(tolerance) if !tolerance.admits(actual, reference) => Mark::Wrong,
            _ => Mark::Right,
        };
        (one.marks, one.block) = (actual.iter().zip(&one.reference).map(mark).collect(), block);
        self.examine(&mut one, &open, fit, &[]);
        one.totals = Totals::of(&actual, &one.reference);
        one
    }

    /// Marks the elements at `indices`, allowing each twice its `rivals`' distance from the model.
    fn examine(&self, one: &mut Judged, indices: &[usize], fit: &Fit, rivals: &[Arithmetic]) {
        if indices.is_empty() {
            return;
        }
        let (block, places) = one.block.crossing(indices);
        let part = Part(self.operands, &block, self.c.dtype());
        let (sums, modelled) = Sums::of(part, fit.arithmetic, Some(fit.worst));
        let (actual, rivals) = (self.actual(&block), part.model(rivals));
        let expected = sums.expectations(fit.worst);
        for (&index, at) in indices.iter().zip(places) {
            let from_model = |values: &[f32]| (values[at] - modelled[at]).abs();
            let spread = (rivals.iter()).fold(0.0, |most, rival| from_model(rival).max(most));
            let distance = from_model(&actual) - 2.0 * spread;
            one.marks[index] = mark(actual[at], distance, &expected(at), fit);
            (one.reference[index], one.modelled[index]) = (sums.reference[at], modelled[at]);
        }
    }
}

fn mark(actual: f32, distance: f32, expected: &Expectation, fit: &Fit) -> Mark {
    let tips = (distance - expected.noise) / expected.tip;
    match fit.agreement {
        _ if !expected.admits(actual) => Mark::Wrong,
        _ if distance <= expected.noise => Mark::Right,
        Agreement::Implausible(_) | Agreement::Undeclared(_) => Mark::Wrong,
        Agreement::Followed if tips <= 1.5 && !expected.is_sparse => Mark::Deviation,
        _ if tips <= 1.5 + 4.0 * fit.level => Mark::Right,
        Agreement::Followed if tips <= 8.0 => Mark::Stray,
        Agreement::Plausible if tips <= 14.0 + 10.0 * fit.level => Mark::Stray,
        _ => Mark::Outlier,
    }
}

/// Joins the pieces of the `whole` of C.
fn failure(judged: Vec<Judged>, whole: &Block, dtype: Dtype, fit: Fit) -> Failure {
    let is_wrong = |marks: Vec<Mark>| Vec::from_iter(marks.iter().map(|&mark| mark == Mark::Wrong));
    let parts = |one: Judged| (one.reference, one.modelled, is_wrong(one.marks));
    let (reference, modelled, wrong) = judged.into_iter().map(parts).collect();
    let (rows, cols) = (whole.rows.len(), whole.cols.len());
    let matrix =
        |dtype, pieces| from_floats(dtype, rows, cols, assemble(whole, BLOCK_SIDE, pieces));
    Failure {
        expected: matrix(dtype, modelled),
        wrong: assemble(whole, BLOCK_SIDE, wrong),
        rounded: Some((matrix(Dtype::F32, reference), fit)),
    }
}
