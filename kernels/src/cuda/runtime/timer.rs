//! Times queued work with device events.
//!
//! An idle card stamps the first event at once, and then waits for the host to submit the kernel:
//! several microseconds that are no part of it. So the stream is held by a short delay kernel
//! while the host queues both events and the work between them.
#![allow(unsafe_code)]

use std::time::{Duration, Instant};

use cudarc::driver::CudaEvent;
use cudarc::driver::sys::{CUevent, CUevent_flags, CUresult};

use super::{Error, Gpu, GpuKernel, Grid, Library, Program, Result};
use crate::Precision;

/// The hold covers twice the last submission, within these bounds. The upper one matters to work
/// that waits for the card while it is being submitted.
const SHORTEST_HOLD: Duration = Duration::from_micros(30);
const LONGEST_HOLD: Duration = Duration::from_millis(1);

/// The kernels that measuring needs.
pub(super) fn instruments() -> Program {
    Program::new(
        "instruments.cu",
        include_str!("instruments.cu"),
        Precision::S,
    )
}

/// Times calls with the stream held while they are submitted.
pub struct Timer {
    watch: Stopwatch,
    delay: GpuKernel,
    hold: Duration,
}

impl Timer {
    /// A timer for `gpu`. Needs NVRTC.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self {
            watch: Stopwatch::new(gpu)?,
            delay: gpu.load(&instruments())?.kernel("delay")?,
            hold: SHORTEST_HOLD,
        })
    }

    /// Times what `queue` puts on the stream, and waits for it. Earlier work is not counted.
    pub fn time<E: From<Error>>(
        &mut self,
        queue: impl FnOnce() -> std::result::Result<(), E>,
    ) -> std::result::Result<Duration, E> {
        let nanoseconds = self.hold.as_nanos() as u64;
        // SAFETY: the kernel takes one `u64` and touches no memory.
        unsafe { self.delay.launch(Grid::new(1, 1), &[&nanoseconds]) }?;
        self.watch.start()?;
        let began = Instant::now();
        queue()?;
        let submit = began.elapsed();
        let kernel = self.watch.stop()?;
        self.hold = (SHORTEST_HOLD + 2 * submit).min(LONGEST_HOLD);
        Ok(kernel)
    }
}

/// A pair of events on a card's stream, with no hold: all that happens between them counts.
pub struct Stopwatch {
    gpu: Gpu,
    start: CudaEvent,
    stop: CudaEvent,
    elapsed_ms: ElapsedMs,
}

/// Called by address, since cudarc asks for a version that only drivers from CUDA 12.8 on have.
type ElapsedMs = unsafe extern "C" fn(*mut f32, CUevent, CUevent) -> CUresult;

impl Stopwatch {
    /// A stopwatch for `gpu`. Needs only the driver.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let context = gpu.stream().context();
        let event = || context.new_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
        let elapsed_ms = Library::Driver.address("cuEventElapsedTime")?;
        Ok(Self {
            gpu: gpu.clone(),
            start: event()?,
            stop: event()?,
            // SAFETY: this is the function's signature in `cuda.h`.
            elapsed_ms: unsafe { std::mem::transmute::<*const (), ElapsedMs>(elapsed_ms) },
        })
    }

    /// Queues the first event.
    pub fn start(&self) -> Result<()> {
        Ok(self.start.record(self.gpu.stream())?)
    }

    /// Queues the second event, waits for it, and gives the time since the first.
    pub fn stop(&self) -> Result<Duration> {
        self.stop.record(self.gpu.stream())?;
        self.stop.synchronize()?;
        let mut ms = 0.0;
        // SAFETY: both events are live, and the call writes one float.
        unsafe { (self.elapsed_ms)(&mut ms, self.start.cu_event(), self.stop.cu_event()) }
            .result()?;
        Ok(Duration::from_nanos((f64::from(ms) * 1e6).round() as u64))
    }
}
