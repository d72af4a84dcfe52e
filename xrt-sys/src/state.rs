//! The states of a command.

/// A command's state: `ert_cmd_state` in XRT's `ert.h`. The numbers are not in order of progress.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct State(pub u32);

impl State {
    /// The only success.
    pub const COMPLETED: Self = Self(4);

    /// Whether the device may still be working on the command: it is new, queued, running or
    /// submitted.
    pub const fn is_in_flight(self) -> bool {
        matches!(self.0, 0..=3 | 7)
    }
}
