//! The states of a command.

/// A command's state: `ert_cmd_state` in XRT's `ert.h`. The numbers are not in order of progress.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct State(pub u32);

impl State {
    /// The only success.
    pub const COMPLETED: Self = Self(4);
    /// The firmware failed the command.
    pub const ERROR: Self = Self(5);
    /// The command ended without a valid reply.
    pub const ABORT: Self = Self(6);
    /// The driver found a hang and reset the context.
    pub const TIMEOUT: Self = Self(8);
    /// The reset after a hang failed too.
    pub const NO_RESPONSE: Self = Self(9);

    /// Whether the device may still be working on the command.
    pub const fn is_in_flight(self) -> bool {
        matches!(self.0, 0..=3 | 7)
    }

    /// XRT's name for the state, without its prefix `ERT_CMD_STATE_`.
    pub const fn name(self) -> &'static str {
        match self.0 {
            1 => "NEW",
            2 => "QUEUED",
            3 => "RUNNING",
            4 => "COMPLETED",
            5 => "ERROR",
            6 => "ABORT",
            7 => "SUBMITTED",
            8 => "TIMEOUT",
            9 => "NORESPONSE",
            10 => "SKERROR",
            11 => "SKCRASHED",
            _ => "UNKNOWN",
        }
    }
}
