//! The tile array: registers, memories, locks, and the DMAs that move words between them.

mod bus;
mod deadlock;
mod dma;
mod locks;

use designs::dataflow::grid::{COLUMNS, TILES, tile_index};
use designs::dataflow::{Endpoint, RegisterFile, Route};
use designs::registers::{RESET, Register, Task};
use designs::{Address, FIRST_CORE_ROW, Operation, ROWS, Tile, TileKind};

pub(crate) use bus::{Bus, Processor};
pub(crate) use dma::{DESCRIPTOR_WORK, Host, Transfer};

use self::dma::Dma;
use self::locks::Locks;
use crate::Failure;
use crate::copy::Word;

const MEMORY_TILE_WORDS: usize = TileKind::Memory.memory_bytes() as usize / 4;
const CORE_ROWS: usize = (ROWS - FIRST_CORE_ROW) as usize;

/// The size of a core's data memory.
pub(crate) const CORE_WORDS: usize = TileKind::Core.memory_bytes() as usize / 4;

/// Where a tile's memory starts in [`Array::memory`]: the memory tiles come first, side by side
/// as their DMAs see them, and then the cores.
fn memory_start(tile: Tile) -> usize {
    let column = usize::from(tile.column);
    match tile.row.checked_sub(FIRST_CORE_ROW) {
        None => column * MEMORY_TILE_WORDS,
        Some(row) => {
            usize::from(COLUMNS) * MEMORY_TILE_WORDS
                + (column * CORE_ROWS + usize::from(row)) * CORE_WORDS
        }
    }
}

/// Everything on the chip but the cores' processors. It lasts from one launch to the next.
pub(crate) struct Array {
    registers: RegisterFile,
    memory: Vec<Word>,
    locks: Locks,
    /// By [`Endpoint::index`].
    dmas: Vec<Dma>,
    /// The channels that have ever had a task.
    started: Vec<Endpoint>,
    /// `None` after a write to a switch.
    routes: Option<Vec<Route>>,
    /// By tile: whether its core is enabled, and whether it was reset since it last ran.
    enabled: [bool; TILES],
    was_reset: [bool; TILES],
    /// The words in flight on one route.
    chunk: Vec<Word>,
    /// Words sent so far, plus a charge for each descriptor so that empty ones count too.
    pub(crate) work: u64,
}

impl Array {
    pub(crate) fn new() -> Self {
        Self {
            registers: RegisterFile::new(),
            memory: vec![[0; 4]; memory_start(Tile::new(COLUMNS, FIRST_CORE_ROW))],
            locks: Locks::new(),
            dmas: (0..Endpoint::COUNT).map(|_| Dma::default()).collect(),
            started: Vec::new(),
            routes: None,
            enabled: [false; TILES],
            was_reset: [false; TILES],
            chunk: vec![[0; 4]; dma::CHUNK_WORDS],
            work: 0,
        }
    }

    /// Performs an operation's writes and patch at once, with nothing moving in between.
    pub(crate) fn apply(&mut self, operation: &Operation) {
        self.registers.patch(operation);
        for (address, value, mask) in operation.writes() {
            self.write(address, value, mask);
        }
    }

    /// Sets the bits of `mask`. A task for a full queue is lost, as it is on the chip.
    pub(crate) fn write(&mut self, address: Address, value: u32, mask: u32) {
        let Some((register, merged)) = self.registers.write(address, value, mask) else {
            return;
        };
        let tile = address.tile();
        match register {
            Register::Memory(word) => {
                let word = &mut self.memory[memory_start(tile) + word as usize];
                *word = (u32::from_le_bytes(*word) & !mask | merged).to_le_bytes();
            }
            Register::Lock(id) => self.locks.set(tile, id, merged, mask),
            Register::TaskQueue(channel) => {
                self.enqueue(
                    Endpoint { tile, channel },
                    Task::decode(tile.kind(), merged),
                );
            }
            Register::ChannelControl(channel)
                if tile.kind() != TileKind::Shim && merged & RESET != 0 =>
            {
                self.dmas[Endpoint { tile, channel }.index()] = Dma::default();
            }
            Register::CoreControl => {
                self.enabled[tile_index(tile)] = self.registers.core_is_enabled(tile);
                self.was_reset[tile_index(tile)] |= value & mask & RESET != 0;
            }
            Register::Master(_) | Register::Slave(_) | Register::ShimMux | Register::ShimDemux => {
                self.routes = None
            }
            _ => {}
        }
    }

    /// Lets every channel, route and core take a step. False means that nothing can move.
    pub(crate) fn sweep(
        &mut self,
        host: &mut dyn Host,
        cores: &mut [impl Processor],
    ) -> Result<bool, Failure> {
        let mut moved = false;
        for index in 0..self.started.len() {
            moved |= self.advance(self.started[index]);
        }
        let routes = self
            .routes
            .take()
            .unwrap_or_else(|| self.registers.routes());
        for route in &routes {
            moved |= self.send(route, host)?;
        }
        self.routes = Some(routes);
        for core in cores {
            let tile = core.tile();
            if std::mem::take(&mut self.was_reset[tile_index(tile)]) {
                core.restart();
            }
            if self.enabled[tile_index(tile)] {
                let memory = &mut self.memory[memory_start(tile)..][..CORE_WORDS];
                moved |= core.run(&mut Bus {
                    locks: self.locks.of(tile),
                    memory,
                });
            }
        }
        Ok(moved)
    }
}
