//! How a launch ends, and what that usually means.

use std::time::Duration;

use measure::Error;
use xrt_sys::State;

/// How long each driver lets a launch run.
macro_rules! driver_limit {
    () => {
        "the driver's limit (a fixed 60 s in the driver of Linux until 2026; otherwise 2 s, which \
         the module's tdr_timeout_ms or timeout_in_sec raises)"
    };
}
pub(super) use driver_limit;

/// How a launch ended.
#[derive(Clone, Debug)]
pub enum Launch {
    /// With the time from submission to completion.
    Completed(Duration),
    /// In any other way.
    Unfinished(Unfinished),
}

/// A launch that did not complete.
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "the launch ended in state {state} ({}) after {:.3} s: {}",
    self.state_name(),
    .elapsed.as_secs_f64(),
    self.likely_cause()
)]
pub struct Unfinished {
    /// XRT's command state.
    pub state: u32,
    /// How long it was waited for.
    pub elapsed: Duration,
    /// What the back end knows beyond the state's usual meaning, such as who waits for what.
    pub cause: Option<String>,
    /// Whether the caller's own time-out ended the wait, so that a longer one may help.
    pub needs_more_time: bool,
}

impl Unfinished {
    /// The state's name in XRT's `ert.h`.
    pub fn state_name(&self) -> &'static str {
        State(self.state).name()
    }

    /// What the back end knows, or else what this state usually means.
    pub fn likely_cause(&self) -> &str {
        self.cause.as_deref().unwrap_or(match State(self.state) {
            State::NEW | State::QUEUED | State::RUNNING | State::SUBMITTED => {
                "the launch was still under way; suspect a deadlock, or raise the time-out"
            }
            State::ERROR => {
                "the firmware failed the command; suspect the instructions, or an xclbin from \
                 another build"
            }
            State::ABORT => concat!(
                "the device gave no valid reply: its context was torn down, or an older driver \
                 ended a hang or a launch longer than ",
                driver_limit!()
            ),
            State::TIMEOUT => concat!(
                "the driver saw no progress and reset the context; suspect wrong sizes or a \
                 deadlock, or a valid launch longer than ",
                driver_limit!()
            ),
            State::NO_RESPONSE => {
                "the device hung and its reset failed too; reload the amdxdna driver or reboot"
            }
            _ => "XRT defines no such state for an NPU; see the kernel log",
        })
    }

    pub(crate) fn to_error(&self) -> Error {
        Error::device(self).caused_by(self.clone())
    }
}
