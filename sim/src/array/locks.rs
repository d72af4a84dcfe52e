//! Locks: the counters by which DMAs and cores hand buffers to each other.
//!
//! Those that wait for a lock get it in the order in which they asked, so channels that share
//! one take turns.

use designs::dataflow::Endpoint;
use designs::dataflow::grid::{TILES, in_array, tile_index};
use designs::registers::{Descriptor, LOCK_MAX, LockAction};
use designs::{Tile, TileKind};

use super::Array;
use super::core_tile::neighbours;
use super::memory::core_index;
use crate::copy::Word;
use crate::seam::Grant;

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
    pub(super) fn of_dma(mut tile: Tile, LockAction { mut id, value }: LockAction) -> Option<Self> {
        if tile.kind() == TileKind::Memory {
            let from_west = Some(id / Descriptor::MEMORY_TILE_LOCKS).filter(|&block| block < 3)?;
            tile.column = (tile.column + from_west).checked_sub(1)?;
            id %= Descriptor::MEMORY_TILE_LOCKS;
        }
        in_array(tile).then_some(Self { tile, id, value })
    }

    /// The same for the program of `tile`, which sees three neighbours' locks before its own.
    pub(super) fn of_program(tile: Tile, LockAction { id, value }: LockAction) -> Option<Self> {
        let count = TileKind::Core.locks();
        let tile = match usize::from(id / count) {
            3 => tile,
            side => (*neighbours(tile).get(side)?)?,
        };
        Some(Self {
            tile,
            id: id % count,
            value,
        })
    }
}

/// Who can wait for a lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Waiter {
    Channel(Endpoint),
    Core(usize),
}

pub(super) struct Locks {
    /// By tile. A core tile keeps its own, which go with it to its thread.
    values: Vec<[u8; LOCKS_PER_TILE]>,
    /// By the lock's tile, the longest-waiting first.
    waiters: Vec<Vec<(LockUse, Waiter)>>,
}

impl Locks {
    pub(super) fn new() -> Self {
        Self {
            values: vec![[0; LOCKS_PER_TILE]; TILES],
            waiters: vec![Vec::new(); TILES],
        }
    }

    pub(super) fn forget(&mut self, waiter: Waiter) {
        for waiters in &mut self.waiters {
            waiters.retain(|&(_, other)| other != waiter);
        }
    }
}

impl Array {
    pub(super) fn lock_value(&self, tile: Tile, id: u8) -> u8 {
        match tile.kind() {
            TileKind::Core => self.cores[core_index(tile)].link.locks[usize::from(id)],
            _ => self.locks.values[tile_index(tile)][usize::from(id)],
        }
    }

    fn lock(&mut self, tile: Tile, id: u8) -> &mut u8 {
        match tile.kind() {
            TileKind::Core => &mut self.cores[core_index(tile)].link.locks[usize::from(id)],
            _ => &mut self.locks.values[tile_index(tile)][usize::from(id)],
        }
    }

    pub(super) fn set_lock(&mut self, tile: Tile, id: u8, value: u32, mask: u32) {
        let lock = self.lock(tile, id);
        *lock = (*lock & !mask as u8 | value as u8) & LOCK_MAX;
        self.serve_waiters(tile);
    }

    /// A value -v needs at least v and subtracts it; any other needs equality.
    fn take(&mut self, LockUse { tile, id, value }: LockUse) -> bool {
        let lock = self.lock(tile, id);
        if value >= 0 {
            return *lock == value.unsigned_abs();
        }
        lock.checked_add_signed(value)
            .map(|rest| *lock = rest)
            .is_some()
    }

    /// Gives `waiter` the lock, now or as soon as it holds enough.
    pub(super) fn acquire(&mut self, lock: LockUse, waiter: Waiter) {
        if self.take(lock) {
            self.hand_over(waiter);
            self.serve_equals(lock.tile);
        } else {
            self.locks.waiters[tile_index(lock.tile)].push((lock, waiter));
        }
    }

    pub(super) fn release(&mut self, LockUse { tile, id, value }: LockUse) {
        let lock = self.lock(tile, id);
        *lock = lock.saturating_add_signed(value).min(LOCK_MAX);
        self.serve_waiters(tile);
    }

    /// After an acquire, which can bring a lock down to the very value that another waits for.
    pub(super) fn serve_equals(&mut self, tile: Tile) {
        let mut waiters = self.locks.waiters[tile_index(tile)].iter();
        if waiters.any(|(lock, _)| lock.value >= 0) {
            self.serve_waiters(tile);
        }
    }

    fn serve_waiters(&mut self, tile: Tile) {
        let (index, mut place) = (tile_index(tile), 0);
        while let Some(&(lock, waiter)) = self.locks.waiters[index].get(place) {
            if self.take(lock) {
                self.locks.waiters[index].remove(place);
                self.hand_over(waiter);
                place = 0;
            } else {
                place += 1;
            }
        }
    }

    fn hand_over(&mut self, waiter: Waiter) {
        match waiter {
            Waiter::Channel(endpoint) => self.begin_transfer(endpoint),
            Waiter::Core(core) => self.grant(core, Grant::Done),
        }
    }

    /// Plays the core of `tile` from outside: if its lock `acquire` can be had now, lets `work` at
    /// its memory and makes `release`.
    pub(crate) fn with_lock(
        &mut self,
        tile: Tile,
        [acquire, release]: [LockAction; 2],
        work: impl FnOnce(&mut [Word]),
    ) {
        let own = |LockAction { id, value }| LockUse { tile, id, value };
        if self.take(own(acquire)) {
            work(self.memory.of_cores()[core_index(tile)].as_chunks_mut().0);
            self.release(own(release));
        }
    }
}
