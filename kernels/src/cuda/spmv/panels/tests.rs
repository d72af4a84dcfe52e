//! Reads the layout back as the kernel does, with no card.

use super::layout::{build, plan};
use super::*;
use crate::csr::generate::Generator;
use crate::csr::samples::{Sample, samples};
use crate::cuda::spmv::method::WARP;
use crate::cuda::spmv::words::GROUP;

const MAX_ROWS: usize = 5000;

/// The f32 sums of a panel's rows, and then its carry.
fn multiply(panel: &Panel, words: &[u32], x: &[f32]) -> Vec<f32> {
    let (values, rest) = words.split_at(panel.groups as usize * GROUP * WARP);
    let (keys, rest) = rest.split_at(values.len());
    let (first_columns, long_rows) = rest.split_at(panel.groups as usize);
    let mut sums = vec![0.0; panel.slots as usize];
    for (place, (&value, key)) in values.iter().zip(keys).enumerate() {
        let column = first_columns[place / (GROUP * WARP)] + (key & 0xffff);
        sums[(key >> 16) as usize] += f32::from_bits(value) * x[column as usize];
    }
    assert_eq!(long_rows.len(), 3 * panel.long_rows as usize);
    for &[slot, first, extras] in long_rows.as_chunks().0 {
        sums[slot as usize] += sums[first as usize..][..extras as usize]
            .iter()
            .sum::<f32>();
    }
    sums.truncate(panel.rows as usize + 1);
    sums
}

#[test]
fn the_layout_holds_the_matrix() {
    for Sample { name, matrix, x, y } in samples::<f32>() {
        let mut found = vec![0.0; y.len() + 1];
        for ends in plan(matrix.pattern(), 7, MAX_ROWS).windows(2) {
            let (panel, words) = build(Entries::of(&matrix), ends[0], ends[1]);
            assert!(panel.slots as usize <= MAX_ROWS + 1 + EXTRA_SLOTS, "{name}");
            let rows = found[panel.first_row as usize..].iter_mut();
            rows.zip(multiply(&panel, &words, &x))
                .for_each(|(row, sum)| *row += sum);
        }
        assert!(found[..y.len()] == y, "{name}");
    }
}

#[test]
fn panels_are_even_and_fill_whole_waves() {
    let matrix = "power-law:50000"
        .parse::<Generator>()
        .unwrap()
        .build::<f32>(1)
        .unwrap();
    let points = plan(matrix.pattern(), 8, MAX_ROWS);
    assert_eq!(points.len() - 1, 16);
    let steps =
        |ends: &[crate::csr::PathPoint]| ends[1].row + ends[1].entry - ends[0].row - ends[0].entry;
    let largest = points.windows(2).map(steps).max().unwrap();
    assert!(largest < matrix.pattern().path_len() / 15);
}
