//! Double buffers on the chip: their memory, their locks and the descriptor rings that use them.

use super::IllegalDesign;
use super::blueprint::{DEPTH, STACK_BYTES};
use super::pattern::Pattern;
use crate::registers::{Channel, Descriptor, Direction, LockAction, Register, Task};
use crate::{Operation, Tile, TileKind};

/// [`DEPTH`] buffers, with one lock that counts the empty ones and one that counts the full.
#[derive(Clone, Copy)]
pub(super) struct Fifo {
    /// In words, as the tile's DMA counts them.
    base: u64,
    words: u32,
    pub(super) empty_lock: u8,
    pub(super) full_lock: u8,
}

impl Fifo {
    /// Where each buffer starts in a core's memory, in bytes.
    pub(super) fn offsets(self) -> [u32; DEPTH] {
        std::array::from_fn(|copy| 4 * (self.base as u32 + copy as u32 * self.words))
    }
}

/// Hands out one tile's memory, locks and descriptors, and records the writes that set them up.
pub(super) struct TileBuilder {
    tile: Tile,
    next_word: u64,
    next_lock: u8,
    /// A memory tile gives descriptors 0 to 23 to its even channels and the rest to the odd.
    next_descriptor: [u8; 2],
    pub(super) operations: Vec<Operation>,
}

impl TileBuilder {
    pub(super) fn new(tile: Tile) -> Self {
        let next_word = match tile.kind() {
            TileKind::Memory => Descriptor::MEMORY_TILE_BASE,
            _ => STACK_BYTES as u64 / 4,
        };
        Self {
            tile,
            next_word,
            next_lock: 0,
            next_descriptor: [0, TileKind::Memory.descriptors() / 2],
            operations: Vec::new(),
        }
    }

    /// A new FIFO of empty buffers of `bytes` bytes each.
    pub(super) fn fifo(&mut self, bytes: usize) -> Fifo {
        let own_locks = match self.tile.kind() {
            TileKind::Memory => Descriptor::MEMORY_TILE_LOCKS,
            _ => 0,
        };
        let [empty_lock, full_lock] = [DEPTH as u32, 0].map(|value| {
            let id = self.next_lock;
            self.next_lock += 1;
            self.operations
                .push(Register::Lock(id).write(self.tile, value));
            own_locks + id
        });
        let (base, words) = (self.next_word, bytes as u32 / 4);
        self.next_word += DEPTH as u64 * u64::from(words);
        Fifo {
            base,
            words,
            empty_lock,
            full_lock,
        }
    }

    /// Starts `channel` on an endless ring that fills or drains a buffer of each of `fifos` in
    /// turn, in the order of `pattern` if there is one.
    pub(super) fn ring(
        &mut self,
        channel: Channel,
        fifos: &[Fifo],
        pattern: Option<&Pattern>,
    ) -> Result<(), IllegalDesign> {
        let (tile, count) = (self.tile, (DEPTH * fifos.len()) as u8);
        let pool = usize::from(tile.kind() == TileKind::Memory && channel.index % 2 == 1);
        let first = self.next_descriptor[pool];
        self.next_descriptor[pool] += count;
        for step in 0..count {
            let fifo = fifos[usize::from(step) % fifos.len()];
            let copy = usize::from(step) / fifos.len();
            let (acquire, release) = match channel.direction {
                Direction::S2mm => (fifo.empty_lock, fifo.full_lock),
                Direction::Mm2s => (fifo.full_lock, fifo.empty_lock),
            };
            let linear = Descriptor {
                valid: true,
                base: fifo.base + copy as u64 * u64::from(fifo.words),
                length: fifo.words,
                acquire: Some(LockAction {
                    id: acquire,
                    value: -1,
                }),
                release: Some(LockAction {
                    id: release,
                    value: 1,
                }),
                next: Some(first + (step + 1) % count),
                ..Descriptor::default()
            };
            let descriptor = pattern.map_or(Some(linear), |pattern| pattern.over(linear));
            let write = descriptor.and_then(|descriptor| descriptor.write(tile, first + step));
            self.operations.push(write.ok_or_else(|| {
                IllegalDesign::Options(format!("the tile is too long for a descriptor of {tile}"))
            })?);
        }
        let task = Task {
            descriptor: first,
            repeat: 0,
            token: false,
        };
        self.operations
            .push(Register::TaskQueue(channel).write(tile, task.encode()));
        Ok(())
    }
}
