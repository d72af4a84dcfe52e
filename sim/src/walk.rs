//! Address generation: the order in which a descriptor visits memory, and copies in that order.

use std::ops::Range;

/// What streams carry and descriptors count. Bytes, because host buffers need not be aligned.
pub(crate) type Word = [u8; 4];

/// The count of a dimension that never wraps.
const ENDLESS: usize = usize::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Dimension {
    count: usize,
    step: usize,
}

/// Maps a position in a stream to a word of memory, counted from the descriptor's base.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Walk {
    /// Words that lie side by side in both stream and memory.
    run: usize,
    /// How runs follow each other, innermost first. The last one in use is endless.
    outer: [Dimension; 4],
}

impl Walk {
    /// From up to four (wrap, step) pairs, innermost first. The last, or any wrap of 0, is endless.
    pub(crate) fn new(dimensions: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let unused = Dimension {
            count: ENDLESS,
            step: 0,
        };
        let mut walk = Self {
            run: 1,
            outer: [unused; 4],
        };
        let mut used = 0;
        let mut dimensions = dimensions.into_iter().take(4).peekable();
        while let Some((wrap, step)) = dimensions.next() {
            let endless = wrap == 0 || dimensions.peek().is_none();
            let count = if endless { ENDLESS } else { wrap };
            if used == 0 && step == walk.run {
                walk.run = walk.run.saturating_mul(count);
            } else if count > 1 {
                walk.outer[used] = Dimension { count, step };
                used += 1;
            }
            if endless {
                break;
            }
        }
        walk
    }

    /// The index in each outer dimension of the run that holds `position`.
    fn indices(&self, position: usize) -> [usize; 4] {
        let mut rest = position / self.run;
        self.outer.map(|dimension| {
            if rest < dimension.count {
                return std::mem::take(&mut rest);
            }
            let index = rest % dimension.count;
            rest /= dimension.count;
            index
        })
    }

    fn run_start(&self, indices: &[usize; 4]) -> usize {
        indices
            .iter()
            .zip(&self.outer)
            .map(|(index, dimension)| index * dimension.step)
            .sum()
    }

    /// The word visited at `position`.
    pub(crate) fn address(&self, position: usize) -> usize {
        self.run_start(&self.indices(position)) + position % self.run
    }

    /// One past the highest word that the first `length` positions visit.
    pub(crate) fn reach(&self, length: usize) -> usize {
        let Some(last) = length.checked_sub(1) else {
            return 0;
        };
        // Steps are never negative, so the highest word ends the transfer or ends the last whole
        // pass of some dimension.
        let mut highest = self.address(last);
        let mut pass = self.run;
        for dimension in &self.outer {
            if pass > length {
                break;
            }
            highest = highest.max(self.address(length / pass * pass - 1));
            pass = pass.saturating_mul(dimension.count);
        }
        highest + 1
    }

    /// Fills `stream` from `memory`, starting at position `from`.
    pub(crate) fn gather(&self, memory: &[Word], from: usize, stream: &mut [Word]) {
        self.visit(from, stream.len(), Gather { memory, stream });
    }

    /// Stores `stream` in `memory`, starting at position `from`.
    pub(crate) fn scatter(&self, memory: &mut [Word], from: usize, stream: &[Word]) {
        self.visit(from, stream.len(), Scatter { memory, stream });
    }

    fn visit(&self, from: usize, length: usize, mut copier: impl Copier) {
        let head = match from % self.run {
            0 => 0,
            into_run => (self.run - into_run).min(length),
        };
        let tail = (length - head) % self.run;
        if head > 0 {
            copier.copy_runs(self.address(from), 0, 0, head, 1);
        }
        // Micro-tile rows are a few words long; a constant length turns each into one move.
        let whole = head..length - tail;
        match self.run {
            _ if whole.is_empty() => {}
            1 => self.visit_runs(1, from, whole, &mut copier),
            2 => self.visit_runs(2, from, whole, &mut copier),
            4 => self.visit_runs(4, from, whole, &mut copier),
            8 => self.visit_runs(8, from, whole, &mut copier),
            run => self.visit_runs(run, from, whole, &mut copier),
        }
        if tail > 0 {
            copier.copy_runs(
                self.address(from + length - tail),
                0,
                length - tail,
                tail,
                1,
            );
        }
    }

