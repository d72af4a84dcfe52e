//! Chooses the elements that are looked at when not all of them are.

use rand::RngExt;
use rand::seq::SliceRandom;

use crate::selection::{Block, all};
use crate::settings::RandomUse;
use crate::tiles::Grid;
use crate::{Operands, Settings};

/// The share of a patch that a model must reproduce to count there.
pub(super) const PATCH_SHARE: f64 = 0.85;

/// The side of a patch, which is small enough to lie within one tile.
pub(super) const PATCH: usize = 8;

/// About 16 patches, on which models of the device are tried. They are spread over the rows and
/// columns of C that the operands do not make zero, from the first, which most slips leave right.
pub(super) fn patches(Operands { a, b }: &Operands, settings: &Settings) -> Block {
    const SIDE: usize = 4 * PATCH;
    let live = |count: usize, value: &dyn Fn(usize, usize) -> f64| {
        let has_term = |&line: &usize| (0..a.cols()).any(|k| value(line, k) != 0.0);
        let lines = Vec::from_iter((0..count).filter(has_term));
        if lines.is_empty() { all(count) } else { lines }
    };
    let rows = live(a.rows(), &|row, k| a.get(row, k));
    let cols = live(b.cols(), &|col, k| b.get(k, col));
    let mut random = settings.random(RandomUse::Samples, 0);
    let mut spread = |lines: &[usize], other: usize| {
        let wanted = (SIDE * SIDE / other.min(SIDE)).min(8 * SIDE) / PATCH;
        if lines.len() <= wanted * PATCH {
            return lines.to_vec();
        }
        let edge = |stratum: usize| (stratum * (lines.len() / PATCH) / wanted) as u64;
        let mut patch = |stratum: usize| {
            let chosen = random.random_range(edge(stratum)..edge(stratum + 1)) as usize;
            &lines[stratum.min(1) * chosen * PATCH..][..PATCH]
        };
        (0..wanted).flat_map(&mut patch).copied().collect()
    };
    let (rows, cols) = (spread(&rows, cols.len()), spread(&cols, rows.len()));
    Block { rows, cols }
}

/// Blocks that do not overlap, hold at least `samples` elements, and reach into every tile.
///
/// The rows of each band of tiles are dealt into classes, the columns likewise, and each class of
/// rows meets one class of columns. By default all classes do, so no row or column is left out.
pub(super) fn stratified(grid: &Grid, settings: &Settings) -> Vec<Block> {
    let elements = grid.rows * grid.cols;
    let most_classes = grid.height.min(grid.width);
    let samples = (settings.samples.unwrap_or(elements / most_classes)).clamp(1, elements);
    let classes = (elements / samples).min(most_classes);

    let mut random = settings.random(RandomUse::Samples, 1);
    let mut deal = |size: usize, band: usize| {
        let mut dealt = vec![Vec::new(); classes];
        for start in (0..size).step_by(band) {
            let mut lines: Vec<usize> = (start..size.min(start + band)).collect();
            lines.shuffle(&mut random);
            (lines.iter().enumerate()).for_each(|(turn, &line)| dealt[turn % classes].push(line));
        }
        dealt.iter_mut().for_each(|lines| lines.sort_unstable());
        dealt
    };
    let (rows, cols) = (deal(grid.rows, grid.height), deal(grid.cols, grid.width));

    // The first class has a line of every band, however short, and is never smaller than another.
    let mut taken = 0;
    let blocks = (rows.into_iter().zip(cols)).map(|(rows, cols)| Block { rows, cols });
    let needed = |block: &Block| {
        let short = taken < samples || settings.samples.is_none();
        taken += block.len();
        short
    };
    blocks.take_while(needed).collect()
}
