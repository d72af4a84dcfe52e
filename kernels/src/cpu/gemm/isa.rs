//! The instruction sets of the integer product: all that differs between them is in this file.

#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;
use std::fmt;

use super::integer::Product;
use super::packed;

/// Unsafe to call on a CPU that lacks its instructions.
type Routine = unsafe fn(Product);

/// An instruction set that this CPU has.
#[derive(Clone, Copy, Debug)]
pub struct Isa {
    name: &'static str,
    kernel: Routine,
}

impl Isa {
    const PORTABLE: Self = Self {
        name: "portable",
        kernel: portable,
    };

    /// Every instruction set that this CPU has, the fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let sets: [(bool, _, Routine); _] = [
            #[cfg(target_arch = "x86_64")]
            (
                is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vnni"),
                "AVX-512 VNNI",
                vnni,
            ),
            #[cfg(target_arch = "x86_64")]
            (is_x86_feature_detected!("avx2"), "AVX2", avx2),
        ];
        sets.into_iter()
            .filter_map(|(present, name, kernel)| present.then_some(Self { name, kernel }))
            .chain([Self::PORTABLE])
    }

    /// The fastest.
    pub fn best() -> Self {
        Self::available().next().unwrap_or(Self::PORTABLE)
    }

    pub(super) fn multiply(self, product: Product) {
        // SAFETY: an `Isa` is made only for instructions that the CPU has.
        unsafe { (self.kernel)(product) }
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}

pub(super) const CACHE_LINE: usize = 64;

/// Asks for the `len` elements at `start`, which may be any address, to be brought into the cache.
#[inline(always)]
pub(super) fn prefetch<T>(start: *const T, len: usize) {
    for line in 0..(len * size_of::<T>()).div_ceil(CACHE_LINE) {
        let _address = start.wrapping_byte_add(line * CACHE_LINE);
        // SAFETY: a prefetch never faults, and every x86-64 CPU has the instruction.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            _mm_prefetch::<_MM_HINT_T0>(_address.cast());
        }
    }
}

// Each entry point gives the driver a register tile (rows, vectors a row), the columns of B that
// fill about half of the L2 cache of such CPUs, and the pair dot product of `packed::multiply`.

/// An 8x48 tile: 24 of the 32 registers hold sums.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512bw,avx512vnni")]
fn vnni(product: Product) {
    packed::multiply::<_, 8, 3>(product, 288, |sums, a, b| {
        _mm512_dpwssd_epi32(sums, _mm512_set1_epi32(a), b)
    });
}

/// A 6x16 tile: 12 of the 16 registers hold sums.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn avx2(product: Product) {
    packed::multiply::<_, 6, 2>(product, 144, |sums, a, b| {
        _mm256_add_epi32(sums, _mm256_madd_epi16(_mm256_set1_epi32(a), b))
    });
}

/// A 2x16 tile. Compilers vectorise the shifts, where they would not vectorise a cast to i16 pairs.
fn portable(product: Product) {
    packed::multiply::<_, 2, 1>(product, 96, |mut sums: [i32; 16], a, b| {
        let low = |pair: i32| (pair << 16) >> 16;
        for (sum, b) in sums.iter_mut().zip(b) {
            *sum = sum.wrapping_add((low(a) * low(b)).wrapping_add((a >> 16) * (b >> 16)));
        }
        sums
    });
}
