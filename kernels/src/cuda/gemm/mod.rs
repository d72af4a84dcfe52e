//! Dense products on a card. cuBLAS does the arithmetic; this module places the data and orders
//! the transfers.
//!
//! A is column-major and B is row-major, so that any run of k is one contiguous *panel* of each.
//! C is row-major. [`Resident`] keeps a rank's matrices on the card, and [`Streamed`] passes them
//! through it.

mod card;
mod host_buffer;
mod lane;
mod plan;
mod resident;
mod streamed;

pub use card::{MAX_DIMENSION, ProfilerRange, card_id};
pub use host_buffer::HostBuffer;
pub use plan::{Extent, Plan};
pub use resident::Resident;
pub use streamed::Streamed;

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
