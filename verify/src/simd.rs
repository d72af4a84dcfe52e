//! Lets plain loops use the wider vectors that the CPU turns out to have.

/// Runs `work`, compiled for AVX2 if the CPU has it. Mark the closure, and whatever hot code it
/// calls, `#[inline(always)]`: only inlined code is compiled again.
#[allow(unsafe_code)]
#[inline(always)]
pub(super) fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the function is safe but for needing the feature that was just detected.
        return unsafe { with_avx2(work) };
    }
    work()
}
