//! Dense products: the four BLAS precisions, and wrapping i16 to i32.

mod float;
mod integer;
mod isa;
mod packed;
#[cfg(test)]
mod tests;
mod thin;

pub use float::multiply;
pub use integer::{multiply_i16, multiply_i16_with};
pub use isa::Isa;

use crate::dense::{MatMut, MatRef};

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

fn assert_conformable<C, T: Copy>(c: &MatMut<C>, a: MatRef<T>, b: MatRef<T>) {
    assert_eq!(
        (c.rows(), c.cols(), a.cols()),
        (a.rows(), b.cols(), b.rows()),
        "the matrices disagree about (M, N, K)"
    );
}
