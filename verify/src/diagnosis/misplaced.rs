//! Hypotheses that C holds right values in wrong places.

use std::collections::BTreeMap;

use super::case::Case;
use super::cause::{Cause, CauseKind};
use crate::selection::Block;
use crate::tiles::{Grid, list, name};

/// Claims the tiles in which each element is the expected one from `source(row, col)`.
fn claim_moved(
    case: &mut Case,
    witness: usize,
    cause: (CauseKind, String),
    source: impl Fn(usize, usize) -> (usize, usize),
) -> Option<Cause> {
    let (expected, grid) = (case.expected, case.grid);
    let predict = |row, col| match source(row, col) {
        (row, col) if row < grid.rows && col < grid.cols => expected.get(row, col),
        _ => f64::INFINITY,
    };
    case.claim_tiles(witness, cause, |case, block| case.agrees(block, predict))
}

pub(super) fn transposed(case: &mut Case, witness: usize) -> Option<Cause> {
    let Grid {
        rows,
        cols,
        height,
        width,
    } = case.grid;
    let whole = || {
        (
            CauseKind::Transposed,
            "C is transposed: it was written in the other layout (see --c-col-maj)".into(),
        )
    };
    let written_by_columns = |row, col| ((row * cols + col) % rows, (row * cols + col) / rows);
    let read_by_columns = |row, col| ((col * rows + row) / cols, (col * rows + row) % cols);
    let within_tile = |row, col| {
        let index = row % height * width + col % width;
        (
            row - row % height + index % height,
            col - col % width + index / height,
        )
    };
    let each_tile = (
        CauseKind::Transposed,
        "tiles of C are each transposed in place".into(),
    );
    claim_moved(case, witness, whole(), written_by_columns)
        .or_else(|| claim_moved(case, witness, whole(), read_by_columns))
        .or_else(|| claim_moved(case, witness, each_tile, within_tile))
}

/// Finds for each wrong tile the tile whose values it holds.
pub(super) fn tiles(case: &mut Case, witness: usize) -> Option<Cause> {
    let (grid, expected) = (case.grid, case.expected);
    let count = grid.count();
    let corners: Vec<_> = (0..count)
        .map(|tile| grid.extent(tile))
        .map(|(rows, cols)| (rows.start, cols.start))
        .collect();
    let source_of = |tile: usize, likely_step: usize| {
        let (top, left) = corners[tile];
        let predict = |source: usize, row: usize, col: usize| match (
            corners[source].0 + row - top,
            corners[source].1 + col - left,
        ) {
            (row, col) if row < grid.rows && col < grid.cols => expected.get(row, col),
            _ => f64::INFINITY,
        };
        let block = grid.block(tile);
        let holds = |&source: &usize| {
            source != tile && case.agrees(&block, |row, col| predict(source, row, col))
        };
        let search = || {
            case.best(
                &case.probe(tile, 8, 8),
                (0..count).filter(|&source| source != tile),
                predict,
            )
        };
        Some((tile + likely_step) % count)
            .filter(holds)
            .or_else(|| search().filter(holds))
    };
    if grid.size(witness) < case.least_evidence() {
        return None;
    }
    let mut step = (source_of(witness, 0)? + count - witness) % count;
    let mut sources = BTreeMap::new();
    for tile in case.open_tiles() {
        if let Some(source) = source_of(tile, step) {
            step = (source + count - tile) % count;
            sources.insert(tile, source);
        }
    }
    let (kind, description) = describe_moves(&grid, &sources, case.has_gaps)?;
    let explains = sources.keys().map(|&tile| case.close_tile(tile)).sum();
    Some(Cause {
        kind,
        description,
        explains,
    })
}

