//! Lets plain loops use the wider vectors that the CPU turns out to have.

/// Runs `work`, compiled for AVX2 if the CPU has it. Mark the closure, and whatever hot code it
/// calls, `#[inline(always)]`: only inlined code is compiled again.
#[inline(always)]
pub(super) fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = pulp::x86::V3::try_new() {
        return avx2.vectorize(work);
    }
    work()
}
