//! The evidence of one failure, the test of a prediction against it, and what is still unexplained.

use designs::Dtype;

use super::cause::{Cause, CauseKind};
use crate::Context;
use crate::Operands;
use crate::exact::Factors;
use crate::judgement::Failure;
use crate::matrix::Matrix;
use crate::rounded::fit::Fit;
use crate::rounded::{Arithmetic, Narrowing, emulate};
use crate::selection::Block;
use crate::tiles::Grid;

#[derive(Clone)]
pub(super) struct Case<'a> {
    pub(super) operands: &'a Operands,
    pub(super) c: &'a Matrix,
    /// What a correct device would have written.
    pub(super) expected: &'a Matrix,
    /// `None` if the comparison was exact.
    pub(super) fit: Option<Fit>,
    pub(super) context: &'a Context<'a>,
    pub(super) grid: Grid,
    /// Whether some of C was never written.
    pub(super) has_gaps: bool,
    /// The wrong elements that no cause has claimed, and how many each tile has.
    open: Vec<bool>,
    open_counts: Vec<usize>,
}

impl<'a> Case<'a> {
    pub(super) fn new(
        operands: &'a Operands,
        c: &'a Matrix,
        failure: &'a Failure,
        context: &'a Context<'a>,
        grid: Grid,
    ) -> Self {
        Self {
            operands,
            c,
            expected: &failure.expected,
            fit: failure.rounded.as_ref().map(|&(_, fit)| fit),
            context,
            grid,
            has_gaps: false,
            open: failure.wrong.clone(),
            open_counts: grid.tally(&failure.wrong),
        }
    }

    pub(super) fn is_open(&self, row: usize, col: usize) -> bool {
        self.open[row * self.grid.cols + col]
    }

    pub(super) fn open_count(&self, tile: usize) -> usize {
        self.open_counts[tile]
    }

    pub(super) fn open_total(&self) -> u64 {
        self.open_counts.iter().sum::<usize>() as u64
    }

    pub(super) fn open_tiles(&self) -> Vec<usize> {
        (0..self.grid.count())
            .filter(|&tile| self.open_counts[tile] > 0)
            .collect()
    }

    pub(super) fn open_in(&self, tile: usize) -> impl Iterator<Item = (usize, usize)> {
        let (rows, cols) = self.grid.extent(tile);
        let positions = rows.flat_map(move |row| cols.clone().map(move |col| (row, col)));
        positions.filter(|&(row, col)| self.is_open(row, col))
    }

    /// The first of the tiles with the most to explain.
    pub(super) fn witness(&self, excluded: &[usize]) -> Option<usize> {
        let tiles = self
            .open_tiles()
            .into_iter()
            .filter(|tile| !excluded.contains(tile));
        tiles.rev().max_by_key(|&tile| self.open_counts[tile])
    }

    /// Part of a tile on which to try a hypothesis cheaply. It holds an unexplained element.
    pub(super) fn probe(&self, tile: usize, height: usize, width: usize) -> Block {
        let Block { mut rows, mut cols } = self.grid.block(tile);
        rows.sort_by_key(|&row| !cols.iter().any(|&col| self.is_open(row, col)));
        rows.truncate(height);
        cols.sort_by_key(|&col| !rows.iter().any(|&row| self.is_open(row, col)));
        cols.truncate(width);
        rows.sort_unstable();
        cols.sort_unstable();
        Block { rows, cols }
    }

    /// The fewest elements on which a search among many candidates can rest.
    pub(super) fn least_evidence(&self) -> usize {
        if self.fit.is_some() { 24 } else { 8 }
    }

    /// The arithmetic that predictions are made with.
    pub(super) fn arithmetic(&self) -> Arithmetic {
        let stock = |step| Arithmetic {
            step,
            narrowing: Narrowing::Floor,
            ..Arithmetic::IDEAL
        };
        match (self.fit, self.context.tile) {
            (Some(fit), _) => fit.arithmetic,
            (None, Some(tile)) if self.c.dtype() == Dtype::Bf16 => stock(tile.k),
            (None, _) => Arithmetic::IDEAL,
        }
    }

