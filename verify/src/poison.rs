//! What C holds before a launch, and how much of it the device has replaced.

use std::fmt;

use designs::Dtype;
use half::bf16;
use serde::Serialize;

use super::Context;
use super::selection::bits;
use super::settings::scramble;
use super::tiles::{Grid, TileMap};
use crate::matrix::Matrix;

/// A quiet NaN that no arithmetic produces. The lower half is zero, so bf16 saved as f32 keeps it.
const POISON_NAN: u32 = 0xFFDE_0000;

/// C before a launch, in its logical shape.
///
/// Floats hold a NaN, which is never right. Any integer can be right, so theirs depends on the
/// position: no operands that a user would choose make a whole word of it the product.
pub fn poison(dtype: Dtype, rows: usize, cols: usize) -> Matrix {
    fn fill<T: crate::matrix::Element>(rows: usize, cols: usize, from: fn(u32) -> T) -> Matrix {
        let values = (0..rows * cols).map(|index| from(pattern(T::DTYPE, index)));
        Matrix::new(rows, cols, values.collect())
    }
    match dtype {
        Dtype::I8 => fill(rows, cols, |bits| bits as i8),
        Dtype::I16 => fill(rows, cols, |bits| bits as i16),
        Dtype::I32 => fill(rows, cols, |bits| bits as i32),
        Dtype::Bf16 => fill(rows, cols, |bits| bf16::from_bits(bits as u16)),
        Dtype::F32 => fill(rows, cols, f32::from_bits),
    }
}

#[inline]
fn pattern(dtype: Dtype, index: usize) -> u32 {
    let word = match dtype.is_float() {
        true => POISON_NAN,
        // Never zero, so that zeros written and nothing written cannot be confused.
        false => scramble(index as u64) as u32 | 1 << 30,
    };
    word >> (32 - 8 * dtype.bytes())
}

/// Whether an element still holds the poison, or equals it by chance.
pub(super) fn is_poison(c: &Matrix, row: usize, col: usize) -> bool {
    bits(c, row, col) == pattern(c.dtype(), row * c.cols() + col)
}

/// How much of C an unfinished launch wrote.
#[derive(Clone, Debug, Serialize)]
pub struct Arrival {
    /// The share of the elements that arrived.
    pub share: f64,
    /// The tiles that are missing, wholly or in part.
    pub missing: TileMap,
}

/// Tells from the poison that is left in `c` how much of it arrived.
pub fn arrival(c: &Matrix, context: &Context) -> Arrival {
    let tile = context
        .tile
        .map_or(Grid::ASSUMED_TILE, |tile| (tile.m, tile.n));
    let grid = Grid::new((c.rows(), c.cols()), tile);
    // A narrow integer often equals the poison by chance, but a DMA writes whole 32-bit words,
    // so an element that is missing lies in a run of them along its row or its column.
    let run = if c.dtype().is_float() {
        1
    } else {
        4 / c.dtype().bytes()
    };
    let word = |at: usize, size: usize| {
        let start = (at - at % run).min(size.saturating_sub(run));
        start..size.min(start + run)
    };
    let missing = |row: usize, col: usize| {
        let along_row = || word(col, c.cols()).all(|col| is_poison(c, row, col));
        let along_column = || word(row, c.rows()).all(|row| is_poison(c, row, col));
        is_poison(c, row, col)
            && ((c.cols() >= run && along_row())
                || (c.rows() >= run && along_column())
                || c.rows().max(c.cols()) < run)
    };
    let counts: Vec<usize> = (0..grid.count())
        .map(|tile| {
            grid.block(tile)
                .positions()
                .filter(|&(row, col)| missing(row, col))
                .count()
        })
        .collect();
    Arrival {
        share: 1.0 - counts.iter().sum::<usize>() as f64 / (c.rows() * c.cols()) as f64,
        missing: TileMap::new(&grid, &counts, context.core),
    }
}

impl fmt::Display for Arrival {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.missing.marked {
            0 => write!(f, "All of C arrived."),
            _ if self.share == 0.0 => write!(f, "None of C arrived."),
            _ => {
                writeln!(f, "{}% of C arrived.", (self.share * 1e3).floor() / 10.0)?;
                self.missing.write(f, "missing")
            }
        }
    }
}
