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

/// Replaces each of `values` with `change` of it and of its partner in `others`.
#[inline(always)]
pub(super) fn update<T>(
    values: &mut [f32],
    others: impl IntoIterator<Item = T>,
    change: impl Fn(f32, T) -> f32,
) {
    vectorised(
        #[inline(always)]
        move || {
            for (value, other) in values.iter_mut().zip(others) {
                *value = change(*value, other);
            }
        },
    );
}

/// `change` of each of `values`.
#[inline(always)]
pub(super) fn each(values: &[f32], change: impl Fn(f32) -> f32) -> Vec<f32> {
    let mut result = vec![0.0; values.len()];
    update(
        &mut result,
        values,
        #[inline(always)]
        move |_, &value| change(value),
    );
    result
}
