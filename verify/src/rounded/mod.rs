//! Judges a float product that the device has rounded.
//!
//! Every element must be within a worst-case bound of the product. That alone is too loose for
//! bf16 sums, so a sample of C is first held against models of the device. If one reproduces it,
//! every element must also be near that model. If none does, the errors must look like rounding.

mod accuracy;
mod agreement;
mod arithmetic;
mod emulation;
pub(super) mod fit;
mod limits;
mod sampling;
mod signature;
mod slip;
mod trial;

use designs::Dtype;
use rayon::prelude::*;

pub(super) use agreement::Agreement;
pub(super) use arithmetic::{Arithmetic, Narrowing};
pub(super) use emulation::emulate;
pub(super) use slip::Slip;

use super::judgement::{Comparison, Failure, Judgement};
use super::selection::{Block, from_floats, select_floats, widen};
use super::tiles::Grid;
use super::{Mode, Operands, Settings};
use crate::matrix::{Elements, Matrix};
use accuracy::Totals;
use emulation::BLOCK_SIDE;
use fit::Fit;
use limits::{Expectation, expect};

/// Multiply-adds up to which `auto` compares in full. Sampling leaves elements out, which
/// Freivalds' check does not, so the limit is higher here: 4096 cubed.
const ALWAYS_FULL: f64 = (1u64 << 36) as f64;

/// The fewest deviations in a tile, row or column that cannot be put down to chance.
const FEWEST_DEVIATIONS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Right,
    /// Within the limits, but not what the model gives.
    Deviation,
    /// A deviation that no single block of bfp16 can account for.
    FarDeviation,
    Wrong,
}

/// A judged block of C.
struct Judged {
    block: Block,
    reference: Vec<f32>,
    modelled: Vec<f32>,
    marks: Vec<Mark>,
    totals: Totals,
}

struct Judge<'a> {
    operands: &'a Operands,
    c: &'a Matrix,
    settings: &'a Settings,
    fit: Fit,
    grid: Grid,
}

/// `unit` is that of [`Exactness::Rounded`](super::exact::Exactness::Rounded).
pub(super) fn judge(
    operands: &Operands,
    c: &Matrix,
    settings: &Settings,
    unit: Option<f32>,
) -> Judgement {
    let tile = settings
        .tile
        .map_or(Grid::ASSUMED_TILE, |tile| (tile.m, tile.n));
    let grid = Grid::new((c.rows(), c.cols()), tile);
    let fit = Fit::new(operands, c, settings, unit);
    let judge = Judge {
        operands,
        c,
        settings,
        fit,
        grid,
    };
    let mode = match settings.mode {
        Mode::Auto if operands.shape().macs() <= ALWAYS_FULL && settings.samples.is_none() => {
            Mode::Full
        }
        Mode::Auto => Mode::Stochastic,
        chosen => chosen,
    };
    // A sample can only pass C. If it shows a fault, all of C is compared to count and map it.
    let sampled = (mode == Mode::Stochastic && is_finite(c))
        .then(|| judge.blocks(&sampling::stratified(&grid, settings)));
    let judged = sampled
        .filter(|judged| !any_wrong(judged))
        .unwrap_or_else(|| judge.blocks(&[Block::spanning(0..c.rows(), 0..c.cols())]));

    let checked: usize = judged.iter().map(|judged| judged.block.len()).sum();
    let totals: Totals = judged.iter().map(|judged| judged.totals).sum();
    let comparison = if settings.tolerance.is_some() {
        Comparison::Tolerance
    } else {
        Comparison::Bounded
    };
    let failure = any_wrong(&judged).then(|| judge.failure(judged));
    let mut judgement = Judgement::new(mode, comparison, c, failure);
    judgement.findings.checked = checked as u64;
    judgement.findings.coverage = checked as f64 / (c.rows() * c.cols()) as f64;
    let accuracy = totals.accuracy(&fit);
    judgement.findings.warnings =
        accuracy::warnings(&accuracy, &totals, &fit, settings, judgement.passed());
    judgement.findings.accuracy = Some(accuracy);
    judgement
}

fn any_wrong(judged: &[Judged]) -> bool {
    judged
        .iter()
        .any(|judged| judged.marks.contains(&Mark::Wrong))
}

fn is_finite(c: &Matrix) -> bool {
    match c.elements() {
        Elements::Bf16(values) => values
            .iter()
            .fold(true, |all, &value| all & widen(value).is_finite()),
        Elements::F32(values) => values
            .iter()
            .fold(true, |all, value| all & value.is_finite()),
        _ => true,
    }
}

