//! The instruction sets that the kernels are compiled for, of which one is chosen at run time.

#![allow(unsafe_code)]

use std::fmt;

/// Each level has the instructions of those before it.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Level {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    /// With the BW, DQ and VL extensions.
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Vnni,
}

const LEVELS: &[(Level, &str)] = &[
    #[cfg(target_arch = "x86_64")]
    (Level::Vnni, "AVX-512 VNNI"),
    #[cfg(target_arch = "x86_64")]
    (Level::Avx512, "AVX-512"),
    #[cfg(target_arch = "x86_64")]
    (Level::Avx2, "AVX2"),
    (Level::Portable, "portable"),
];

/// An instruction set that this CPU has. All give the same results, bit for bit.
#[derive(Clone, Copy, Debug)]
pub struct Isa(Level);

impl Isa {
    /// The fastest.
    #[inline]
    pub fn best() -> Self {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            let wide = is_x86_feature_detected!("avx512bw")
                && is_x86_feature_detected!("avx512dq")
                && is_x86_feature_detected!("avx512vl");
            return Self(match (wide, is_x86_feature_detected!("avx512vnni")) {
                (true, true) => Level::Vnni,
                (true, false) => Level::Avx512,
                (false, _) => Level::Avx2,
            });
        }
        Self(Level::Portable)
    }

    /// Every instruction set that this CPU has, the fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let all = LEVELS.iter().map(|&(level, _)| Self(level));
        all.filter(|isa| isa.0 <= Self::best().0)
    }

    /// The CPU has this level's instructions.
    #[inline]
    pub(super) fn level(self) -> Level {
        self.0
    }

    /// Runs plain loops with this set's vectors. Mark the closure, and whatever hot code it calls,
    /// `#[inline(always)]`: only inlined code is compiled again.
    #[inline(always)]
    pub(super) fn run<R>(self, work: impl FnOnce() -> R) -> R {
        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = "avx2")]
        fn avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = "avx512bw,avx512dq,avx512vl")]
        fn avx512<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        match self.0 {
            Level::Portable => work(),
            // SAFETY: an `Isa` is made only for instructions that the CPU has.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { avx2(work) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 | Level::Vnni => unsafe { avx512(work) },
        }
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = LEVELS.iter().find(|(level, _)| *level == self.0);
        f.pad(row.map_or("", |(_, name)| name))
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
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(_address.cast());
        }
    }
}

pub(super) const PAGE_BYTES: usize = 4096;

/// For a reader that has come to `at` on its way through memory: has a later page's address
/// translated in time. The line is from the middle, since one at either end slows a Zen 3's own
/// prefetching.
#[inline(always)]
pub(super) fn prefetch_later_page<T>(at: *const T) {
    let middle = at
        .cast::<u8>()
        .map_addr(|at| at - at % PAGE_BYTES + PAGE_BYTES / 2);
    prefetch(middle.wrapping_add(16 * PAGE_BYTES), 1);
}
