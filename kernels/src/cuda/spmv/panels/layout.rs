//! Builds panels: runs of rows whose entries are stored in the order of their columns.
//!
//! Each row of a panel has a slot for its sum, and one more slot is for the row in which the panel
//! stops. A long row deals its entries over extra slots too, so that lanes seldom meet on one.
//! A panel's data is its values, a key for each (16 bits of slot over 16 of column, counted from
//! its group's first), each group's first column, and the long rows.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::csr::{PathPoint, Pattern};
use crate::cuda::spmv::method::WARP;
use crate::cuda::spmv::words::{Entries, GROUP, Position, extend};

const GROUP_ENTRIES: usize = GROUP * WARP;
/// The most extra slots of a panel.
pub(super) const EXTRA_SLOTS: usize = 2048;
/// The most rows and entries of a panel, which keeps a slot's sum within 1024 terms.
const MAX_STEPS: usize = 1024 * EXTRA_SLOTS;
/// A shorter row is never cut between panels, which spares most matrices a second launch.
const SHORTEST_CUT_ROW: usize = 1024;
/// The fewest entries that earn a row an extra slot.
const MIN_SLOT_ENTRIES: usize = 32;
/// The bits of a column that one pass of the sort orders.
const RADIX_BITS: u32 = 11;

/// `Panel` of `kernel.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Panel {
    pub(super) line: u32,
    pub(super) groups: u32,
    pub(super) first_row: u32,
    /// The rows that end in this panel.
    pub(super) rows: u32,
    pub(super) slots: u32,
    pub(super) long_rows: u32,
}

/// Where panels of at most `max_rows` start, and last the end. They are of even size, and as many
/// as fill the card's `blocks` a whole number of times.
pub(super) fn plan(pattern: &Pattern, blocks: usize, max_rows: usize) -> Vec<PathPoint> {
    let by_rows = pattern.rows().div_ceil(max_rows);
    let fewest = by_rows.max(pattern.path_len().div_ceil(MAX_STEPS));
    let mut waves = fewest.div_ceil(blocks).max(1);
    loop {
        let even = pattern.path_len().div_ceil(waves * blocks).max(1);
        // Panels that are full of rows hold fewer entries, so the others must take more.
        for percent in [100, 101, 102, 105, 110, 120, 135] {
            let steps = (even * percent).div_ceil(100).min(MAX_STEPS);
            let points = cut(pattern, steps, max_rows);
            if points.len() - 1 <= waves * blocks {
                return points;
            }
        }
        waves += 1;
    }
}

fn cut(pattern: &Pattern, steps: usize, max_rows: usize) -> Vec<PathPoint> {
    let start_of = |row: usize| PathPoint {
        row,
        entry: pattern.offsets()[row] as usize,
    };
    let mut points = vec![start_of(0)];
    let mut from = points[0];
    while from.row < pattern.rows() {
        let mut to = pattern.path_point(from.row + from.entry + steps);
        if to.is_inside_row(pattern) && pattern.row(to.row).len() < SHORTEST_CUT_ROW {
            to = start_of(to.row + 1);
        }
        if to.row > from.row + max_rows {
            to = start_of(from.row + max_rows);
        }
        points.push(to);
        from = to;
    }
    points
}

/// An entry on its way to its place.
#[derive(Clone, Copy, Default)]
struct Item {
    column: u32,
    slot: u32,
    entry: u32,
}

/// Lays out the panel between two points of the plan.
pub(super) fn build(matrix: Entries, from: PathPoint, to: PathPoint) -> (Panel, Vec<u32>) {
    let (offsets, columns) = (matrix.pattern.offsets(), matrix.pattern.columns());
    let rows = to.row - from.row;
    let slot_entries = (to.entry - from.entry)
        .div_ceil(EXTRA_SLOTS)
        .max(MIN_SLOT_ENTRIES);
    let mut items = Vec::with_capacity(to.entry - from.entry);
    let (mut slots, mut long_rows) = (rows as u32 + 1, Vec::new());
    for (slot, row) in (0..).zip(from.row..=to.row) {
        let end = offsets
            .get(row + 1)
            .map_or(0, |&end| end.min(to.entry as u32));
        let entries = offsets[row].max(from.entry as u32)..end;
        let extras = (entries.len().saturating_sub(1) / slot_entries) as u32;
        let turns = std::iter::once(slot).chain(slots..slots + extras).cycle();
        items.extend(entries.zip(turns).map(|(entry, slot)| Item {
            column: columns[entry as usize],
            slot,
            entry,
        }));
        if extras > 0 {
            long_rows.push([slot, slots, extras]);
            slots += extras;
        }
    }
    let items = sort_by_column(items, matrix.pattern.cols());
    let groups = group(&items);

    let steps = groups.len() * GROUP;
    let mut words = Vec::with_capacity(steps * (WARP * (matrix.value_words + 1) + 1));
    words.resize(steps * WARP * (matrix.value_words + 1), 0);
    let (values, keys) = words.split_at_mut(steps * WARP * matrix.value_words);
    for (index, group) in groups.iter().enumerate() {
        let items = &items[group.clone()];
        for k in 0..GROUP_ENTRIES {
            let (step, lane) = (index * GROUP + k / WARP, k % WARP);
            let at = Position { step, lane, steps };
            keys[at.place(GROUP)] = match items.get(k) {
                Some(item) => {
                    matrix.copy(item.entry as usize, values, at);
                    item.slot << 16 | (item.column - items[0].column)
                }
                // Padding adds zero, to slots that differ so that its lanes do not queue.
                None => (k as u32 % slots) << 16,
            };
        }
    }
    words.extend(groups.iter().map(|group| items[group.start].column));
    extend(&mut words, long_rows.len()).copy_from_slice(&long_rows);
    let panel = Panel {
        line: 0,
        groups: groups.len() as u32,
        first_row: from.row as u32,
        rows: rows as u32,
        slots,
        long_rows: long_rows.len() as u32,
    };
    (panel, words)
}

/// A stable radix sort, so the entries of one column stay in the order of their rows.
fn sort_by_column(mut items: Vec<Item>, cols: usize) -> Vec<Item> {
    let mut sorted = vec![Item::default(); items.len()];
    for shift in (0..cols.next_power_of_two().ilog2()).step_by(RADIX_BITS as usize) {
        let digit = |item: &Item| (item.column >> shift) as usize % (1 << RADIX_BITS);
        let mut places = [0; 1 << RADIX_BITS];
        items.iter().for_each(|item| places[digit(item)] += 1);
        let mut total = 0;
        for place in &mut places {
            total += std::mem::replace(place, total);
        }
        for item in &items {
            sorted[places[digit(item)]] = *item;
            places[digit(item)] += 1;
        }
        std::mem::swap(&mut items, &mut sorted);
    }
    items
}

/// Cuts sorted items into groups, ending one early where its columns would pass 16 bits.
fn group(items: &[Item]) -> Vec<Range<usize>> {
    let (mut groups, mut start) = (Vec::new(), 0);
    while let Some(first) = items.get(start) {
        let most = &items[start..items.len().min(start + GROUP_ENTRIES)];
        let end = start + most.partition_point(|item| item.column - first.column < 1 << 16);
        groups.push(start..end);
        start = end;
    }
    groups
}