impl Judge<'_> {
    fn blocks(&self, blocks: &[Block]) -> Vec<Judged> {
        let pieces: Vec<Block> = blocks
            .iter()
            .flat_map(|block| block.pieces(BLOCK_SIDE))
            .collect();
        let mut judged: Vec<Judged> = pieces
            .into_par_iter()
            .map(|piece| self.block(piece))
            .collect();
        if self.fit.agreement == (Agreement::Followed { cleanly: true }) {
            self.fail_clustered_deviations(&mut judged);
        }
        judged
    }

    fn block(&self, block: Block) -> Judged {
        let expectations = expect(
            self.operands,
            &block,
            self.fit.arithmetic,
            self.fit.worst,
            self.c.dtype(),
        );
        let mut actual = Vec::new();
        select_floats(self.c, &block.rows, &block.cols, &mut actual);
        let pairs = actual.iter().zip(&expectations);
        Judged {
            block,
            reference: expectations
                .iter()
                .map(|expectation| expectation.reference)
                .collect(),
            modelled: expectations
                .iter()
                .map(|expectation| expectation.modelled)
                .collect(),
            marks: pairs
                .map(|(&actual, expectation)| self.mark(actual, expectation))
                .collect(),
            totals: Totals::of(&actual, &expectations),
        }
    }

    fn mark(&self, actual: f32, expectation: &Expectation) -> Mark {
        if !actual.is_finite() || !expectation.reference.is_finite() {
            return Mark::Wrong;
        }
        if let Some(tolerance) = self.settings.tolerance {
            let reference = f64::from(expectation.reference);
            let limit = tolerance.absolute + tolerance.relative * reference.abs();
            return if (f64::from(actual) - reference).abs() <= limit {
                Mark::Right
            } else {
                Mark::Wrong
            };
        }
        if (actual - expectation.reference).abs() > expectation.bound {
            return Mark::Wrong;
        }
        let distance = (actual - expectation.modelled).abs();
        match self.fit.agreement {
            _ if distance <= expectation.close => Mark::Right,
            Agreement::Plausible if expectation.bound.is_finite() => Mark::Right,
            Agreement::Followed { .. } if distance <= expectation.slack => {
                match self.fit.arithmetic.bfp16 && distance <= expectation.one_block {
                    true => Mark::Deviation,
                    false => Mark::FarDeviation,
                }
            }
            _ => Mark::Wrong,
        }
    }

    /// A device that follows the model deviates from it seldom, and anywhere. A tile, row or column
    /// that mostly deviates has a fault, however small each difference is.
    fn fail_clustered_deviations(&self, judged: &mut [Judged]) {
        let is_deviation = |mark: &Mark| matches!(mark, Mark::Deviation | Mark::FarDeviation);
        if !judged
            .iter()
            .any(|judged| judged.marks.iter().any(is_deviation))
        {
            return;
        }
        let grid = &self.grid;
        let groups = |(row, col): (usize, usize)| {
            [
                grid.tile_of(row, col),
                grid.count() + row,
                grid.count() + grid.rows + col,
            ]
            .into_iter()
        };
        let marked = |judged: &Judged| {
            Vec::from_iter(
                (0..judged.marks.len()).filter(|&index| judged.marks[index] != Mark::Right),
            )
        };
        let position = |block: &Block, index: usize| {
            (
                block.rows[index / block.cols.len()],
                block.cols[index % block.cols.len()],
            )
        };

        // For each group: its deviations, its size, and its far deviations.
        let mut tallies = vec![(0, 0, 0); grid.count() + grid.rows + grid.cols];
        for judged in judged.iter() {
            let Block { rows, cols } = &judged.block;
            rows.iter()
                .for_each(|row| tallies[grid.count() + row].1 += cols.len());
            cols.iter()
                .for_each(|col| tallies[grid.count() + grid.rows + col].1 += rows.len());
            for band in rows.chunk_by(|a, b| a / grid.height == b / grid.height) {
                for strip in cols.chunk_by(|a, b| a / grid.width == b / grid.width) {
                    tallies[grid.tile_of(band[0], strip[0])].1 += band.len() * strip.len();
                }
            }
            for index in marked(judged) {
                for group in groups(position(&judged.block, index)) {
                    tallies[group].0 += 1;
                    tallies[group].2 += usize::from(judged.marks[index] != Mark::Deviation);
                }
            }
        }
        let is_crowded = |group: usize| {
            let (deviations, size, far) = tallies[group];
            // One block of bfp16 that a device converts differently reaches a whole row or column.
            deviations >= FEWEST_DEVIATIONS.max(size.div_ceil(2))
                && (group < grid.count() || 4 * far >= size)
        };
        for judged in judged {
            for index in marked(judged) {
                if groups(position(&judged.block, index)).any(is_crowded) {
                    judged.marks[index] = Mark::Wrong;
                }
            }
        }
    }

    /// Joins blocks that cover all of C.
    fn failure(&self, judged: Vec<Judged>) -> Failure {
        let (rows, cols) = (self.c.rows(), self.c.cols());
        let (mut reference, mut modelled) = (vec![0.0; rows * cols], vec![0.0; rows * cols]);
        let mut wrong = vec![false; rows * cols];
        for judged in judged {
            for (index, (row, col)) in judged.block.positions().enumerate() {
                reference[row * cols + col] = judged.reference[index];
                modelled[row * cols + col] = judged.modelled[index];
                wrong[row * cols + col] = judged.marks[index] == Mark::Wrong;
            }
        }
        Failure {
            expected: from_floats(self.c.dtype(), rows, cols, modelled),
            wrong,
            rounded: Some((from_floats(Dtype::F32, rows, cols, reference), self.fit)),
        }
    }
}
