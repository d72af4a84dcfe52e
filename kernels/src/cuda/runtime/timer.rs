//! Times queued work with device events.
//!
//! An idle card stamps the first event at once, and then waits for the host to submit the kernel:
//! several microseconds that are no part of it. So the stream is held by a short delay kernel
//! while the host queues both events and the work between them.
#![allow(unsafe_code)]

use std::time::{Duration, Instant};

use cudarc::driver::CudaEvent;
use cudarc::driver::sys::{CUevent, CUevent_flags, CUresult};

use super::{Error, Gpu, Grid, Kernel, Library, Program, Result};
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

/// One call, by both clocks.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// Between device events around the work.
    pub kernel: Duration,
    /// The host's time to submit the work, which for a call that waits includes the work.
    pub submit: Duration,
}

/// A pair of events on a card's stream.
pub struct Timer {
    gpu: Gpu,
    delay: Kernel,
    start: CudaEvent,
    stop: CudaEvent,
    hold: Duration,
    elapsed_ms: ElapsedMs,
}

/// Called by address, since for CUDA 12.8 and later cudarc may ask for a newer driver's version.
type ElapsedMs = unsafe extern "C" fn(*mut f32, CUevent, CUevent) -> CUresult;

impl Timer {
    /// A timer for `gpu`. Needs NVRTC.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let context = gpu.stream().context();
        let event = || context.new_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
        let elapsed_ms = Library::Driver.address("cuEventElapsedTime")?;
        Ok(Self {
            gpu: gpu.clone(),
            delay: gpu.load(&instruments())?.kernel("delay")?,
            start: event()?,
            stop: event()?,
            hold: SHORTEST_HOLD,
            // SAFETY: this is the function's signature in `cuda.h`.
            elapsed_ms: unsafe { std::mem::transmute::<*const (), ElapsedMs>(elapsed_ms) },
        })
    }

    /// Times what `queue` puts on the stream, and waits for it. Earlier work is not counted.
    pub fn time<E: From<Error>>(
        &mut self,
        queue: impl FnOnce() -> std::result::Result<(), E>,
    ) -> std::result::Result<Timing, E> {
        self.begin()?;
        let began = Instant::now();
        queue()?;
        let submit = began.elapsed();
        let kernel = self.end()?;
        self.hold = (SHORTEST_HOLD + 2 * submit).min(LONGEST_HOLD);
        Ok(Timing { kernel, submit })
    }

    fn begin(&self) -> Result<()> {
        let nanoseconds = self.hold.as_nanos() as u64;
        // SAFETY: the kernel takes one `u64` and touches no memory.
        unsafe { self.delay.launch(Grid::new(1, 1), &[&nanoseconds]) }?;
        Ok(self.start.record(self.gpu.stream())?)
    }

    fn end(&self) -> Result<Duration> {
        self.stop.record(self.gpu.stream())?;
        self.stop.synchronize()?;
        let mut ms = 0.0;
        // SAFETY: both events are live and complete, and the call writes one float.
        unsafe { (self.elapsed_ms)(&mut ms, self.start.cu_event(), self.stop.cu_event()) }
            .result()?;
        Ok(Duration::from_nanos((f64::from(ms) * 1e6).round() as u64))
    }
}
