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
    let tally = |counts: &dyn Fn(&Judged) -> Vec<usize>| {
        let mut tally = vec![0; grid.count() + grid.rows + grid.cols];
        for one in judged {
            let members = counts(one).into_iter().flat_map(|index| groups(one, index));
            members.for_each(|group| tally[group] += 1);
        }
        tally
    };
    let [deviations, strays] =
        [Mark::Deviation, Mark::Stray].map(|least| tally(&|one| one.marked(least)));
    // Zeros are no part of a group's size. Most results never need it.
    let sizes = std::cell::LazyCell::new(|| {
        tally(&|one| {
            Vec::from_iter((0..one.block.len()).filter(|&index| one.modelled[index] != 0.0))
        })
    });
    let is_crowded = |group: usize| {
        let (deviations, strays) = (deviations[group], strays[group]);
        (strays >= FEWEST.1 && 4 * strays >= sizes[group])
            || (deviations >= FEWEST.0
                && (group < grid.count() || !bfp16)
                && 2 * deviations >= sizes[group])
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