    /// The product of other operands, as this device would write it in `dtype_out`.
    pub(super) fn product(&self, operands: &Operands, dtype_out: Dtype) -> Matrix {
        if !dtype_out.is_float() {
            return Factors::of_integers(operands).product(dtype_out);
        }
        let block = Block::spanning(0..operands.a.rows(), 0..operands.b.cols());
        emulate(operands, &block, self.arithmetic(), dtype_out)
    }

    /// An element of C less `predicted`, wrapped as C's type wraps.
    #[inline]
    pub(super) fn difference(&self, row: usize, col: usize, predicted: f64) -> f64 {
        let (actual, dtype) = (self.c.get(row, col), self.c.dtype());
        if actual == predicted || (actual.is_nan() && predicted.is_nan()) {
            return 0.0;
        }
        if dtype.is_float() {
            return actual - predicted;
        }
        let unused = 64 - 8 * dtype.bytes();
        ((((actual - predicted) as i64) << unused) >> unused) as f64
    }

    /// How badly `predict` fits `block`, for ranking candidates; infinite if it cannot be right.
    /// The mean only breaks ties, since the closest model may have another bias than the device.
    pub(super) fn misfit(&self, block: &Block, predict: impl Fn(usize, usize) -> f64) -> f64 {
        let mut differences = block
            .positions()
            .map(|(row, col)| self.difference(row, col, predict(row, col)));
        let misfit = match self.fit {
            Some(_) => {
                let Moments { mean, scatter } = Moments::of(differences);
                scatter + 1e-6 * mean.abs()
            }
            None if differences.all(|difference| difference == 0.0) => 0.0,
            None => f64::INFINITY,
        };
        if misfit.is_nan() {
            f64::INFINITY
        } else {
            misfit
        }
    }

    /// The first of the `candidates` that fit `block` best, if it agrees with the block.
    pub(super) fn best<T: Copy>(
        &self,
        block: &Block,
        candidates: impl IntoIterator<Item = T>,
        predict: impl Fn(T, usize, usize) -> f64,
    ) -> Option<T> {
        let mut best = (None, f64::INFINITY);
        for candidate in candidates {
            let misfit = self.misfit(block, |row, col| predict(candidate, row, col));
            if misfit < best.1 {
                best = (Some(candidate), misfit);
            }
            if misfit == 0.0 {
                break;
            }
        }
        best.0
            .filter(|&best| self.agrees(block, |row, col| predict(best, row, col)))
    }

    /// Whether all of `block` holds what `predict` says. Where C is rounded, the prediction must
    /// leave no more than rounding does, and far less than the right product leaves.
    pub(super) fn agrees(&self, block: &Block, predict: impl Fn(usize, usize) -> f64) -> bool {
        let Some(fit) = self.fit else {
            return self.misfit(block, predict) == 0.0;
        };
        let left = self.residue(block, predict);
        if left.scatter == 0.0 && left.mean == 0.0 {
            return true;
        }
        let before = self.residue(block, |row, col| self.expected.get(row, col));
        left.scatter <= fit.noise
            && (left.scatter < 0.6 * before.scatter || before.scatter.is_nan())
            && left.mean.abs() <= fit.noise + fit.bias
    }

    /// Whether rounding can account for one element's difference.
    pub(super) fn is_near(&self, difference: f64) -> bool {
        difference.abs() <= self.fit.map_or(0.0, |fit| 3.0 * fit.noise + fit.bias)
    }

    pub(super) fn residue(&self, block: &Block, predict: impl Fn(usize, usize) -> f64) -> Moments {
        Moments::of(
            block
                .positions()
                .map(|(row, col)| self.difference(row, col, predict(row, col))),
        )
    }

