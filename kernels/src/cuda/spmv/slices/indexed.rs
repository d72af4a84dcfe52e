//! Slices with an index for each entry or run: 16 bits if their columns fit 32 pages, else 32.

use std::ops::Range;

use super::cut::Cut;
use super::layout::{Coding, Part, Placement, Slice};
use crate::cuda::spmv::method::WARP;
use crate::cuda::spmv::words::{Entries, GROUP, Position, extend};

/// An index is 5 bits of page, one page for each lane to hold, and these bits of place.
pub(in crate::cuda::spmv) const PAGE_BITS: u32 = 11;

pub(super) fn add(
    part: &mut Part,
    matrix: Entries,
    cut: &Cut,
    first_row: usize,
    placement: Placement,
    list: &[u16],
) {
    let (columns, line) = (matrix.pattern.columns(), part.next_line());
    let (words, len) = (&mut part.words, cut.steps * WARP);
    let array_words = len * matrix.value_words;
    let values = extend(words, cut.run as usize * array_words);
    for_each_run(cut, columns, |entries, at| {
        for entry in entries.clone() {
            let array = (columns[entry] - columns[entries.start]) as usize;
            matrix.copy(entry, &mut values[array * array_words..], at);
        }
    });
    // Padding keeps index zero, which is a column of the matrix in either coding.
    let pages = cover_with_pages(cut, columns);
    if let Some(pages) = &pages {
        let indices = extend::<u16>(words, len);
        for_each_run(cut, columns, |entries, at| {
            let column = columns[entries.start];
            let page = pages.partition_point(|&first| first <= column) - 1;
            indices[at.place(GROUP)] = ((page as u32) << PAGE_BITS | (column - pages[page])) as u16;
        });
        words.extend(pages);
    } else {
        let indices = extend::<u32>(words, len);
        for_each_run(cut, columns, |entries, at| {
            indices[at.place(GROUP)] = columns[entries.start];
        });
    }
    extend(words, list.len())[..list.len()].copy_from_slice(list);
    part.slices.push(Slice {
        line,
        first_row: first_row as u32,
        steps: cut.steps as u16,
        coding: if pages.is_some() {
            Coding::Paged
        } else {
            Coding::Plain
        } as u8,
        placement: placement as u8,
        rows: cut.rows.len() as u8,
        lane_bits: cut.lane_bits as u8,
        pages: pages.map_or(0, |pages| pages.len() as u8),
        run: cut.run as u8,
    });
}

fn for_each_run(cut: &Cut, columns: &[u32], mut visit: impl FnMut(Range<usize>, Position)) {
    let (bits, steps) = (cut.lane_bits, cut.steps);
    for (member, row) in cut.rows.iter().enumerate() {
        for (k, entries) in row.runs(columns, cut.run).enumerate() {
            let (step, lane) = (k >> bits, member << bits | k & ((1 << bits) - 1));
            visit(entries, Position { step, lane, steps });
        }
    }
}

/// The first columns of the fewest pages that hold every entry, if a warp has lanes for them.
fn cover_with_pages(cut: &Cut, columns: &[u32]) -> Option<Vec<u32>> {
    let mut left: Vec<_> = (cut.rows.iter().map(|row| &columns[row.entries.clone()])).collect();
    let mut pages = Vec::new();
    while let Some(&first) = left.iter().filter_map(|columns| columns.first()).min() {
        if pages.len() == WARP {
            return None;
        }
        pages.push(first);
        for columns in &mut left {
            let covered = columns.iter().take_while(|&&c| c - first < 1 << PAGE_BITS);
            *columns = &columns[covered.count()..];
        }
    }
    Some(pages)
}