    #[inline(always)]
    fn visit_runs(&self, run: usize, from: usize, span: Range<usize>, copier: &mut impl Copier) {
        let mut indices = self.indices(from + span.start);
        let (inner, mut position, mut left) = (self.outer[0], span.start, span.len() / run);
        while left > 0 {
            let runs = left.min(inner.count - indices[0]);
            copier.copy_runs(self.run_start(&indices), inner.step, position, run, runs);
            position += runs * run;
            left -= runs;
            indices[0] += runs;
            for level in 0..3 {
                if indices[level] < self.outer[level].count {
                    break;
                }
                indices[level] = 0;
                indices[level + 1] += 1;
            }
        }
    }
}

/// One direction of copying between a memory and a stream.
trait Copier {
    /// Copies `runs` runs of `run` words, which lie `step` apart in memory from `address` on and
    /// follow each other in the stream from `position` on.
    fn copy_runs(&mut self, address: usize, step: usize, position: usize, run: usize, runs: usize);
}

struct Gather<'a> {
    memory: &'a [Word],
    stream: &'a mut [Word],
}

impl Copier for Gather<'_> {
    #[inline(always)]
    fn copy_runs(&mut self, address: usize, step: usize, position: usize, run: usize, runs: usize) {
        let (memory, stream) = (
            &self.memory[address..],
            &mut self.stream[position..][..runs * run],
        );
        for (index, words) in stream.chunks_exact_mut(run).enumerate() {
            words.copy_from_slice(&memory[index * step..index * step + run]);
        }
    }
}

struct Scatter<'a> {
    memory: &'a mut [Word],
    stream: &'a [Word],
}

impl Copier for Scatter<'_> {
    #[inline(always)]
    fn copy_runs(&mut self, address: usize, step: usize, position: usize, run: usize, runs: usize) {
        let (memory, stream) = (
            &mut self.memory[address..],
            &self.stream[position..][..runs * run],
        );
        for (index, words) in stream.chunks_exact(run).enumerate() {
            memory[index * step..index * step + run].copy_from_slice(words);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// The rule as the register reference states it, one word at a time.
    fn address(dimensions: &[(usize, usize)], mut position: usize) -> usize {
        let mut address = 0;
        for (level, &(wrap, step)) in dimensions.iter().enumerate() {
            if wrap == 0 || level + 1 == dimensions.len() {
                return address + position * step;
            }
            address += position % wrap * step;
            position /= wrap;
        }
        address
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

        #[test]
        fn copies_and_reach_follow_the_rule(
            dimensions in prop::collection::vec((0..9usize, prop_oneof![Just(1usize), 1..20usize]), 1..=4),
            from in 0..200usize,
            length in 1..200usize,
        ) {
            let walk = Walk::new(dimensions.iter().copied());
            let visited: Vec<_> = (0..from + length).map(|at| address(&dimensions, at)).collect();
            let reach = visited.iter().max().unwrap() + 1;
            prop_assert_eq!(walk.reach(from + length), reach);

            let memory: Vec<Word> = (0..reach as u32).map(u32::to_le_bytes).collect();
            let mut stream = vec![[0; 4]; length];
            walk.gather(&memory, from, &mut stream);
            let read: Vec<_> = stream.iter().map(|word| u32::from_le_bytes(*word) as usize).collect();
            prop_assert_eq!(&read, &visited[from..]);

            let numbered: Vec<Word> = (1..=length as u32).map(u32::to_le_bytes).collect();
            let (mut written, mut expected) = (vec![[0; 4]; reach], vec![[0; 4]; reach]);
            walk.scatter(&mut written, from, &numbered);
            for (&address, word) in visited[from..].iter().zip(&numbered) {
                expected[address] = *word;
            }
            prop_assert_eq!(written, expected);
        }
    }
}
