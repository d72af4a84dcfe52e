//! The full comparison, a block of C at a time, so that a C which is right costs no copy of it.

use std::ops::Range;

use kernels::cpu::gemm::Threads;
use kernels::dense::runs;
use rayon::prelude::*;

use super::factors::Factors;
use super::integers::{factor, times, to_matrix};
use crate::matrix::Matrix;

/// The columns of a block: as many as the kernel packs at a time, or a multiple.
const WIDTH: usize = 288;

/// The most rows of a block, and the least. B is packed anew for each block.
const HEIGHTS: (usize, usize) = (1024, 96);

/// `None` if `c` has the bits of the product. Otherwise the product.
pub(super) fn corrected(factors: &Factors, c: &Matrix) -> Option<Matrix> {
    let (a, b) = (factor(&factors.a), factor(&factors.b));
    // Several blocks for each thread even out the threads' shares.
    let bands = (4 * rayon::current_num_threads()).div_ceil(c.cols().div_ceil(WIDTH));
    let height = c
        .rows()
        .div_ceil(bands)
        .next_multiple_of(HEIGHTS.1)
        .min(HEIGHTS.0);
    let blocks: Vec<_> = runs(0..c.cols(), WIDTH)
        .flat_map(|cols| runs(0..c.rows(), height).map(move |rows| (rows, cols.clone())))
        .collect();
    let bytes = c.dtype().bytes();
    let place = |row: usize, cols: &Range<usize>| {
        (row * c.cols() + cols.start) * bytes..(row * c.cols() + cols.end) * bytes
    };
    let correction = |(rows, cols): (Range<usize>, Range<usize>)| {
        let (a, b) = (
            a.block(rows.clone(), 0..a.cols()),
            b.block(0..b.rows(), cols.clone()),
        );
        let (sums, shape) = (times(a, b, Threads::One), (rows.len(), cols.len()));
        let right = to_matrix(sums, shape, c.dtype(), factors.unit);
        let mut lines = rows.clone().zip(right.bytes().chunks(cols.len() * bytes));
        let differs = lines.any(|(row, line)| c.bytes()[place(row, &cols)] != *line);
        differs.then_some((rows, cols, right))
    };
    // Handing one small block to the pool would take longer than computing it.
    let corrections: Vec<_> = match blocks.len() {
        1 => blocks.into_iter().filter_map(correction).collect(),
        _ => blocks
            .into_par_iter()
            .with_max_len(1)
            .filter_map(correction)
            .collect(),
    };
    let mut expected = (!corrections.is_empty()).then(|| c.clone())?;
    for (rows, cols, right) in corrections {
        for (row, line) in rows.zip(right.bytes().chunks(cols.len() * bytes)) {
            expected.bytes_mut()[place(row, &cols)].copy_from_slice(line);
        }
    }
    Some(expected)
}
