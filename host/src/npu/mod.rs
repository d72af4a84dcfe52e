//! The seam between the host and whatever runs a design. It carries bytes only.

pub(crate) mod simulator;
pub mod xrt;

use std::time::Duration;

use measure::observer::Observer;
use measure::record::DeviceInfo;
use measure::{Error, Result};

use crate::design::Design;

/// The command state that XRT reports for a launch that ran out of time.
pub(crate) const STATE_TIMEOUT: u32 = 8;

/// A device that runs one design. Buffers are numbered as the instruction stream numbers them,
/// from 0 for A. Cache syncs happen inside `write` and `read`.
pub trait Npu: Send {
    fn info(&self) -> DeviceInfo;

    /// Loads `design` and allocates a zeroed buffer of each size. There is a size for every
    /// buffer up to the last that the stream touches; the kernel may declare more or fewer.
    fn load(&mut self, design: &Design, buffer_bytes: &[usize]) -> Result<()>;

    /// Puts `bytes` at `offset` in a buffer, where the device will see them.
    fn write(&mut self, buffer: usize, offset: usize, bytes: &[u8]) -> Result<()>;

    /// Runs the instruction stream once, waiting no longer than `timeout` or until it is cancelled.
    fn launch(&mut self, timeout: Duration, observer: &dyn Observer) -> Result<Launch>;

    /// Fills `bytes` with what the device left at `offset` in a buffer. This works after an
    /// unfinished launch too.
    fn read(&mut self, buffer: usize, offset: usize, bytes: &mut [u8]) -> Result<()>;
}

/// How a launch ended.
#[derive(Clone, Debug)]
pub enum Launch {
    /// With the time from submission to completion.
    Completed(Duration),
    Unfinished(Unfinished),
}

/// A launch that did not complete.
#[derive(Clone, Debug)]
pub struct Unfinished {
    /// XRT's command state.
    pub state: u32,
    pub elapsed: Duration,
    /// What the back end knows beyond the state's usual meaning, such as who waits for what.
    pub cause: Option<String>,
}

impl Unfinished {
    /// The state's name in XRT's `ert.h`.
    pub fn state_name(&self) -> &'static str {
        self.meaning().0
    }

    /// What the back end knows, or else what this state usually means.
    pub fn likely_cause(&self) -> &str {
        self.cause.as_deref().unwrap_or(self.meaning().1)
    }

    pub(crate) fn to_error(&self) -> Error {
        Error::device(format!(
            "the launch ended in state {} ({}) after {:.3} s: {}",
            self.state,
            self.state_name(),
            self.elapsed.as_secs_f64(),
            self.likely_cause()
        ))
    }

    fn meaning(&self) -> (&'static str, &'static str) {
        const IN_FLIGHT: &str =
            "the launch was still under way; suspect a deadlock, or raise --timeout";
        match self.state {
            1 => ("new", IN_FLIGHT),
            2 => ("queued", IN_FLIGHT),
            3 => ("running", IN_FLIGHT),
            5 => (
                "error",
                "the firmware failed the command; suspect the instructions, or an xclbin from another build",
            ),
            6 => (
                "abort",
                "the device gave no valid reply: its context was torn down, or an older driver ended a \
                 hang or a launch longer than its timeout_in_sec (2 s by default)",
            ),
            7 => ("submitted", IN_FLIGHT),
            STATE_TIMEOUT => (
                "timeout",
                "the driver saw no progress and reset the context; suspect wrong sizes or a deadlock, or a \
                 valid launch longer than the driver's tdr_timeout_ms or timeout_in_sec (2 s by default)",
            ),
            9 => (
                "no response",
                "the device hung and its reset failed too; reload the amdxdna driver or reboot",
            ),
            _ => (
                "unknown",
                "XRT defines no such state for an NPU; see the kernel log",
            ),
        }
    }
}
