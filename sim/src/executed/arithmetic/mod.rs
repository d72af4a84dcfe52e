//! The arithmetic of a core's vector unit, to the bit.

pub(super) mod block_float;
pub(super) mod fixed;
pub(super) mod float;
pub(super) mod kernels;
pub(super) mod product;
pub(super) mod rounding;
pub(super) mod shuffle;

/// Runs loops over lanes with the widest vectors that the machine has. All that `work` calls must
/// be inlined into it.
#[inline(always)]
pub(super) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}
