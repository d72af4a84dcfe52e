//! Locks: the counters by which DMAs and cores hand buffers to each other.

use designs::dataflow::grid::{TILES, in_array, tile_index};
use designs::registers::{Descriptor, LOCK_MAX, LockAction};
use designs::{Tile, TileKind};

const LOCKS_PER_TILE: usize = TileKind::Memory.locks() as usize;

/// A lock of a known tile, and the value that it is acquired or released with.
#[derive(Clone, Copy, Debug)]
pub(super) struct LockUse {
    pub(super) tile: Tile,
    pub(super) id: u8,
    pub(super) value: i8,
}

impl LockUse {
    /// What `action` means to a DMA of `tile`; `None` if there is no such lock. A memory tile
    /// also sees the locks of its two neighbours.
    pub(super) fn resolve(
        mut tile: Tile,
        LockAction { mut id, value }: LockAction,
    ) -> Option<Self> {
        if tile.kind() == TileKind::Memory {
            let from_west = Some(id / Descriptor::MEMORY_TILE_LOCKS).filter(|&block| block < 3)?;
            tile.column = (tile.column + from_west).checked_sub(1)?;
            id %= Descriptor::MEMORY_TILE_LOCKS;
        }
        in_array(tile).then_some(Self { tile, id, value })
    }
}

/// The values of all locks.
pub(super) struct Locks(Vec<[u8; LOCKS_PER_TILE]>);

impl Locks {
    pub(super) fn new() -> Self {
        Self(vec![[0; LOCKS_PER_TILE]; TILES])
    }

    pub(super) fn of(&mut self, tile: Tile) -> &mut [u8] {
        &mut self.0[tile_index(tile)]
    }

    pub(super) fn value(&self, lock: LockUse) -> u8 {
        self.0[tile_index(lock.tile)][usize::from(lock.id)]
    }

    pub(super) fn set(&mut self, tile: Tile, id: u8, value: u32, mask: u32) {
        let lock = &mut self.of(tile)[usize::from(id)];
        *lock = (*lock & !mask as u8 | value as u8) & LOCK_MAX;
    }

    pub(super) fn try_acquire(&mut self, lock: LockUse) -> bool {
        try_acquire(&mut self.of(lock.tile)[usize::from(lock.id)], lock.value)
    }

    pub(super) fn release(&mut self, lock: LockUse) {
        release(&mut self.of(lock.tile)[usize::from(lock.id)], lock.value);
    }
}

/// A value -v needs at least v and subtracts it; any other needs equality.
pub(super) fn try_acquire(lock: &mut u8, value: i8) -> bool {
    if value >= 0 {
        return *lock == value.unsigned_abs();
    }
    lock.checked_add_signed(value)
        .map(|rest| *lock = rest)
        .is_some()
}

pub(super) fn release(lock: &mut u8, value: i8) {
    *lock = lock.saturating_add_signed(value).min(LOCK_MAX);
}
