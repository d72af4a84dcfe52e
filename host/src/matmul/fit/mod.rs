//! Products of any size on a design of one: padded, cut into blocks, and summed on the host.

mod blocks;
mod bound;
mod fitted;
mod sums;
#[cfg(test)]
mod tests;
mod view;

pub use blocks::Usage;
pub(super) use blocks::{Blocks, Right, Start};
pub use bound::BoundB;
pub use fitted::Fit;
pub(super) use fitted::Fitted;
pub use view::View;