/// `None` if the moves are better told as rows computed from other rows.
fn describe_moves(
    grid: &Grid,
    sources: &BTreeMap<usize, usize>,
    has_gaps: bool,
) -> Option<(CauseKind, String)> {
    let named = |tile: usize| name(&grid.position(tile));
    let stays_in_column =
        |(tile, source): (&usize, &usize)| tile % grid.across() == source % grid.across();
    let fills_band = |tile: &usize| {
        (0..grid.across())
            .all(|across| sources.contains_key(&(tile - tile % grid.across() + across)))
    };
    let whole_bands =
        grid.across() > 1 && sources.iter().all(stays_in_column) && sources.keys().all(fills_band);
    let rows_too = if whole_bands && !has_gaps {
        "; so whole rows were computed from other rows of A"
    } else {
        ""
    };

    let mut steps = BTreeMap::new();
    for (tile, source) in sources {
        *steps
            .entry((source + grid.count() - tile) % grid.count())
            .or_insert(0) += 1;
    }
    let commonest = steps.into_values().max()?;
    let moves = list(
        sources
            .iter()
            .map(|(&tile, &source)| format!("{} holds {}", named(tile), named(source))),
        4,
    );
    if sources
        .iter()
        .all(|(tile, source)| sources.get(source) == Some(tile))
    {
        let pairs = sources.iter().filter(|(tile, source)| tile < source);
        let pairs = list(
            pairs.map(|(&tile, &source)| format!("{} with {}", named(tile), named(source))),
            4,
        );
        Some((
            CauseKind::TilesSwapped,
            format!("tiles are swapped: {pairs}{rows_too}"),
        ))
    } else if 2 * commonest > sources.len()
        && sources.values().any(|source| sources.contains_key(source))
    {
        Some((
            CauseKind::TilesShifted,
            format!("tiles are shifted: {moves}{rows_too}"),
        ))
    } else if whole_bands {
        None
    } else {
        Some((
            CauseKind::TilesCopied,
            format!("tiles hold the values of other tiles: {moves}"),
        ))
    }
}

pub(super) fn rows(case: &mut Case, witness: usize) -> Option<Cause> {
    let (moves, explains) = lines(case, witness, false)?;
    // Reading other rows of A leaves no part of C unwritten.
    let (kind, how) = match case.has_gaps {
        true => (
            CauseKind::RowsMisplaced,
            "written to other rows, as by a wrong stride or offset of C",
        ),
        false => (CauseKind::WrongRows, "computed from other rows of A"),
    };
    let description = format!("rows of C were {how}: {moves}");
    Some(Cause {
        kind,
        description,
        explains,
    })
}

pub(super) fn columns(case: &mut Case, witness: usize) -> Option<Cause> {
    let (moves, explains) = lines(case, witness, true)?;
    let description = format!("columns of C were computed from other columns of B: {moves}");
    Some(Cause {
        kind: CauseKind::WrongColumns,
        description,
        explains,
    })
}

/// Claims each row, or each column, whose wrong stretches hold the values of one other.
fn lines(case: &mut Case, witness: usize, columns: bool) -> Option<(String, u64)> {
    let (grid, expected) = (case.grid, case.expected);
    let (count, length, stretch) = if columns {
        (grid.cols, grid.rows, grid.height)
    } else {
        (grid.rows, grid.cols, grid.width)
    };
    let at = |line: usize, place: usize| {
        if columns {
            (place, line)
        } else {
            (line, place)
        }
    };
    let block = |line: usize, places: Vec<usize>| match columns {
        true => Block {
            rows: places,
            cols: vec![line],
        },
        false => Block {
            rows: vec![line],
            cols: places,
        },
    };
    let predict = |source: usize, row: usize, col: usize| {
        if columns {
            expected.get(row, source)
        } else {
            expected.get(source, col)
        }
    };
    let source_of = |case: &Case, line: usize, likely_step: usize| {
        let is_open = |place: usize| case.is_open(at(line, place).0, at(line, place).1);
        let stretches = (0..length)
            .step_by(stretch)
            .map(|start| start..length.min(start + stretch));
        let places: Vec<usize> = stretches
            .filter(|places| places.clone().any(is_open))
            .flatten()
            .collect();
        if places.len() < case.least_evidence() {
            return None;
        }
        let probe = block(line, places.iter().copied().take(48).collect());
        let whole = block(line, places);
        let holds = |&source: &usize| {
            source != line && case.agrees(&whole, |row, col| predict(source, row, col))
        };
        let search = || case.best(&probe, (0..count).filter(|&source| source != line), predict);
        let source = Some((line + likely_step) % count)
            .filter(holds)
            .or_else(|| search().filter(holds))?;
        Some((source, whole))
    };
    let (row, col) = case.open_in(witness).next()?;
    source_of(case, if columns { col } else { row }, 0)?;

    let (mut moves, mut explains, mut step) = (Vec::new(), 0, 0);
    for line in 0..count {
        if let Some((source, whole)) = source_of(case, line, step) {
            step = (source + count - line) % count;
            explains += case.close(whole.positions());
            moves.push(format!("{line} from {source}"));
        }
    }
    (explains > 0).then(|| (list(moves, 4), explains))
}
