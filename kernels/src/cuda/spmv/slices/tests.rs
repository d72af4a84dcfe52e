//! Reads the layout back as the kernel does, with no card.

use super::layout::{Coding, Placement, Slice, build};
use super::*;
use crate::csr::generate::Generator;
use crate::csr::samples::{Sample, samples};
use crate::cuda::spmv::words::{LINE_WORDS, Position};

/// Adds one slice's share of the f32 product to `y`, whose rows are `None` until a slice has them.
fn multiply(slice: &Slice, words: &[u32], x: &[f32], y: &mut [Option<f32>]) {
    let (steps, run) = (usize::from(slice.steps), usize::from(slice.run));
    let (values, rest) = words[slice.line as usize * LINE_WORDS..].split_at(run * steps * WARP);
    let (indices, rest) = rest.split_at(usize::from(slice.coding) * steps * WARP / 2);
    let (pages, list) = rest.split_at(slice.pages.into());
    let [short_indices, list] = [indices, list].map(bytemuck::cast_slice::<u32, u16>);
    let first_row = slice.first_row as usize;
    let row = |member: usize| match slice.placement == Placement::Listed as u8 {
        true => first_row + usize::from(list[member]),
        false => first_row + member,
    };
    for member in 0..slice.rows.into() {
        let earlier = y[row(member)].get_or_insert(0.0);
        assert!(*earlier == 0.0 || slice.placement == Placement::Piece as u8);
    }
    for (step, lane) in (0..steps).flat_map(|step| (0..WARP).map(move |lane| (step, lane))) {
        let place = Position { step, lane, steps }.place(GROUP);
        let (member, column) = if slice.coding == Coding::Diagonals as u8 {
            let member = step % GROUP * WARP + lane;
            (member, rest[step / GROUP].wrapping_add(row(member) as u32))
        } else if slice.coding == Coding::Paged as u8 {
            let index = u32::from(short_indices[place]);
            let column = pages[(index >> PAGE_BITS) as usize] + index % (1 << PAGE_BITS);
            (lane >> slice.lane_bits, column)
        } else {
            (lane >> slice.lane_bits, indices[place])
        };
        assert!(slice.coding == Coding::Diagonals as u8 || (column as usize) < x.len());
        for along in (0..run).filter(|_| member < slice.rows.into()) {
            let value = f32::from_bits(values[along * steps * WARP + place]);
            *y[row(member)].as_mut().unwrap() +=
                value * x[(column as usize + along).min(x.len() - 1)];
        }
    }
}

#[test]
fn the_layout_holds_the_matrix() {
    for Sample { name, matrix, x, y } in samples::<f32>() {
        for limits in [Limits::SHORTEST, Limits::LONGEST] {
            let mut found = vec![None; y.len()];
            for part in build(Entries::of(&matrix), limits) {
                (part.slices.iter()).for_each(|slice| multiply(slice, &part.words, &x, &mut found));
            }
            assert!(found.into_iter().eq(y.iter().copied().map(Some)), "{name}");
        }
    }
}

#[test]
fn structure_saves_bytes() {
    for (text, coding, most_bytes_each) in [
        ("stencil27:30", "on diagonals", 4.2),
        ("mesh:30", "100% 16-bit indices", 6.7),
        ("mesh:20:3", "100% in runs", 5.0),
        ("uniform:200000", "100% 32-bit indices", 8.1),
    ] {
        let matrix = text.parse::<Generator>().unwrap().build::<f32>(1).unwrap();
        let parts = build(Entries::of(&matrix), Limits::LONGEST);
        let slices: Vec<_> = parts.iter().flat_map(|part| part.slices.clone()).collect();
        assert!(describe(&slices).contains(coding), "{}", describe(&slices));
        let words: usize = parts.iter().map(|part| part.words.len()).sum();
        let bytes_each = 4.0 * words as f64 / matrix.pattern().nnz() as f64;
        assert!(bytes_each < most_bytes_each, "{text}: {bytes_each}");
    }
}
