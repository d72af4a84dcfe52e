//! Chooses the elements that are looked at when not all of them are.

use rand::RngExt;
use rand::seq::SliceRandom;

use crate::Settings;
use crate::selection::{Block, all};
use crate::settings::RandomUse;
use crate::tiles::Grid;

/// The share of a patch that a model must reproduce to count there.
pub(super) const PATCH_SHARE: f64 = 0.85;

/// The side of a patch, which is small enough to lie within one tile.
pub(super) const PATCH: usize = 8;

/// About 64 patches spread over C, on which models of the device are tried.
pub(super) fn patches(rows: usize, cols: usize, settings: &Settings) -> Block {
    const SIDE: usize = 8 * PATCH;
    let mut random = settings.random(RandomUse::Samples, 0);
    let mut spread = |size: usize, other: usize| {
        let wanted = (SIDE * SIDE / other.min(SIDE)).min(8 * SIDE) / PATCH;
        if size <= wanted * PATCH {
            return all(size);
        }
        let edge = |stratum: usize| (stratum * (size / PATCH) / wanted) as u64;
        let starts = (0..wanted)
            .map(|stratum| random.random_range(edge(stratum)..edge(stratum + 1)) as usize * PATCH);
        starts.flat_map(|start| start..start + PATCH).collect()
    };
    Block {
        rows: spread(rows, cols),
        cols: spread(cols, rows),
    }
}

/// Blocks that do not overlap, hold at least `samples` elements, and reach into every tile.
///
/// The rows of each band of tiles are dealt into classes, the columns likewise, and each class of
/// rows meets one class of columns. By default all classes do, so no row or column is left out.
pub(super) fn stratified(grid: &Grid, settings: &Settings) -> Vec<Block> {
    let elements = grid.rows * grid.cols;
    let most_classes = grid.height.min(grid.width);
    let samples = settings
        .samples
        .unwrap_or(elements / most_classes)
        .clamp(1, elements);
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
    let blocks = rows
        .into_iter()
        .zip(cols)
        .map(|(rows, cols)| Block { rows, cols });
    let needed = |block: &Block| {
        let short = taken < samples || settings.samples.is_none();
        taken += block.len();
        short
    };
    blocks.take_while(needed).collect()
}
