//! A sound device leaves its model seldom, and anywhere. A tile, row or column in which it often
//! does has a fault, however loose the limit on each element is.

use super::{Judged, Mark};
use crate::tiles::Grid;

/// The fewest deviations, and strays, in a group that cannot be put down to chance.
const FEWEST: (usize, usize) = (16, 4);

/// For each of `judged`, its outliers and the elements that crowd a group. One block of bfp16 that
/// a device converts differently reaches a whole row or column, so there only strays count.
pub(super) fn accused(judged: &[Judged], grid: &Grid, bfp16: bool) -> Vec<Vec<usize>> {
    let groups = |judged: &Judged, index: usize| {
        let (row, col) = judged.block.position(index);
        let tiles = grid.count();
        [grid.tile_of(row, col), tiles + row, tiles + grid.rows + col]
    };
    // Where operands repeat, one tipped rounding fills a line with `copies` of itself.
    let tally = |copies: bool, counts: &dyn Fn(&Judged) -> Vec<usize>| {
        let mut tally = vec![(0, f32::NAN); grid.count() + grid.rows + grid.cols];
        for one in judged {
            for index in counts(one) {
                for group in groups(one, index) {
                    let ((count, last), value) = (tally[group], one.reference[index]);
                    let is_new = copies || group < grid.count() || value != last;
                    tally[group] = (count + usize::from(is_new), value);
                }
            }
        }
        tally
    };
    let deviations = tally(false, &|one| one.marked(Mark::Deviation));
    let strays = tally(true, &|one| one.marked(Mark::Stray));
    // Zeros are no part of a group's size. Most results never need it.
    let live =
        |one: &Judged| Vec::from_iter((0..one.marks.len()).filter(|&at| one.modelled[at] != 0.0));
    let sizes = std::cell::LazyCell::new(|| tally(true, &live));
    let is_crowded = |group: usize| {
        let (deviations, strays) = (deviations[group].0, strays[group].0);
        (strays >= FEWEST.1 && 4 * strays >= sizes[group].0)
            || (deviations >= FEWEST.0
                && (group < grid.count() || !bfp16)
                && 2 * deviations >= sizes[group].0)
    };
    let accused_in = |one: &Judged| {
        let mut marked = one.marked(Mark::Deviation);
        marked.retain(|&index| match one.marks[index] {
            Mark::Wrong => false,
            mark => mark == Mark::Outlier || groups(one, index).into_iter().any(is_crowded),
        });
        marked
    };
    judged.iter().map(accused_in).collect()
}
