//! The stream switch of a tile: its ports, and the registers that connect them.

use std::fmt;

use crate::field::{Field, bit, bits};
use crate::{Tile, TileKind};

/// A switch port. Data enters a switch by a slave and leaves by a master.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Port {
    /// The core's own stream.
    Core,
    /// A DMA channel of a memory tile or a core.
    Dma(u8),
    /// Control packets and tokens.
    Control,
    /// The switch's FIFO, whose master feeds its slave.
    Fifo,
    /// The tile below, or a shim's DMA.
    South(u8),
    /// The tile in the previous column.
    West(u8),
    /// The tile above.
    North(u8),
    /// The tile in the next column.
    East(u8),
    /// A trace unit. In a core, 0 is the processor's and 1 the memory's.
    Trace(u8),
}

/// Lists ports: `Name` is one, and `Name[0 1]` are `Name(0)` and `Name(1)`.
macro_rules! ports {
    ($($name:ident $([$($index:literal)+])?),+) => {
        ports!(@[] $($name $([$($index)+])?,)+)
    };
    (@[$($done:expr,)*]) => { &[$($done),*] };
    (@[$($done:expr,)*] $name:ident, $($rest:tt)*) => {
        ports!(@[$($done,)* Port::$name,] $($rest)*)
    };
    (@[$($done:expr,)*] $name:ident [$($index:literal)+], $($rest:tt)*) => {
        ports!(@[$($done,)* $(Port::$name($index),)+] $($rest)*)
    };
}

impl Port {
    /// A switch's masters, in the order of their registers.
    pub const fn masters(kind: TileKind) -> &'static [Self] {
        match kind {
            TileKind::Shim => ports![
                Control, Fifo, South[0 1 2 3 4 5], West[0 1 2 3], North[0 1 2 3 4 5], East[0 1 2 3]
            ],
            TileKind::Memory => {
                ports![Dma[0 1 2 3 4 5], Control, South[0 1 2 3], North[0 1 2 3 4 5]]
            }
            TileKind::Core => ports![
                Core, Dma[0 1], Control, Fifo, South[0 1 2 3], West[0 1 2 3], North[0 1 2 3 4 5],
                East[0 1 2 3]
            ],
        }
    }

    /// A switch's slaves, in the order of their registers.
    pub const fn slaves(kind: TileKind) -> &'static [Self] {
        match kind {
            TileKind::Shim => ports![
                Control, Fifo, South[0 1 2 3 4 5 6 7], West[0 1 2 3], North[0 1 2 3], East[0 1 2 3],
                Trace[0]
            ],
            TileKind::Memory => {
                ports![Dma[0 1 2 3 4 5], Control, South[0 1 2 3 4 5], North[0 1 2 3], Trace[0]]
            }
            TileKind::Core => ports![
                Core, Dma[0 1], Control, Fifo, South[0 1 2 3 4 5], West[0 1 2 3], North[0 1 2 3],
                East[0 1 2 3], Trace[0 1]
            ],
        }
    }

    /// The other end of this port's wire: the slave that a master feeds, or the master that
    /// feeds a slave. `None` for a port that stays in its tile, and at the west and south
    /// edges; the caller knows where the array ends in the other two directions.
    pub fn across(self, tile: Tile) -> Option<(Tile, Self)> {
        let Tile { column, row } = tile;
        Some(match self {
            Self::South(index) => (Tile::new(column, row.checked_sub(1)?), Self::North(index)),
            Self::North(index) => (Tile::new(column, row.checked_add(1)?), Self::South(index)),
            Self::West(index) => (Tile::new(column.checked_sub(1)?, row), Self::East(index)),
            Self::East(index) => (Tile::new(column.checked_add(1)?, row), Self::West(index)),
            Self::Fifo => (tile, Self::Fifo),
            Self::Core | Self::Dma(_) | Self::Control | Self::Trace(_) => return None,
        })
    }

    pub(super) fn index_in(self, ports: &[Self]) -> u32 {
        let index = ports.iter().position(|&port| port == self);
        index.unwrap_or_else(|| panic!("this switch has no port {self}")) as u32
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Core => write!(f, "core"),
            Self::Dma(index) => write!(f, "DMA {index}"),
            Self::Control => write!(f, "control"),
            Self::Fifo => write!(f, "FIFO"),
            Self::South(index) => write!(f, "south {index}"),
            Self::West(index) => write!(f, "west {index}"),
            Self::North(index) => write!(f, "north {index}"),
            Self::East(index) => write!(f, "east {index}"),
            Self::Trace(index) => write!(f, "trace {index}"),
        }
    }
}

