//! The serial integer product, blocked for the caches.
//!
//! A packed block of B stays in L2 while all of A passes it, a tile's rows at a time. Those rows
//! are packed anew for each block: they were prefetched during the tiles before, so that costs less
//! than keeping a packed copy of A.

use bytemuck::Zeroable;

use super::Update;
use super::factor::{Factor, with_view};
use super::integer::Product;
use super::packing::{LANES, PackedB, PackedRow, WORDS, pack_a};
use super::tile::{Kernel, Tile, Wanted};
use crate::cpu::isa::Isa;
use crate::dense::runs;

/// Multiplies matrices that are not empty.
pub(super) fn multiply(isa: Isa, product: Product) {
    let (row_stride, col_stride) = product.c.strides();
    let Product {
        mut c,
        update,
        a,
        b,
    } = if row_stride < col_stride {
        product.transposed()
    } else {
        product
    };
    let (m, k, n) = (a.rows(), a.cols(), b.cols());
    let kernel = Kernel::new(isa, matches!((a, b), (Factor::I8(_), Factor::I8(_))));
    let depth = WORDS * kernel.group / a.halves().max(b.halves());
    // The product of two high halves is a multiple of 2^32.
    let terms: Vec<_> = [(0, 0), (1, 0), (0, 1)]
        .into_iter()
        .filter(|&(of_a, of_b)| of_a < a.halves() && of_b < b.halves())
        .collect();
    let mut packed_a = vec![PackedRow::zeroed(); kernel.rows];
    let mut packed_b = PackedB::new(kernel, b.block(0..k.min(depth), 0..n.min(kernel.width)));

    for cols in runs(0..n, kernel.width) {
        for ks in runs(0..k, depth) {
            packed_b.pack(isa, kernel, b.block(ks.clone(), cols.clone()));
            let words = ks.len().div_ceil(kernel.group);
            let turns = words.div_ceil(LANES);
            let calls = cols.len().div_ceil(kernel.cols) * terms.len();
            for rows in runs(0..m, kernel.rows) {
                let a = a.block(rows.clone(), ks.clone());
                pack_a(isa, kernel, &mut packed_a, a);
                let mut wanted = rows_after(a, calls * turns);
                for (strip, cols) in runs(cols.clone(), kernel.cols).enumerate() {
                    let mut update = update.at_depth(ks.start);
                    for &(of_a, of_b) in &terms {
                        let (b, start) = packed_b.strip(strip, of_b);
                        kernel.multiply(Tile {
                            c: c.block(rows.clone(), cols.clone()),
                            update,
                            shift: 16 * (of_a + of_b) as u32,
                            start,
                            a: &packed_a,
                            first_word: of_a * words,
                            b,
                            wanted,
                        });
                        update = Update::Accumulate;
                        wanted.start = wanted.start.wrapping_add(turns * wanted.step);
                    }
                }
            }
        }
    }
}

/// The block below `a`, to be prefetched in so many `steps`.
fn rows_after(a: Factor, steps: usize) -> Wanted {
    let (start, stride) = with_view!(a, view => (view.as_ptr().cast::<u8>(), view.strides().0));
    let row_stride = stride.wrapping_mul(a.element_bytes());
    Wanted {
        start: start.wrapping_add(a.rows().wrapping_mul(row_stride)),
        row_stride,
        step: (a.cols() * a.element_bytes()).div_ceil(steps),
    }
}