    /// Takes the open ones among `positions` as explained, and counts them.
    pub(super) fn close(&mut self, positions: impl IntoIterator<Item = (usize, usize)>) -> u64 {
        let mut closed = 0;
        for (row, col) in positions {
            if std::mem::take(&mut self.open[row * self.grid.cols + col]) {
                self.open_counts[self.grid.tile_of(row, col)] -= 1;
                closed += 1;
            }
        }
        closed
    }

    pub(super) fn close_tile(&mut self, tile: usize) -> u64 {
        let (rows, cols) = self.grid.extent(tile);
        rows.for_each(|row| self.open[row * self.grid.cols..][cols.clone()].fill(false));
        std::mem::take(&mut self.open_counts[tile]) as u64
    }

    /// Claims for a cause every open tile that `holds`, provided that the witness does.
    pub(super) fn claim_tiles(
        &mut self,
        witness: usize,
        (kind, description): (CauseKind, String),
        holds: impl Fn(&Self, &Block) -> bool,
    ) -> Option<Cause> {
        if !holds(self, &self.grid.block(witness)) {
            return None;
        }
        let mut tiles = self.open_tiles();
        tiles.retain(|&tile| holds(self, &self.grid.block(tile)));
        let explains = tiles.into_iter().map(|tile| self.close_tile(tile)).sum();
        Some(Cause {
            kind,
            description,
            explains,
        })
    }

    /// Tries a costly prediction on part of the witness, and only then on every open tile.
    pub(super) fn claim_recomputed(
        &mut self,
        witness: usize,
        cause: (CauseKind, String),
        compute: impl Fn(&Self, &Block) -> Matrix,
    ) -> Option<Cause> {
        let probe = self.probe(witness, 16, 16);
        let predicted = Prediction::new(&probe, compute(self, &probe), &self.grid);
        if !self.agrees(&probe, |row, col| predicted.get(row, col)) {
            return None;
        }
        let (mut rows, mut cols) = (vec![false; self.grid.rows], vec![false; self.grid.cols]);
        for (tile_rows, tile_cols) in self
            .open_tiles()
            .into_iter()
            .map(|tile| self.grid.extent(tile))
        {
            rows[tile_rows].fill(true);
            cols[tile_cols].fill(true);
        }
        let chosen = |marks: Vec<bool>| (0..marks.len()).filter(|&index| marks[index]).collect();
        let block = Block {
            rows: chosen(rows),
            cols: chosen(cols),
        };
        let predicted = Prediction::new(&block, compute(self, &block), &self.grid);
        self.claim_tiles(witness, cause, |case, block| {
            case.agrees(block, |row, col| predicted.get(row, col))
        })
    }
}

/// Values for a block, addressed by their row and column in C.
pub(super) struct Prediction {
    values: Matrix,
    rows: Vec<usize>,
    cols: Vec<usize>,
}

impl Prediction {
    pub(super) fn new(block: &Block, values: Matrix, grid: &Grid) -> Self {
        let places = |lines: &[usize], size: usize| {
            let mut places = vec![0; size];
            lines
                .iter()
                .enumerate()
                .for_each(|(place, &line)| places[line] = place);
            places
        };
        Self {
            values,
            rows: places(&block.rows, grid.rows),
            cols: places(&block.cols, grid.cols),
        }
    }

    pub(super) fn get(&self, row: usize, col: usize) -> f64 {
        self.values.get(self.rows[row], self.cols[col])
    }
}

/// The mean of some values, and their standard deviation.
pub(super) struct Moments {
    pub(super) mean: f64,
    pub(super) scatter: f64,
}

impl Moments {
    fn of(values: impl Iterator<Item = f64>) -> Self {
        let (count, sum, squares) = values.fold((0.0, 0.0, 0.0), |(count, sum, squares), value| {
            (count + 1.0, sum + value, squares + value * value)
        });
        let mean: f64 = sum / count;
        Self {
            mean,
            scatter: (squares / count - mean * mean).abs().sqrt(),
        }
    }
}
