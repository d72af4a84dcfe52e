//! The arithmetic of a core's vector unit, to the bit.

#[cfg(target_arch = "x86_64")]
pub(super) mod avx2;
pub(super) mod block_float;
pub(super) mod fixed;
pub(super) mod float;
pub(super) mod kernels;
pub(super) mod product;
pub(super) mod rounding;
pub(super) mod shuffle;

/// Runs loops over lanes on AVX2 where the machine has it. All that `work` calls must
/// be inlined into it.
#[inline(always)]
pub(super) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = pulp::x86::V3::try_new() {
        return simd.vectorize(work);
    }
    work()
}
