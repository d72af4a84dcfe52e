//! What the shims move, as mlir-aie's `dma_memcpy_nd` states it, and whether that tiles a matrix.

mod coverage;
mod slip;
#[cfg(test)]
mod tests;

use std::fmt;

pub use self::slip::{flaw, is_one_slip_off};
use crate::dataflow::{Dataflow, Endpoint, Link};

/// A box of addresses in a host buffer. A descriptor is one such box, or a few if its length or
/// its runs stop part of the way through a dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// The buffer, counted from 0 (A).
    pub buffer: usize,
    /// The shim channel that moves it.
    pub channel: Endpoint,
    /// Which of the channel's tasks it is, from 0.
    pub task: usize,
    /// The descriptor's number.
    pub descriptor: u8,
    /// The unit of the offset, the innermost size and the strides.
    pub element_bytes: u64,
    /// Where it starts.
    pub offset: u64,
    /// Outermost first.
    pub sizes: [u64; 4],
    /// Likewise. That of a size of 1 is 0, except for the innermost.
    pub strides: [u64; 4],
    /// How often the whole of it is moved.
    pub times: u64,
}

/// Every transfer of data in a launch, in words, by buffer, channel and task.
pub fn of(dataflow: &Dataflow) -> Vec<Transfer> {
    let mut transfers = Vec::new();
    for (&channel, script) in &dataflow.scripts {
        for (task, queued) in script.tasks.iter().enumerate() {
            for link in &queued.links {
                transfers.extend(of_link(channel, task, link, queued.runs));
            }
        }
    }
    transfers.sort_by_key(|transfer| transfer.buffer);
    transfers
}

fn of_link(channel: Endpoint, task: usize, link: &Link, runs: u64) -> Vec<Transfer> {
    let Some(buffer) = link.argument else {
        return Vec::new();
    };
    let iteration = link.descriptor.iteration;
    let (wrap, step) = (u64::from(iteration.wrap), u64::from(iteration.step));
    // As (first run, runs, times): up to the wrap, the whole rounds, and the rest.
    let head = runs.min((wrap - u64::from(iteration.current) % wrap) % wrap);
    let (rounds, tail) = ((runs - head) / wrap, (runs - head) % wrap);
    let (spans, step) = match wrap {
        1 => (vec![(0, runs, 1)], 0),
        _ => (
            vec![(0, head, 1), (head, wrap, rounds), (head, tail, 1)],
            step,
        ),
    };

    let [inner, middle, outer, _] = link.descriptor.dimensions;
    let length = u64::from(link.descriptor.length);
    let wrap_or_all = |wrap: u32, all: u64| if wrap == 0 { all.max(1) } else { wrap.into() };
    let line = wrap_or_all(inner.wrap, length);
    let lines = wrap_or_all(middle.wrap, length / line + 1);
    // The whole planes, the whole lines of one more, and part of a line.
    let (planes, rest) = (length / (line * lines), length % (line * lines));
    let boxes = [
        [planes, lines, line],
        [1, rest / line, line],
        [1, 1, rest % line],
    ];

    let (mut transfers, mut position) = (Vec::new(), 0);
    for sizes in boxes.into_iter().filter(|sizes| !sizes.contains(&0)) {
        for &(first, runs, times) in spans.iter().filter(|&&(_, runs, times)| runs * times > 0) {
            let sizes = [runs, sizes[0], sizes[1], sizes[2]];
            let steps = [
                step,
                outer.step.into(),
                middle.step.into(),
                inner.step.into(),
            ];
            let is_used = |level: usize| sizes[level] > 1 || level == 3;
            transfers.push(Transfer {
                buffer,
                channel,
                task,
                descriptor: link.id,
                element_bytes: 4,
                offset: link.base(first) + link.descriptor.offset_of(position as u32),
                sizes,
                strides: std::array::from_fn(|level| if is_used(level) { steps[level] } else { 0 }),
                times,
            });
        }
        position += sizes.iter().product::<u64>();
    }
    transfers
}

impl Transfer {
    /// The same transfer of words, in elements of `bytes`. It stays in words if it skips some
    /// within a line, which narrower elements cannot express.
    #[must_use]
    pub fn in_elements(mut self, bytes: usize) -> Self {
        if self.strides[3] == 1 {
            let in_word = 4 / bytes as u64;
            self.element_bytes = bytes as u64;
            self.offset *= in_word;
            self.sizes[3] *= in_word;
            self.strides[..3]
                .iter_mut()
                .for_each(|stride| *stride *= in_word);
        }
        self
    }

    /// The addresses that it visits, counting each time.
    fn count(&self) -> u64 {
        self.times * self.sizes.iter().product::<u64>()
    }
}

/// Written as `offset 0, sizes [8, 4, 64, 32], strides [32, 16384, 256, 1]`.
impl fmt::Display for Transfer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            offset,
            sizes,
            strides,
            times,
            ..
        } = self;
        write!(f, "offset {offset}, sizes {sizes:?}, strides {strides:?}")?;
        if *times > 1 {
            write!(f, ", {times} times")?;
        }
        Ok(())
    }
}
