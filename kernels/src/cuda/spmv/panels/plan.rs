//! Cuts a matrix into panels, by a few searches in the rows' offsets.

use bytemuck::{Pod, Zeroable};

use crate::csr::{PathPoint, Pattern};

/// The most extra slots of a panel.
pub(super) const EXTRA_SLOTS: usize = 2048;
/// The most rows and entries of a panel, which keeps a slot's sum within 1024 terms.
const MAX_STEPS: usize = 1024 * EXTRA_SLOTS;
/// A shorter row is never cut between panels, which spares most matrices a second launch.
const SHORTEST_CUT_ROW: usize = 1024;
/// The fewest entries that earn a row an extra slot.
const MIN_SLOT_ENTRIES: usize = 32;

/// `Panel` of `panel.cuh`. The card sets its groups and long rows.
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
    pub(super) first_entry: u32,
    pub(super) entries: u32,
    /// The entries that earn a row an extra slot.
    pub(super) slot_entries: u32,
}

impl Panel {
    pub(super) fn between(from: PathPoint, to: PathPoint) -> Self {
        let (rows, entries) = (to.row - from.row, to.entry - from.entry);
        let slot_entries = entries.div_ceil(EXTRA_SLOTS).max(MIN_SLOT_ENTRIES);
        Self {
            first_row: from.row as u32,
            rows: rows as u32,
            slots: (rows + 1 + entries / slot_entries) as u32,
            first_entry: from.entry as u32,
            entries: entries as u32,
            slot_entries: slot_entries as u32,
            ..Self::zeroed()
        }
    }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::csr::generate::Generator;

    #[test]
    fn panels_are_even_and_fill_whole_waves() {
        const MAX_ROWS: usize = 5000;
        let generator: Generator = "power-law:50000".parse().unwrap();
        let matrix = generator.build::<f32>(1).unwrap();
        let points = plan(matrix.pattern(), 8, MAX_ROWS);
        assert_eq!(points.len() - 1, 16);
        for ends in points.windows(2) {
            let panel = Panel::between(ends[0], ends[1]);
            assert!(((panel.rows + panel.entries) as usize) < matrix.pattern().path_len() / 15);
            assert!(panel.slots as usize <= MAX_ROWS + 1 + EXTRA_SLOTS);
        }
    }
}
