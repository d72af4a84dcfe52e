//! Kernels that only read: the bandwidth that no benchmark can beat, and emptying the cache.
#![allow(unsafe_code)]

use std::time::Duration;

use super::timer::instruments;
use super::{Buffer, Gpu, GpuKernel, Grid, Result, Timer};

/// Large enough that the launch and the cache are under 1% of the time.
const CEILING_BYTES: usize = 4 << 30;
const SAMPLES: usize = 5;
/// `READ_LOADS` of `instruments.cu`.
const LOADS_PER_THREAD: usize = 4;

/// Random bytes on the card, and the kernel that reads them.
struct Reader {
    data: Buffer<[u32; 4]>,
    sink: Buffer<u32>,
    read: GpuKernel,
}

impl Reader {
    fn new(gpu: &Gpu, bytes: usize) -> Result<Self> {
        let module = gpu.load(&instruments())?;
        let data = gpu.zeros((bytes / 16).max(1))?;
        let (grid, len) = (Grid::new(data.len().div_ceil(256), 256), data.len() as u64);
        // SAFETY: the kernel takes a pointer and the number of 16-byte packs behind it.
        unsafe { module.kernel("scramble")?.launch(grid, &[&data, &len]) }?;
        Ok(Self {
            data,
            sink: gpu.zeros(1)?,
            read: module.kernel("read")?,
        })
    }

    /// The grid in which each thread makes one round of loads.
    fn one_round(&self, threads: u32) -> Grid {
        let packs_per_block = threads as usize * LOADS_PER_THREAD;
        Grid::new(self.data.len().div_ceil(packs_per_block), threads)
    }

    fn queue(&self, grid: Grid) -> Result<()> {
        let len = self.data.len() as u64;
        // SAFETY: the kernel reads `len` packs, whatever the grid, and may write one word.
        unsafe { self.read.launch(grid, &[&self.data, &len, &self.sink]) }
    }
}

/// The rate at which the card reads its memory, in GB/s: the best median among several launch
/// shapes of a kernel that does nothing else, on 4 GiB of random data or half of what is free.
pub fn read_ceiling_gbps(gpu: &Gpu) -> Result<f64> {
    let reader = Reader::new(gpu, CEILING_BYTES.min(gpu.free_bytes()? / 2))?;
    let mut timer = Timer::new(gpu)?;
    let mut best = Duration::MAX;
    for threads in [128, 256, 512, 1024] {
        let resident = Grid::new(reader.read.resident_blocks(threads, 0)?, threads);
        for grid in [reader.one_round(threads), resident] {
            let mut times = [Duration::ZERO; SAMPLES];
            for time in &mut times {
                *time = timer.time(|| reader.queue(grid))?;
            }
            times.sort();
            best = best.min(times[SAMPLES / 2]);
        }
    }
    Ok((reader.data.len() * 16) as f64 / best.as_secs_f64() / 1e9)
}

/// Pushes everything else out of the L2 cache. It reads rather than writes, so that the next
/// kernel does not pay for writing dirty lines back.
pub struct CacheFlush(Reader);

impl CacheFlush {
    /// Allocates three times the cache, since replacement is not strictly by age.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Reader::new(gpu, 3 * gpu.properties().l2_bytes).map(Self)
    }

    /// Queues the flush.
    pub fn queue(&self) -> Result<()> {
        self.0.queue(self.0.one_round(256))
    }
}