const ENABLE: Field = bit(31);
const PACKET_MODE: Field = bit(30);
const ARBITER: Field = bits(2, 0);

/// What a master port carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Master {
    /// Nothing: it is disabled, or names a slave that does not exist.
    Off,
    /// Everything that enters by this slave. Several masters on one slave make a broadcast.
    Circuit(Port),
    /// The packets that the slaves' rules send to it.
    Packet {
        /// Matches [`PacketRule::arbiter`].
        arbiter: u8,
        /// Bit `i` accepts the rules whose [`PacketRule::select`] is `i`.
        selects: u8,
        /// Whether each packet loses its header word here.
        drop_header: bool,
    },
}

impl Master {
    const SOURCE: Field = bits(6, 0);
    const SELECTS: Field = bits(6, 3);
    const DROP_HEADER: Field = bit(7);

    /// Reads a [`super::Register::Master`].
    pub fn decode(kind: TileKind, word: u32) -> Self {
        if !ENABLE.is_set(word) {
            Self::Off
        } else if PACKET_MODE.is_set(word) {
            Self::Packet {
                arbiter: ARBITER.byte(word),
                selects: Self::SELECTS.byte(word),
                drop_header: Self::DROP_HEADER.is_set(word),
            }
        } else {
            let source = Port::slaves(kind).get(Self::SOURCE.get(word) as usize);
            source.map_or(Self::Off, |&port| Self::Circuit(port))
        }
    }

    /// The register's value.
    ///
    /// # Panics
    ///
    /// If a circuit's source is not a slave of this kind of tile.
    pub fn encode(self, kind: TileKind) -> u32 {
        match self {
            Self::Off => 0,
            Self::Circuit(source) => ENABLE.put(true) | source.index_in(Port::slaves(kind)),
            Self::Packet {
                arbiter,
                selects,
                drop_header,
            } => {
                ENABLE.put(true)
                    | PACKET_MODE.put(true)
                    | ARBITER.put(arbiter)
                    | Self::SELECTS.put(selects)
                    | Self::DROP_HEADER.put(drop_header)
            }
        }
    }
}

/// What a slave port accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slave {
    /// Nothing.
    Off,
    /// A plain stream.
    Circuit,
    /// Packets, routed by its [`PacketRule`]s.
    Packet,
}

impl Slave {
    /// Reads a [`super::Register::Slave`].
    pub fn decode(word: u32) -> Self {
        match (ENABLE.is_set(word), PACKET_MODE.is_set(word)) {
            (false, _) => Self::Off,
            (true, false) => Self::Circuit,
            (true, true) => Self::Packet,
        }
    }

    /// The register's value.
    pub fn encode(self) -> u32 {
        ENABLE.put(self != Self::Off) | PACKET_MODE.put(self == Self::Packet)
    }
}

/// Sends the packets whose id matches under a mask to the masters of one arbiter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PacketRule {
    /// The packet id to match.
    pub id: u8,
    /// The bits of the id that count.
    pub mask: u8,
    /// One of the switch's six arbiters.
    pub arbiter: u8,
    /// Which of that arbiter's four groups of masters.
    pub select: u8,
}

impl PacketRule {
    const ID: Field = bits(28, 24);
    const MASK: Field = bits(20, 16);
    const ENABLE: Field = bit(8);
    const SELECT: Field = bits(5, 4);

    /// Reads a [`super::Register::PacketSlot`]; `None` if it is off.
    pub fn decode(word: u32) -> Option<Self> {
        Self::ENABLE.is_set(word).then(|| Self {
            id: Self::ID.byte(word),
            mask: Self::MASK.byte(word),
            arbiter: ARBITER.byte(word),
            select: Self::SELECT.byte(word),
        })
    }

    /// Whether it applies to packets with this id.
    pub fn matches(self, id: u8) -> bool {
        (id ^ self.id) & self.mask == 0
    }

    /// The value of a [`super::Register::PacketSlot`].
    pub fn encode(self) -> u32 {
        Self::ENABLE.put(true)
            | Self::ID.put(self.id)
            | Self::MASK.put(self.mask)
            | ARBITER.put(self.arbiter)
            | Self::SELECT.put(self.select)
    }
}
