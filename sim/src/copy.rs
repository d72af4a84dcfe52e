//! Bulk copies in the order in which a descriptor visits memory.

use std::ops::Range;

use designs::dataflow::Walk;

/// What streams carry and descriptors count. Bytes, because host buffers need not be aligned.
pub(crate) type Word = [u8; 4];

/// Copies between a memory and a stream, in the order of a walk.
pub(crate) trait Copying {
    /// Fills `stream` from `memory`, starting at position `from`.
    fn gather(&self, memory: &[Word], from: usize, stream: &mut [Word]);
    /// Stores `stream` in `memory`, starting at position `from`.
    fn scatter(&self, memory: &mut [Word], from: usize, stream: &[Word]);
}

impl Copying for Walk {
    fn gather(&self, memory: &[Word], from: usize, stream: &mut [Word]) {
        visit(self, from, stream.len(), Gather { memory, stream });
    }

    fn scatter(&self, memory: &mut [Word], from: usize, stream: &[Word]) {
        visit(self, from, stream.len(), Scatter { memory, stream });
    }
}

fn visit(walk: &Walk, from: usize, length: usize, mut copier: impl Copier) {
    let head = match from % walk.run {
        0 => 0,
        into_run => (walk.run - into_run).min(length),
    };
    let tail = (length - head) % walk.run;
    if head > 0 {
        copier.copy_runs(walk.address(from), 0, 0, head, 1);
    }
    // Micro-tile rows are a few words long; a constant length turns each into one move.
    let whole = head..length - tail;
    match walk.run {
        _ if whole.is_empty() => {}
        1 => visit_runs(walk, 1, from, whole, &mut copier),
        2 => visit_runs(walk, 2, from, whole, &mut copier),
        4 => visit_runs(walk, 4, from, whole, &mut copier),
        8 => visit_runs(walk, 8, from, whole, &mut copier),
        run => visit_runs(walk, run, from, whole, &mut copier),
    }
    if tail > 0 {
        copier.copy_runs(
            walk.address(from + length - tail),
            0,
            length - tail,
            tail,
            1,
        );
    }
}

#[inline(always)]
fn visit_runs(walk: &Walk, run: usize, from: usize, span: Range<usize>, copier: &mut impl Copier) {
    let mut indices = walk.indices(from + span.start);
    let (inner, mut position, mut left) = (walk.outer[0], span.start, span.len() / run);
    while left > 0 {
        let runs = left.min(inner.count - indices[0]);
        copier.copy_runs(walk.run_start(&indices), inner.step, position, run, runs);
        position += runs * run;
        left -= runs;
        indices[0] += runs;
        for level in 0..3 {
            if indices[level] < walk.outer[level].count {
                break;
            }
            indices[level] = 0;
            indices[level + 1] += 1;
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
