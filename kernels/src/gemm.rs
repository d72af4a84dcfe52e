//! The operands of a tiled product, on either back end.
//!
//! A is column-major and B is row-major, so that any run of k is one contiguous *panel* of each.
//! C is row-major.

mod host_buffer;
mod method;

pub use host_buffer::HostBuffer;
pub use method::{Choice, Method, Reason};

/// cuBLAS takes sizes as 32-bit integers.
pub const MAX_DIMENSION: usize = i32::MAX as usize;

/// The sizes of a product, or of one of its tiles or blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// The rows of A and C.
    pub m: usize,
    /// The columns of B and C.
    pub n: usize,
    /// The columns of A and rows of B.
    pub k: usize,
}

/// A run of k of A or of B.
#[derive(Clone, Copy, Debug)]
pub struct Panel<'a, T> {
    /// The elements, on the host.
    pub values: &'a [T],
    /// Where they start in the rank's own share, unless they came from another rank.
    pub offset_in_share: Option<usize>,
}

/// One step of a product: C = AB or C += AB for a pair of panels.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a, T> {
    /// The panel of A.
    pub a: Panel<'a, T>,
    /// The panel of B.
    pub b: Panel<'a, T>,
    /// The number of k to use, from the start of each.
    pub depth: usize,
    /// Whether to add to C.
    pub update: crate::cpu::gemm::Update,
}
