//! The wrapping integer product: shares C among threads, each of which runs the serial kernel.

use super::{Factor, Threads, Update, assert_conformable, blocked, thin};
use crate::cpu::isa::Isa;
use crate::dense::MatMut;

/// Multiply-adds below which waking another thread costs more than it saves.
const MIN_SHARED_WORK: usize = 1 << 21;

/// A multiple of every register tile's height and width, so that a cut leaves no partial tile.
const TILE_MULTIPLE: usize = 48;

/// One thread's share of a product.
pub(super) struct Product<'a> {
    pub c: MatMut<'a, i32>,
    pub update: Update,
    pub a: Factor<'a>,
    pub b: Factor<'a>,
}

impl Product<'_> {
    /// The same work, as Cᵀ = BᵀAᵀ.
    pub(super) fn transposed(self) -> Self {
        Self {
            c: self.c.transposed(),
            update: self.update,
            a: self.b.transposed(),
            b: self.a.transposed(),
        }
    }

    fn split_rows(self, row: usize) -> (Self, Self) {
        let Self { c, update, a, b } = self;
        let part = |c, rows| Self {
            c,
            update,
            a: a.block(rows, 0..a.cols()),
            b,
        };
        let (top, bottom) = c.split_rows(row);
        (part(top, 0..row), part(bottom, row..a.rows()))
    }
}

/// Computes `a * b` modulo 2^32 into `c`, with the best instructions of this CPU.
///
/// Any strides work; row-major operands are the fastest. Panics if the shapes disagree.
pub fn multiply_integers(c: MatMut<i32>, update: Update, a: Factor, b: Factor, threads: Threads) {
    multiply_integers_with(Isa::best(), c, update, a, b, threads);
}

/// [`multiply_integers`] with chosen instructions.
pub fn multiply_integers_with(
    isa: Isa,
    mut c: MatMut<i32>,
    update: Update,
    a: Factor,
    b: Factor,
    threads: Threads,
) {
    assert_conformable(&c, (a.rows(), a.cols()), (b.rows(), b.cols()));
    if a.cols() == 0 && update == Update::Overwrite {
        for row in 0..c.rows() {
            (0..c.cols()).for_each(|col| *c.at(row, col) = 0);
        }
    }
    if a.rows() > 0 && a.cols() > 0 && b.cols() > 0 {
        share(isa, Product { c, update, a, b }, threads.count());
    }
}

/// Cuts the longer side of C, so that shares are near square and pack the least between them.
fn share(isa: Isa, product: Product, threads: usize) {
    let (m, k, n) = (product.a.rows(), product.a.cols(), product.b.cols());
    let first = threads / 2;
    let cut = (m.max(n) * first / threads).next_multiple_of(TILE_MULTIPLE);
    if cut == 0 || cut >= m.max(n) || (m * n).saturating_mul(k) < MIN_SHARED_WORK {
        return match thin::suits(&product) {
            true => thin::multiply(isa, product),
            false => blocked::multiply(isa, product),
        };
    }
    let (left, right) = if m >= n {
        product.split_rows(cut)
    } else {
        let (left, right) = product.transposed().split_rows(cut);
        (left.transposed(), right.transposed())
    };
    rayon::join(
        || share(isa, left, first),
        || share(isa, right, threads - first),
    );
}
