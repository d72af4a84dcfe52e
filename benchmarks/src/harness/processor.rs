//! The CPU as a benchmark device: its name, its cache and the rate at which it reads.

use std::fs;
use std::hint::black_box;
use std::time::{Duration, Instant};

use measure::{Result, memory};
use rayon::prelude::*;

const SMALLEST_READ: f64 = (16 << 20) as f64;
const LARGEST_READ: f64 = (1 << 30) as f64;
const CHUNK_BYTES: usize = 1 << 20;
const PASSES: usize = 5;

pub(super) fn name() -> String {
    let info = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = info.lines().find_map(|line| {
        let (_, model) = line.strip_prefix("model name")?.split_once(':')?;
        Some(model.trim())
    });
    model.unwrap_or(std::env::consts::ARCH).into()
}

/// The size of the first core's largest cache, or 0 if the system does not say.
pub(super) fn cache_bytes() -> usize {
    let size = |index| {
        let path = format!("/sys/devices/system/cpu/cpu0/cache/index{index}/size");
        let text = fs::read_to_string(path).ok()?;
        text.trim().strip_suffix('K')?.parse::<usize>().ok()
    };
    (0..5).filter_map(size).max().unwrap_or(0) << 10
}

/// The best rate, in GB/s, at which all threads read about `bytes`. The size follows the problem's
/// because a server's cache can hold hundreds of megabytes. The reader is the C library's
/// `memcmp`, which is tuned for the processor at hand.
pub(super) fn read_ceiling_gbps(bytes: f64) -> Result<f64> {
    let chunks = bytes.clamp(SMALLEST_READ, LARGEST_READ) as usize / CHUNK_BYTES;
    let bytes = (chunks * CHUNK_BYTES) as f64;
    memory::require(bytes, "measuring the read bandwidth")?;
    let mut data = vec![0_u8; chunks * CHUNK_BYTES];
    // Untouched pages would all be the system's one page of zeros.
    data.par_chunks_mut(CHUNK_BYTES)
        .for_each(|chunk| chunk.fill(0x5a));
    let mut best = Duration::MAX;
    for _ in 0..PASSES {
        let began = Instant::now();
        black_box(&data).par_chunks(CHUNK_BYTES).for_each(|chunk| {
            let (first, second) = chunk.split_at(CHUNK_BYTES / 2);
            black_box(first == second);
        });
        best = best.min(began.elapsed());
    }
    Ok(bytes / best.as_secs_f64() / 1e9)
}
