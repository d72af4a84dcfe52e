//! Slices whose entries lie on a few diagonals, and so need no index of their own.

use std::ops::Range;

use super::layout::{Coding, Part, Slice};
use crate::cuda::spmv::method::WARP;
use crate::cuda::spmv::words::{Entries, GROUP, Position, extend};

/// The rows of a slice. A lane has four, so that one load brings its share of a diagonal.
pub(super) const ROWS: usize = GROUP * WARP;

/// Column minus row of each diagonal that `block` touches, if there are at most `limit`, and storing
/// them whole takes no more bytes than 16-bit indices would.
pub(super) fn find(matrix: Entries, block: Range<usize>, limit: usize) -> Option<Vec<i32>> {
    let (pattern, value_bytes) = (matrix.pattern, 4 * matrix.value_words);
    let entries = (pattern.offsets()[block.end] - pattern.offsets()[block.start]) as usize;
    let affordable = entries * (value_bytes + 2) / (ROWS * value_bytes);
    let most = affordable.min(limit);
    let mut offsets = Vec::new();
    for row in block {
        let mut at = 0;
        for &column in &pattern.columns()[pattern.row(row)] {
            let offset = column as i32 - row as i32;
            at += offsets[at..]
                .iter()
                .take_while(|&&known| known < offset)
                .count();
            if offsets.get(at) != Some(&offset) {
                if offsets.len() == most {
                    return None;
                }
                offsets.insert(at, offset);
            }
            at += 1;
        }
    }
    Some(offsets)
}

pub(super) fn add(part: &mut Part, matrix: Entries, block: Range<usize>, offsets: &[i32]) {
    let (line, steps) = (part.next_line(), GROUP * offsets.len());
    part.slices.push(Slice {
        line,
        first_row: block.start as u32,
        steps: steps as u16,
        coding: Coding::Diagonals as u8,
        rows: block.len() as u8,
        run: 1,
        ..Slice::default()
    });
    let values = extend(&mut part.words, steps * WARP * matrix.value_words);
    for (member, row) in block.enumerate() {
        let mut at = 0;
        for entry in matrix.pattern.row(row) {
            let offset = matrix.pattern.columns()[entry] as i32 - row as i32;
            while offsets[at] < offset {
                at += 1;
            }
            let (step, lane) = (at * GROUP + member / WARP, member % WARP);
            matrix.copy(entry, values, Position { step, lane, steps });
        }
    }
    extend(&mut part.words, offsets.len()).copy_from_slice(offsets);
}
