//! The part of a host matrix that a core's buffer holds, in whatever order it holds it.

use std::ops::Range;

use designs::dataflow::Dataflow;
use designs::{Layout, Problem, Shape};

use super::probe::Place;

/// The bytes of one host buffer that fill, or are filled by, a buffer of a core.
pub(super) struct Footprint {
    pub(super) argument: usize,
    /// In order, and with gaps between them.
    runs: Vec<Range<usize>>,
}

/// A rectangle of a matrix, in elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Block {
    pub(super) rows: Range<usize>,
    pub(super) columns: Range<usize>,
}

impl Footprint {
    /// `None` unless the words are of exactly one host buffer. Padding is of none, and is left out.
    pub(super) fn of(dataflow: &Dataflow, places: &[Place]) -> Option<Self> {
        let locate = |place: &Place| {
            let (channel, position) = place.get()?;
            let word = dataflow.scripts.get(&channel)?.locate(position)?;
            Some((word.argument, 4 * word.index as usize))
        };
        let mut words: Vec<_> = places.iter().filter_map(locate).collect();
        words.sort_unstable();
        let (argument, _) = *words
            .first()
            .filter(|it| it.0 == words[words.len() - 1].0)?;
        let runs = words.chunk_by(|left, right| right.1 <= left.1 + 4);
        Some(Self {
            argument,
            runs: runs.map(|run| run[0].1..run[run.len() - 1].1 + 4).collect(),
        })
    }

    /// These bytes as a block of A, B or C, if they are a whole rectangle of it.
    pub(super) fn block(&self, problem: &Problem, operand: usize) -> Option<Block> {
        let Shape { m, k, n } = problem.shape;
        let (rows, columns, dtype, layout) = [
            (m, k, problem.dtype_in, Layout::RowMajor),
            (k, n, problem.dtype_in, problem.b_layout),
            (m, n, problem.dtype_out, problem.c_layout),
        ][operand];
        let by_rows = layout == Layout::RowMajor;
        let (width, pitch) = (dtype.bytes(), if by_rows { columns } else { rows });
        let runs = || {
            let runs = self.runs.iter();
            runs.map(|run| run.start / width..run.end / width)
        };
        let within_line = |run: Range<usize>| match run.start % pitch + run.len() {
            end if end <= pitch => run.start % pitch..end,
            _ => 0..pitch,
        };
        let lines = runs().next()?.start / pitch..runs().next_back()?.end.div_ceil(pitch);
        let across = runs()
            .map(within_line)
            .reduce(|all, one| all.start.min(one.start)..all.end.max(one.end))?;
        let is_whole = lines.len() * across.len() == runs().map(|run| run.len()).sum::<usize>();
        let (rows, columns) = if by_rows {
            (lines, across)
        } else {
            (across, lines)
        };
        is_whole.then_some(Block { rows, columns })
    }
}
