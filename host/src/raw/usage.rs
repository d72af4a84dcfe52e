//! Which words of a buffer a launch reads or writes, by its descriptors.

use designs::dataflow::{Dataflow, Link};
use designs::registers::Direction;

/// Each descriptor that moves words of `buffer`, with its direction and its runs that differ.
fn descriptors(
    dataflow: &Dataflow,
    buffer: usize,
) -> impl Iterator<Item = (Direction, &Link, u64)> {
    dataflow.scripts.iter().flat_map(move |(endpoint, script)| {
        script.tasks.iter().flat_map(move |task| {
            let links = task
                .links
                .iter()
                .filter(move |it| it.argument == Some(buffer));
            links.map(|link| {
                let runs = task.runs.min(link.descriptor.iteration.wrap.into());
                (endpoint.channel.direction, link, runs)
            })
        })
    })
}

/// One past the highest byte of `buffer` that is read.
pub(super) fn read_bytes(dataflow: &Dataflow, buffer: usize) -> usize {
    let reading = descriptors(dataflow, buffer).filter(|it| it.0 == Direction::Mm2s);
    let words = reading.map(|(_, link, runs)| link.reach(runs)).max();
    4 * words.unwrap_or(0) as usize
}

/// For each of the first `words` words of `buffer`, whether it is moved: in `direction`, or in either.
pub(super) fn touched(
    dataflow: &Dataflow,
    buffer: usize,
    direction: Option<Direction>,
    words: usize,
) -> Vec<bool> {
    let mut touched = vec![false; words];
    let mut left = words;
    for (_, link, runs) in
        descriptors(dataflow, buffer).filter(|it| direction.is_none_or(|d| d == it.0))
    {
        for base in (0..runs).map(|run| link.base(run)) {
            if left == 0 {
                return touched;
            }
            for position in 0..link.descriptor.length {
                let index = base + link.descriptor.offset_of(position);
                if let Some(word @ false) = touched.get_mut(index as usize) {
                    (*word, left) = (true, left - 1);
                }
            }
        }
    }
    touched
}
