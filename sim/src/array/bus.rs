//! The seam between the array and whatever plays a core: its locks and its memory, nothing more.

use designs::Tile;
use designs::registers::LockAction;

use super::locks;
use crate::copy::Word;

/// What runs in a core tile.
pub(crate) trait Processor {
    fn tile(&self) -> Tile;

    /// Runs for a short while, or until it needs a lock. False if it could do nothing.
    fn run(&mut self, bus: &mut Bus) -> bool;

    /// Starts again from the top, after a reset.
    fn restart(&mut self) {}

    /// The lock that it needs next, and what for.
    fn awaited(&self) -> Option<(LockAction, &'static str)> {
        None
    }
}

/// What a core reaches of its tile.
pub(crate) struct Bus<'a> {
    pub(crate) locks: &'a mut [u8],
    pub(crate) memory: &'a mut [Word],
}

impl Bus<'_> {
    pub(crate) fn try_acquire(&mut self, action: LockAction) -> bool {
        locks::try_acquire(&mut self.locks[usize::from(action.id)], action.value)
    }

    pub(crate) fn release(&mut self, action: LockAction) {
        locks::release(&mut self.locks[usize::from(action.id)], action.value);
    }
}
