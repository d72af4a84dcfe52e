//! Decides which rows of a window share a slice, and how many lanes each gets.

use std::cmp::Reverse;
use std::ops::Range;

use crate::cuda::spmv::method::WARP;
use crate::cuda::spmv::words::Entries;

/// What a slice costs beyond its steps, counted in steps. Found by measurement on an H100.
const SLICE_COST: usize = 2;
/// The lengths of run that are tried.
const RUNS: [u32; 5] = [1, 2, 3, 4, 6];
/// One row in this many has a say in the length of run. Prime, so as to meet every unknown.
const RUN_SAMPLING: usize = 17;
/// Runs must save this share of the bytes, since their padding is gathered too.
const RUN_SAVING: f64 = 0.08;

/// A row, or a piece of one.
#[derive(Clone)]
pub(super) struct Row {
    pub(super) index: usize,
    pub(super) entries: Range<usize>,
    /// How many indices it needs.
    runs: usize,
}

impl Row {
    pub(super) fn new(index: usize, entries: Range<usize>) -> Self {
        Self {
            index,
            runs: entries.len(),
            entries,
        }
    }

    /// The entries of each of the fewest runs of `run` columns that cover the row.
    #[inline]
    pub(super) fn runs(&self, columns: &[u32], run: u32) -> impl Iterator<Item = Range<usize>> {
        let mut left = self.entries.clone();
        std::iter::from_fn(move || {
            let first = left.next()?;
            while run > 1 && !left.is_empty() && columns[left.start] - columns[first] < run {
                left.start += 1;
            }
            Some(first..left.start)
        })
    }
}

/// The rows of one slice, and the lanes and steps that each gets.
pub(super) struct Cut<'a> {
    pub(super) rows: &'a [Row],
    pub(super) lane_bits: u32,
    pub(super) steps: usize,
    pub(super) run: u32,
}

impl<'a> Cut<'a> {
    /// As many of the first of `rows` as a warp takes.
    pub(super) fn new(rows: &'a [Row], lane_bits: u32, run: u32) -> Self {
        let rows = &rows[..rows.len().min(WARP >> lane_bits)];
        let longest = rows.iter().map(|row| row.runs).max().unwrap_or(0);
        Self {
            rows,
            lane_bits,
            steps: longest.div_ceil(1 << lane_bits),
            run,
        }
    }

    pub(super) fn is_consecutive(&self) -> bool {
        (self.rows.windows(2)).all(|pair| pair[0].index + 1 == pair[1].index)
    }

    /// In values, padding included.
    fn cost(&self) -> usize {
        (self.steps * self.run as usize + SLICE_COST) * WARP
    }
}

/// Cuts `rows` into slices, in their own order or longest first, whichever costs less.
pub(super) fn for_each_cut(
    matrix: Entries,
    mut rows: Vec<Row>,
    max_steps: usize,
    visit: impl FnMut(&Cut),
) {
    let run = best_run(matrix, &rows, max_steps);
    if run > 1 {
        for row in &mut rows {
            row.runs = row.runs(matrix.pattern.columns(), run).count();
        }
    }
    let mut sorted = rows.clone();
    sorted.sort_by_key(|row| Reverse(row.runs));
    let orders = [&rows, &sorted].map(|rows| cut(rows, run, max_steps));
    // Listing a row and scattering its sum cost about as much as one value.
    let cost = |cut: &Cut| {
        cut.cost()
            + if cut.is_consecutive() {
                0
            } else {
                cut.rows.len()
            }
    };
    let cheaper = (orders.iter()).min_by_key(|cuts| cuts.iter().map(cost).sum::<usize>());
    cheaper.into_iter().flatten().for_each(visit);
}

/// The length of run that takes the fewest bytes. A run's values are loaded one after another,
/// which a small matrix has no time for.
fn best_run(matrix: Entries, rows: &[Row], max_steps: usize) -> u32 {
    let bytes = |&run: &u32| {
        let sample = rows.iter().step_by(RUN_SAMPLING);
        let runs = sample.map(|row| row.runs(matrix.pattern.columns(), run).count());
        let bytes = runs.sum::<usize>() * (2 + 4 * matrix.value_words * run as usize);
        (bytes as f64 * if run == 1 { 1.0 - RUN_SAVING } else { 1.0 }) as usize
    };
    let allowed = RUNS
        .into_iter()
        .filter(|&run| 8 * run as usize <= max_steps);
    allowed.min_by_key(bytes).unwrap_or(1)
}

/// Each slice takes the number of lanes for a row that gets the most work done for its cost, of
/// those that keep the steps down.
fn cut(mut rows: &[Row], run: u32, max_steps: usize) -> Vec<Cut<'_>> {
    let mut cuts = Vec::new();
    while !rows.is_empty() {
        let options = (0..=WARP.ilog2()).map(|lane_bits| Cut::new(rows, lane_bits, run));
        let allowed = |cut: &Cut| cut.steps * run as usize <= max_steps || cut.rows.len() == 1;
        let best = options.filter(allowed).min_by_key(|cut| {
            let work: usize = cut.rows.iter().map(|row| row.runs + 1).sum();
            (cut.cost() << 16) / work
        });
        let best = best.expect("one row with a whole warp is allowed");
        rows = &rows[best.rows.len()..];
        cuts.push(best);
    }
    cuts
}
