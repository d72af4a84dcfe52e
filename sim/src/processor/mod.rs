//! The seam between the array and whatever plays a core: its locks and its memory, nothing more.

mod matmul;
mod ring;

use designs::Tile;
use designs::registers::LockAction;

pub(crate) use matmul::{MatmulCore, Slip};
pub(crate) use ring::{CorePorts, Ring};

use crate::array;
use crate::walk::Word;

/// What runs in a core tile.
pub(crate) trait Processor {
    fn tile(&self) -> Tile;

    /// Runs for a short while, or until it needs a lock. False if it could do nothing.
    fn run(&mut self, seat: &mut Seat) -> bool;

    /// Starts again from the top, after a reset.
    fn restart(&mut self) {}

    /// The lock that it needs next, and what for.
    fn awaited(&self) -> Option<(LockAction, &'static str)> {
        None
    }
}

/// What a core reaches of its tile.
pub(crate) struct Seat<'a> {
    pub(crate) locks: &'a mut [u8],
    pub(crate) memory: &'a mut [Word],
}

impl Seat<'_> {
    pub(crate) fn try_acquire(&mut self, action: LockAction) -> bool {
        array::try_acquire(&mut self.locks[usize::from(action.id)], action.value)
    }

    pub(crate) fn release(&mut self, action: LockAction) {
        array::release(&mut self.locks[usize::from(action.id)], action.value);
    }
}
