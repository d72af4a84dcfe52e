//! The hypothesis that something overwrites a core's buffers, as a stack that is too small does.

use super::case::Case;
use super::cause::{Cause, CauseKind, counted};
use crate::matrix::Matrix;

const ADVICE: &str =
    "a core's stack or buffers may overlap, so check its stack size and memory map";

/// Errors at the same places in many tiles, unless the causes that were `found` say how their
/// values came about.
pub(super) fn same_places(case: &Case, found: &[Cause]) -> Option<Cause> {
    use CauseKind::{Constant, NotFinite, Overlap, Zeros};
    let (grid, errors, tiles) = (case.grid, case.open_total(), case.open_tiles());
    let telling = found
        .iter()
        .filter(|it| ![Zeros, Constant, NotFinite, Overlap].contains(&it.kind));
    if tiles.len() < 2 || 2 * telling.map(|it| it.explains).sum::<u64>() > errors {
        return None;
    }
    let mut counts = vec![0; grid.height * grid.width];
    for (row, col) in tiles.iter().flat_map(|&tile| case.open_in(tile)) {
        counts[row % grid.height * grid.width + col % grid.width] += 1;
    }
    // A damaged element is now and then right by chance.
    let places: Vec<usize> = (0..counts.len())
        .filter(|&at| 4 * counts[at] >= 3 * tiles.len())
        .collect();
    let explains = places.iter().map(|&at| counts[at] as u64).sum();
    // One wrong row or column of C is at the same place in each tile that it crosses.
    let spans = |axis: usize| {
        tiles
            .iter()
            .any(|&tile| grid.position(tile)[axis] != grid.position(tiles[0])[axis])
    };
    let may_be_a_line = !(spans(0) && spans(1)) && places.len() >= grid.height.min(grid.width);
    if may_be_a_line || 2 * places.len() > counts.len() || 10 * explains < 9 * errors {
        return None;
    }
    let description = format!(
        "the errors lie at the same {} in each of {} tiles, from [{}, {}] of the tile: {ADVICE}",
        counted(places.len(), "place"),
        tiles.len(),
        places[0] / grid.width,
        places[0] % grid.width
    );
    Some(Cause {
        kind: Overlap,
        description,
        explains,
    })
}

/// Claims the tiles in which many errors are larger than any sum of K products of the inputs.
pub(super) fn beyond_any_product(case: &mut Case) -> Option<Cause> {
    let mut tiles = Some(case.open_tiles()).filter(|tiles| !tiles.is_empty())?;
    let (a, b) = (&case.operands.a, &case.operands.b);
    let bound = largest(a) * largest(b) * a.cols() as f64;
    // Rounding can carry a right sum a little past the bound.
    let is_beyond = |&(row, col): &(usize, usize)| {
        (1.5 * bound..f64::INFINITY).contains(&case.c.get(row, col).abs())
    };
    tiles.retain(|&tile| 4 * case.open_in(tile).filter(is_beyond).count() >= case.open_count(tile));
    let (row, col) = case.open_in(*tiles.first()?).find(is_beyond)?;
    let description = format!(
        "C holds values beyond any product of these inputs, such as {:.3e} at [{row}, {col}], where none can pass {bound:.3e}: {ADVICE}",
        case.c.get(row, col)
    );
    let explains = tiles.into_iter().map(|tile| case.close_tile(tile)).sum();
    Some(Cause {
        kind: CauseKind::Overlap,
        description,
        explains,
    })
}

fn largest(matrix: &Matrix) -> f64 {
    let row = |row| (0..matrix.cols()).map(move |col| matrix.get(row, col).abs());
    (0..matrix.rows()).flat_map(row).fold(0.0, f64::max)
}
