//! Dense products: the four BLAS precisions, and integers modulo 2^32.

mod blocked;
mod factor;
mod float;
mod integer;
mod packing;
#[cfg(test)]
mod tests;
mod thin;
mod tile;

pub use factor::Factor;
pub use float::multiply;
pub use integer::{multiply_integers, multiply_integers_with};

use crate::dense::MatMut;

/// What a product does to its destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    /// C = AB. What C held is not read.
    Overwrite,
    /// C += AB.
    Accumulate,
}

impl Update {
    /// What the part of this product that starts at `k` does, if the parts are taken in order.
    pub fn at_depth(self, k: usize) -> Self {
        if k == 0 { self } else { Self::Accumulate }
    }

    #[inline(always)]
    fn apply(self, element: &mut i32, sum: i32) {
        *element = match self {
            Self::Overwrite => sum,
            Self::Accumulate => element.wrapping_add(sum),
        };
    }
}

/// Which threads compute a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threads {
    /// The calling one.
    One,
    /// Those of the current rayon pool.
    All,
}

impl Threads {
    fn count(self) -> usize {
        match self {
            Self::One => 1,
            Self::All => rayon::current_num_threads(),
        }
    }
}

fn assert_conformable<C>(c: &MatMut<C>, a: (usize, usize), b: (usize, usize)) {
    assert_eq!(
        (c.rows(), c.cols(), a.1),
        (a.0, b.1, b.0),
        "the matrices disagree about (M, N, K)"
    );
}
