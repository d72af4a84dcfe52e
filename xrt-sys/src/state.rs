//! The states of a command.

/// A command's state: `ert_cmd_state` in XRT's `ert.h`. The numbers are not in order of progress.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct State(pub u32);

impl State {
    /// Set by the host before it submits the command.
    pub const NEW: Self = Self(1);
    /// Waiting in the scheduler.
    pub const QUEUED: Self = Self(2);
    /// On the device.
    pub const RUNNING: Self = Self(3);
    /// The only success.
    pub const COMPLETED: Self = Self(4);
    /// Failed by the firmware.
    pub const ERROR: Self = Self(5);
    /// Ended with no valid reply.
    pub const ABORT: Self = Self(6);
    /// Handed to the device.
    pub const SUBMITTED: Self = Self(7);
    /// Ended by the driver, which saw no progress.
    pub const TIMEOUT: Self = Self(8);
    /// Hung, and the reset failed too.
    pub const NO_RESPONSE: Self = Self(9);

    /// Whether the device may still be working on the command.
    pub const fn is_in_flight(self) -> bool {
        matches!(
            self,
            Self(0) | Self::NEW | Self::QUEUED | Self::RUNNING | Self::SUBMITTED
        )
    }

    /// Its name in `ert.h`, in lower case.
    pub const fn name(self) -> &'static str {
        match self {
            Self::NEW => "new",
            Self::QUEUED => "queued",
            Self::RUNNING => "running",
            Self::COMPLETED => "completed",
            Self::ERROR => "error",
            Self::ABORT => "abort",
            Self::SUBMITTED => "submitted",
            Self::TIMEOUT => "timeout",
            Self::NO_RESPONSE => "no response",
            _ => "unknown",
        }
    }
}
