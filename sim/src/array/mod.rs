//! The tile array: registers, memories, locks, and the DMAs that move words between them.

mod deadlock;
mod dma;
mod locks;
mod registers;
mod routes;

use std::fmt;

use designs::registers::{Channel, Direction, Register, Task};
use designs::{Address, FIRST_CORE_ROW, Operation, ROWS, Target, Tile, TileKind};

pub(crate) use dma::{DESCRIPTOR_WORK, Host, Transfer};
pub(crate) use locks::{release, try_acquire};
pub(crate) use registers::{Link, Registers};
pub use routes::{DeadEnd, Route};

use self::dma::Dma;
use self::locks::Locks;
use crate::Failure;
use crate::processor::{Processor, Seat};
use crate::walk::Word;

/// The columns of the widest array. A narrower one is its western part.
pub(crate) const COLUMNS: u8 = Target::Npu2.columns();

const TILES: usize = COLUMNS as usize * ROWS as usize;
const CHANNELS_PER_TILE: usize = 2 * TileKind::Memory.channels() as usize;
const MEMORY_TILE_WORDS: usize = TileKind::Memory.memory_bytes() as usize / 4;
const CORE_ROWS: usize = (ROWS - FIRST_CORE_ROW) as usize;

/// The size of a core's data memory.
pub(crate) const CORE_WORDS: usize = TileKind::Core.memory_bytes() as usize / 4;

/// Bit 1 of the control register of a core, or of a channel outside the shims.
const RESET: u32 = 2;

/// A DMA channel of one tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Endpoint {
    /// The tile.
    pub tile: Tile,
    /// Which of its channels.
    pub channel: Channel,
}

impl Endpoint {
    fn index(self) -> usize {
        let outgoing = usize::from(self.channel.direction == Direction::Mm2s);
        tile_index(self.tile) * CHANNELS_PER_TILE + 2 * usize::from(self.channel.index) + outgoing
    }

    pub(crate) fn is_shim(self) -> bool {
        self.tile.kind() == TileKind::Shim
    }

    /// The channels that an operation waits on, or `Err` with one that no array has.
    pub(crate) fn awaited_by(operation: &Operation) -> impl Iterator<Item = Result<Self, Self>> {
        let (corner, channel, columns, rows) = match *operation {
            Operation::Wait {
                tile,
                channel,
                columns,
                rows,
            } => (tile, channel, columns, rows),
            _ => (Tile::new(0, 0), Channel::s2mm(0), 0, 0),
        };
        let places = (0..columns).flat_map(move |east| (0..rows).map(move |north| (east, north)));
        places.map(move |(east, north)| {
            let tile = Tile::new(
                corner.column.saturating_add(east),
                corner.row.saturating_add(north),
            );
            let endpoint = Self { tile, channel };
            let exists = in_array(tile) && channel.index < tile.kind().channels();
            if exists { Ok(endpoint) } else { Err(endpoint) }
        })
    }
}

/// Written as `shim (0,0) S2MM 1`.
impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.tile, self.channel)
    }
}

pub(crate) fn in_array(tile: Tile) -> bool {
    tile.column < COLUMNS && tile.row < ROWS
}

/// Every tile, column by column.
pub(crate) fn tiles() -> impl Iterator<Item = Tile> {
    (0..COLUMNS).flat_map(|column| (0..ROWS).map(move |row| Tile::new(column, row)))
}

fn tile_index(tile: Tile) -> usize {
    usize::from(tile.column) * usize::from(ROWS) + usize::from(tile.row)
}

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
    registers: Registers,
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
            registers: Registers::new(),
            memory: vec![[0; 4]; memory_start(Tile::new(COLUMNS, FIRST_CORE_ROW))],
            locks: Locks::new(),
            dmas: (0..TILES * CHANNELS_PER_TILE)
                .map(|_| Dma::default())
                .collect(),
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
                moved |= core.run(&mut Seat {
                    locks: self.locks.of(tile),
                    memory,
                });
            }
        }
        Ok(moved)
    }
}
