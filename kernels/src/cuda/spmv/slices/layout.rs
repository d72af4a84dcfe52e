//! Builds sliced ELL: the rows in slices, each the padded work of one warp.
//!
//! A slice's data starts with a value for each lane and step, zero where a row has ended. The rest
//! depends on its coding:
//!
//! | Coding | Rows | After the values |
//! |---|---|---|
//! | diagonals | 128, four to a lane | column minus row, once for each diagonal |
//! | paged | up to 32 | 16-bit indices (a page, and a place in it), then each page's first column |
//! | plain | up to 32 | 32-bit columns |
//!
//! Where columns come in runs, as with several unknowns for each node of a mesh, an index names a
//! run, and there is one array of values for each place in it. A list of the rows comes last, if
//! they are not consecutive. A long row gets several lanes, and a very long one several slices.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::cut::{self, Cut, Row};
use super::{Limits, diagonals, indexed};
use crate::cuda::spmv::method::WARP;
use crate::cuda::spmv::words::{Entries, LINE_WORDS};

/// Rows are reordered within windows of this many, a multiple of [`diagonals::ROWS`].
const WINDOW: usize = 1024;
/// Joining pieces takes about as long as this many steps, so a shorter row stays in one warp.
const PIECES_FROM_STEPS: usize = 16;
/// The most slices that share one row.
const MAX_PIECES: usize = 4096;
/// The tasks that share the building, and the fewest rows and entries for one.
const TASKS: usize = 128;
const MIN_TASK_STEPS: usize = 1 << 15;

/// `Coding` of `kernel.cu`. Each is half the bytes of its indices.
#[derive(Clone, Copy)]
pub(super) enum Coding {
    Diagonals,
    Paged,
    Plain,
}

/// `Placement` of `kernel.cu`: which rows of y a slice's sums belong to.
#[derive(Clone, Copy)]
pub(super) enum Placement {
    /// The rows from the first on.
    Consecutive,
    /// The list gives each row's distance from the first.
    Listed,
    /// Part of the first row. The list gives the piece's number, and how many there are.
    Piece,
}

/// `Slice` of `kernel.cu`.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Slice {
    pub(super) line: u32,
    pub(super) first_row: u32,
    pub(super) steps: u16,
    pub(super) coding: u8,
    pub(super) placement: u8,
    pub(super) rows: u8,
    /// A row has `1 << lane_bits` neighbouring lanes, which take its indices in turn.
    pub(super) lane_bits: u8,
    pub(super) pages: u8,
    /// The consecutive columns that one index stands for.
    pub(super) run: u8,
}

/// Some slices, with cache lines counted from the start of `words`.
#[derive(Default)]
pub(super) struct Part {
    pub(super) slices: Vec<Slice>,
    pub(super) words: Vec<u32>,
}

impl Part {
    /// Moves to where the next slice's data starts, and returns that cache line. Sharing lines
    /// would save 2% of a mesh's bytes, but costs 4% in time on an H100.
    pub(super) fn next_line(&mut self) -> u32 {
        let start = self.words.len().next_multiple_of(LINE_WORDS);
        self.words.resize(start, 0);
        (start / LINE_WORDS) as u32
    }
}

pub(super) fn build(matrix: Entries, limits: Limits) -> Vec<Part> {
    let pattern = matrix.pattern;
    let task_steps = (pattern.path_len() / TASKS).max(MIN_TASK_STEPS);
    let first_row = |task: usize| {
        let row = pattern.path_point(task * task_steps).row;
        row.next_multiple_of(WINDOW).min(pattern.rows())
    };
    let task = |task| {
        let (start, end) = (first_row(task), first_row(task + 1));
        let entries = (pattern.offsets()[end] - pattern.offsets()[start]) as usize;
        let mut part = Part::default();
        part.words.reserve(entries * (matrix.value_words + 1));
        for first in (start..end).step_by(WINDOW) {
            add_window(&mut part, matrix, first..end.min(first + WINDOW), limits);
        }
        part
    };
    let tasks = pattern.path_len().div_ceil(task_steps);
    (0..tasks).into_par_iter().map(task).collect()
}

fn add_window(part: &mut Part, matrix: Entries, window: Range<usize>, limits: Limits) {
    let mut rows = Vec::with_capacity(window.len());
    for first in window.clone().step_by(diagonals::ROWS) {
        let block = first..window.end.min(first + diagonals::ROWS);
        if let Some(offsets) = diagonals::find(matrix, block.clone(), limits.diagonals) {
            diagonals::add(part, matrix, block, &offsets);
            continue;
        }
        for index in block {
            let row = Row::new(index, matrix.pattern.row(index));
            if row.entries.len() > WARP * limits.steps.max(PIECES_FROM_STEPS) {
                add_pieces(part, matrix, &row, limits.steps);
            } else {
                rows.push(row);
            }
        }
    }
    cut::for_each_cut(matrix, rows, limits.steps, |cut| {
        if cut.is_consecutive() {
            indexed::add(
                part,
                matrix,
                cut,
                cut.rows[0].index,
                Placement::Consecutive,
                &[],
            );
        } else {
            let distance = |row: &Row| (row.index - window.start) as u16;
            let list: Vec<_> = cut.rows.iter().map(distance).collect();
            indexed::add(part, matrix, cut, window.start, Placement::Listed, &list);
        }
    });
}

fn add_pieces(part: &mut Part, matrix: Entries, row: &Row, max_steps: usize) {
    let len = WARP * max_steps.max(row.entries.len().div_ceil(WARP * MAX_PIECES));
    let starts = row.entries.clone().step_by(len);
    let pieces = starts.len() as u16;
    for (number, start) in (0..).zip(starts) {
        let piece = [Row::new(row.index, start..row.entries.end.min(start + len))];
        let cut = Cut::new(&piece, WARP.ilog2(), 1);
        indexed::add(
            part,
            matrix,
            &cut,
            row.index,
            Placement::Piece,
            &[number, pieces],
        );
    }
}
