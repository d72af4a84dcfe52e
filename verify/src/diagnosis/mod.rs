//! Says where a failed product is wrong, and names a cause if one explains the data.
//!
//! A hypothesis predicts values. It is suggested by one wrong tile, the witness, and then claims
//! every tile, row or element that holds what it predicts. What none claims stays unexplained.

mod case;
mod cause;
mod k_range;
mod miscomputed;
mod misplaced;
mod overlap;
mod scale;
mod shift;
mod values;

use std::fmt;

use serde::Serialize;

use super::tiles::{Grid, TileMap};
use super::{Context, Judgement, Operands};
use crate::matrix::Matrix;
use case::Case;
use cause::counted;
pub use cause::{Cause, CauseKind};

/// The most witnesses that are examined.
const MAX_WITNESSES: usize = 8;

/// The witnesses that may go unexplained before the search ends.
const MAX_DEAD_ENDS: usize = 3;

/// Where C is wrong, and why.
#[derive(Clone, Debug, Serialize)]
pub struct Diagnosis {
    /// The wrong elements.
    pub errors: u64,
    /// How many rows have a wrong element.
    pub wrong_rows: usize,
    /// How many columns have one.
    pub wrong_columns: usize,
    /// The tiles that have one.
    pub wrong_tiles: TileMap,
    /// Empty if no hypothesis explains the data.
    pub causes: Vec<Cause>,
    /// The wrong elements that no cause explains.
    pub unexplained: u64,
}

/// Examines a `c` that `judgement` failed. One that passed has nothing wrong, and no causes.
pub fn diagnose(
    operands: &Operands,
    c: &Matrix,
    judgement: &Judgement,
    context: &Context,
) -> Diagnosis {
    let size = (c.rows(), c.cols());
    let tiles = match context.tile {
        Some(tile) => vec![(tile.m, tile.n)],
        None => vec![Grid::ASSUMED_TILE, (16, 16), (8, 8)],
    };
    let mut grid = Grid::new(size, tiles[0]);
    let (mut causes, mut explained) = (Vec::new(), 0);
    let (mut rows, mut columns) = (0, vec![false; c.cols()]);
    let mut counts = vec![0; grid.count()];
    if let Some(failure) = &judgement.failure {
        for tile in tiles {
            let finer = Grid::new(size, tile);
            let found = find_causes(Case::new(operands, c, failure, context, finer));
            let total = found.iter().map(|cause| cause.explains).sum();
            if total > explained {
                (grid, causes, explained) = (finer, found, total);
            }
            if explained == judgement.errors {
                break;
            }
        }
        counts = grid.tally(&failure.wrong);
        for line in failure.wrong.chunks(c.cols()) {
            rows += usize::from(line.contains(&true));
            columns
                .iter_mut()
                .zip(line)
                .for_each(|(any, wrong)| *any |= wrong);
        }
    }
    Diagnosis {
        errors: judgement.errors,
        wrong_rows: rows,
        wrong_columns: columns.iter().filter(|&&wrong| wrong).count(),
        wrong_tiles: TileMap::new(&grid, &counts, context.core),
        causes,
        unexplained: judgement.errors - explained,
    }
}

fn find_causes(case: Case) -> Vec<Cause> {
    let errors = case.open_total();
    // Whatever the values look like, no result can be right until the stream is.
    if let Some(flaw) = case.context.flaw {
        let (kind, description) = (CauseKind::Transfers, flaw.into());
        return vec![Cause {
            kind,
            description,
            explains: errors,
        }];
    }
    let is_whole = |cause: &Cause| cause.explains == errors;
    let found = one_by_one(case.clone());
    if let Some(overlap) = overlap::same_places(&case, &found) {
        return vec![overlap];
    }
    // Taken piece by piece, a fault of all of C can look like several. One that explains it all is
    // the better account.
    let of_all = || {
        let witness = case.witness(&[])?;
        [shift::shifted, scale::scaled]
            .iter()
            .find_map(|hypothesis| hypothesis(&mut case.clone(), witness).filter(is_whole))
    };
    match found.iter().any(is_whole) {
        true => found,
        false => of_all().map_or(found, |cause| vec![cause]),
    }
}

fn one_by_one(mut case: Case) -> Vec<Cause> {
    // Where two would explain the same data, the more specific comes first.
    const BY_WITNESS: [fn(&mut Case, usize) -> Option<Cause>; 11] = [
        miscomputed::saturation,
        values::constant,
        misplaced::transposed,
        misplaced::tiles,
        shift::shifted,
        misplaced::rows,
        misplaced::columns,
        miscomputed::other_operands,
        k_range::dropped_or_doubled,
        scale::scaled,
        values::other_constant,
    ];
    let mut causes = values::by_element(&mut case);
    case.has_gaps = causes.iter().any(|it| it.kind == CauseKind::NeverWritten);
    let mut dead_ends = Vec::new();
    causes.extend(miscomputed::undeclared_arithmetic(&mut case));
    for _ in 0..MAX_WITNESSES {
        let Some(witness) = case
            .witness(&dead_ends)
            .filter(|_| dead_ends.len() < MAX_DEAD_ENDS)
        else {
            break;
        };
        match BY_WITNESS
            .iter()
            .find_map(|hypothesis| hypothesis(&mut case, witness))
        {
            Some(cause) => causes.push(cause),
            None => dead_ends.push(witness),
        }
    }
    causes.extend(values::stuck_bit(&mut case));
    causes.extend(overlap::beyond_any_product(&mut case));
    causes.extend(values::not_finite(&mut case));
    causes.sort_by_key(|cause| std::cmp::Reverse(cause.explains));
    causes
}

const NO_CAUSE: &str = "none of the known causes explains the data";

impl Diagnosis {
    /// The extent of the damage and its main cause, in one line.
    pub fn summary(&self) -> String {
        let TileMap { marked, tiles, .. } = self.wrong_tiles;
        let cause = self
            .causes
            .first()
            .map_or(NO_CAUSE, |cause| &cause.description);
        format!(
            "{} in {marked} of {tiles} tiles; {cause}",
            counted(self.errors as usize, "wrong element")
        )
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rows, columns) = (
            counted(self.wrong_rows, "row"),
            counted(self.wrong_columns, "column"),
        );
        writeln!(f, "The errors lie in {rows} and {columns} of C.")?;
        self.wrong_tiles.write(f, "wrong")?;
        for cause in &self.causes {
            write!(f, "\nCause: {}", cause.description)?;
            if cause.explains < self.errors {
                write!(
                    f,
                    " (explains {} of {} errors)",
                    cause.explains, self.errors
                )?;
            }
        }
        match self.unexplained {
            0 => Ok(()),
            _ if self.causes.is_empty() => write!(f, "\nCause: unknown; {NO_CAUSE}"),
            rest => write!(
                f,
                "\nNo known cause explains the other {}.",
                counted(rest as usize, "error")
            ),
        }
    }
}
