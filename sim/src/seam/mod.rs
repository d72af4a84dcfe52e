//! The seam between the array and whatever plays a core.
//!
//! A core runs ahead of the array's clock, alone with its memory and perhaps on another thread,
//! until it needs something that it cannot have yet. The array then settles that in the order of
//! time, so no result depends on the threads.

mod bus;
mod report;

pub(crate) use bus::{Bus, CASCADE_BYTES, CoreMemory, Miss, Stall, StreamWord, signal};
pub(crate) use bus::{Grant, Link, Wait};
pub use report::{BundleProfile, Position, Trap, TrapKind};

/// What runs in a core tile.
pub(crate) trait Core: std::any::Any + Send {
    /// Whether it stands in for the program, and needs none.
    fn is_modelled(&self) -> bool {
        false
    }

    /// Takes the whole of program memory, after any of it was written. Registers stay as they are.
    fn load(&mut self, program: &[u8]);

    /// Returns to the state after a reset, with the same program.
    fn reset(&mut self);

    /// Runs until the bus refuses something, or for about [`Bus::budget`] cycles.
    fn step(&mut self, bus: &mut Bus) -> Result<Step, Trap>;

    /// The bundle that issues next, or that trapped; `None` for a core without a program.
    fn position(&self) -> Option<Position>;

    /// What the lock that it waits for would give it, if it knows.
    fn purpose(&self) -> Option<&'static str> {
        None
    }

    /// What it has done since this was last called.
    fn take_counters(&mut self) -> Counters;

    /// The same for each bundle that ran, by rising address.
    fn take_profile(&mut self) -> Vec<BundleProfile>;
}

/// How a step ended, and after how many cycles, memory stalls included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    /// It can go on.
    Ran(u64),
    /// The bus has refused a request. The next step starts with the same request.
    Blocked(u64),
    /// Its program is over.
    Halted(u64),
}

/// What a core counts itself. The array counts the cycles for which it is blocked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Counters {
    pub(crate) bundles: u64,
    pub(crate) memory_stalls: u64,
    /// A call runs from event 0 to event 1.
    pub(crate) calls: u64,
    pub(crate) longest_call_bundles: u64,
}
