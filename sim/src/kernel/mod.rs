//! The stock matmul kernel: how it expects its three buffers, and what it computes from them.

mod accumulator;
mod multiply;
mod narrow;
#[cfg(test)]
mod tests;

use designs::dataflow::Walk;
use designs::{Dtype, Layout, Shape};

pub(crate) use accumulator::{Accumulator, Arithmetic, Numerics};

/// One build of the stock kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StockKernel {
    /// m, k and n: the product that one call adds to a tile of C.
    pub tile: Shape,
    /// r, s and t: the product that one vector instruction computes; 1, 1, 1 if it is scalar.
    pub micro_tile: Shape,
    /// The element type of A and B.
    pub dtype_in: Dtype,
    /// The element type of C.
    pub dtype_out: Dtype,
    /// How B is stored, on the host and in a core alike.
    pub b_layout: Layout,
    /// How C is stored, on the host and in a core alike.
    pub c_layout: Layout,
    /// Whether bf16 inputs are converted to block floats before they are multiplied.
    pub bfp16: bool,
}

impl StockKernel {
    /// The kernel that takes the same bytes as bf16 instead of i16, or the reverse.
    pub(crate) fn reinterpreted(self) -> Option<Self> {
        let same_widths = |&&(dtype_in, dtype_out): &&(Dtype, Dtype)| {
            dtype_in != self.dtype_in
                && dtype_in.bytes() == self.dtype_in.bytes()
                && dtype_out.bytes() == self.dtype_out.bytes()
        };
        let &(dtype_in, dtype_out) = Dtype::PAIRS.iter().find(same_widths)?;
        Some(Self {
            dtype_in,
            dtype_out,
            bfp16: false,
            ..self
        })
    }

    /// How the buffers of A, B and C lie in a core's memory.
    pub(crate) fn tilings(&self) -> [Tiling; 3] {
        let Shape { m, k, n } = self.tile;
        let Shape { m: r, k: s, n: t } = self.micro_tile;
        [
            Tiling::new([m, k], [r, s], self.dtype_in, Layout::RowMajor),
            Tiling::new([k, n], [s, t], self.dtype_in, self.b_layout),
            Tiling::new([m, n], [r, t], self.dtype_out, self.c_layout),
        ]
    }
}

/// A tile cut into micro-tiles, each stored whole, in row-major order inside and out.
///
/// A column-major tile is stored as its transpose, so its lines are the matrix's columns.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tiling {
    pub(crate) lines: usize,
    pub(crate) line_words: usize,
    /// Visits the core's buffer line by line.
    pub(crate) walk: Walk,
}

impl Tiling {
    fn new(mut tile: [usize; 2], mut micro_tile: [usize; 2], dtype: Dtype, layout: Layout) -> Self {
        if layout == Layout::ColumnMajor {
            tile.reverse();
            micro_tile.reverse();
        }
        let (lines, line_words) = (tile[0], tile[1] * dtype.bytes() / 4);
        let (micro_lines, micro_words) =
            (micro_tile[0], (micro_tile[1] * dtype.bytes()).div_ceil(4));
        let walk = Walk::new([
            (micro_words, 1),
            (line_words / micro_words, micro_lines * micro_words),
            (micro_lines, micro_words),
            (0, micro_lines * line_words),
        ]);
        Self {
            lines,
            line_words,
            walk,
        }
    }

    pub(crate) fn words(&self) -> usize {
        self.lines * self.line_words
    }
}
