//! The hypothesis that C has moved as a whole: along its buffer, or along its rows and columns.

use super::case::Case;
use super::cause::{Cause, CauseKind};
use crate::poison::is_poison;
use crate::selection::Block;
use crate::tiles::Grid;

/// The most distances that are tried on more than a few elements.
const MAX_CANDIDATES: usize = 256;

#[derive(Clone, Copy)]
enum Shift {
    InBuffer(isize),
    DownAndRight(isize, isize),
}

impl Shift {
    /// Where the element that is now at (row, col) belongs, and whether it came round an edge.
    fn source(self, grid: &Grid, row: usize, col: usize) -> (usize, usize, bool) {
        let back = |at: usize, by: isize, size: usize| {
            let from = at as isize - by;
            (
                from.rem_euclid(size as isize) as usize,
                !(0..size as isize).contains(&from),
            )
        };
        match self {
            Self::InBuffer(by) => {
                let (from, wrapped) = back(row * grid.cols + col, by, grid.rows * grid.cols);
                (from / grid.cols, from % grid.cols, wrapped)
            }
            Self::DownAndRight(down, right) => {
                let (row, col) = (back(row, down, grid.rows), back(col, right, grid.cols));
                (row.0, col.0, row.1 || col.1)
            }
        }
    }

    /// What the move leaves behind is either unwritten or filled from the other edge.
    fn predict(self, case: &Case, row: usize, col: usize) -> f64 {
        let (from_row, from_col, wrapped) = self.source(&case.grid, row, col);
        match wrapped && is_blank(case, row, col) {
            true => case.c.get(row, col),
            false => case.expected.get(from_row, from_col),
        }
    }
}

fn is_blank(case: &Case, row: usize, col: usize) -> bool {
    case.c.get(row, col) == 0.0 || is_poison(case.c, row, col)
}

pub(super) fn shifted(case: &mut Case, witness: usize) -> Option<Cause> {
    let grid = case.grid;
    if 2 * case.open_tiles().len() < grid.count() {
        return None;
    }
    let (by, cols) = (distance(case)?, grid.cols as isize);
    let down = (by + cols / 2).div_euclid(cols);
    let readings = [
        Shift::InBuffer(by),
        Shift::DownAndRight(down, by - down * cols),
    ];
    let holds = |case: &Case, shift: Shift, block: &Block| {
        case.agrees(block, |row, col| shift.predict(case, row, col))
    };
    let tiles = |shift| {
        (0..grid.count())
            .filter(|&tile| holds(case, shift, &grid.block(tile)))
            .count()
    };
    let counted = readings.map(|shift| (tiles(shift), shift));
    let (agreeing, shift) = counted.into_iter().rev().max_by_key(|&(tiles, _)| tiles)?;
    // Rows or columns that only go round are better told by where each comes from.
    let is_rotation = matches!(counted[1], (tiles, Shift::DownAndRight(0, _) | Shift::DownAndRight(_, 0)) if tiles == agreeing)
        && ![(0, 0), (grid.rows - 1, grid.cols - 1)]
            .iter()
            .any(|&(row, col)| is_blank(case, row, col));
    if is_rotation || 4 * agreeing < 3 * grid.count() {
        return None;
    }
    let description = match shift {
        Shift::InBuffer(by) => format!("C is shifted by {by:+} elements in its buffer"),
        Shift::DownAndRight(down, right) => {
            format!("C is shifted by {down:+} rows and {right:+} columns")
        }
    };
    case.claim_tiles(witness, (CauseKind::Shifted, description), |case, block| {
        holds(case, shift, block)
    })
}

/// How far along the buffer the middle of C is from where it belongs.
fn distance(case: &Case) -> Option<isize> {
    let Grid { rows, cols, .. } = case.grid;
    let middle =
        |size: usize, most: usize| size.saturating_sub(most) / 2..size.min((size + most) / 2);
    let probe = Block::spanning(middle(rows, 4.max(64 / cols)), middle(cols, 16));
    if probe.len() < case.least_evidence() {
        return None;
    }
    let predict = |by, row, col| {
        let (row, col, _) = Shift::InBuffer(by).source(&case.grid, row, col);
        case.expected.get(row, col)
    };
    let glance: Vec<_> = probe.positions().take(12).collect();
    let is_likely = |&by: &isize| {
        (glance.iter())
            .all(|&(row, col)| case.is_near(case.difference(row, col, predict(by, row, col))))
    };
    let distances = (1..=(rows * cols / 2) as isize).flat_map(|by| [by, -by]);
    case.best(
        &probe,
        distances.filter(is_likely).take(MAX_CANDIDATES),
        predict,
    )
}
