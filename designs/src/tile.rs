//! The array's geometry: tiles, their kinds and their addresses.

use std::fmt;

use crate::field::{Field, bits};

/// Rows of tiles in both generations: the shim, the memory tile and four cores.
pub const ROWS: u8 = 6;

/// The first row of cores.
pub const FIRST_CORE_ROW: u8 = 2;

/// A tile's place. Columns count from the partition's first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct Tile {
    /// From west to east.
    pub column: u8,
    /// From the shim northwards. A damaged file can name a row past [`ROWS`].
    pub row: u8,
}

impl Tile {
    /// The tile at `column` and `row`.
    pub const fn new(column: u8, row: u8) -> Self {
        Self { column, row }
    }

    /// What the row holds.
    pub const fn kind(self) -> TileKind {
        match self.row {
            0 => TileKind::Shim,
            1 => TileKind::Memory,
            _ => TileKind::Core,
        }
    }

    /// The address of the byte at `offset` in this tile.
    pub fn address(self, offset: u32) -> Address {
        Address(COLUMN.put(self.column) | ROW.put(self.row) | OFFSET.put(offset))
    }
}

/// Written as `core (0,2)`: the kind, the column and the row.
impl fmt::Display for Tile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({},{})", self.kind(), self.column, self.row)
    }
}

/// The three kinds of tile. Their DMAs, locks and switches are the same on AIE2 and AIE2P.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TileKind {
    /// Row 0, whose DMA reaches host memory.
    Shim,
    /// Row 1, a buffer between the shim and the cores.
    Memory,
    /// A processor with its own memory.
    Core,
}

impl TileKind {
    /// The size of the tile's data memory.
    pub const fn memory_bytes(self) -> u32 {
        match self {
            Self::Shim => 0,
            Self::Memory => 512 << 10,
            Self::Core => 64 << 10,
        }
    }

    /// How many buffer descriptors the tile has.
    pub const fn descriptors(self) -> u8 {
        match self {
            Self::Memory => 48,
            Self::Shim | Self::Core => 16,
        }
    }

    /// How many DMA channels the tile has in each direction.
    pub const fn channels(self) -> u8 {
        match self {
            Self::Memory => 6,
            Self::Shim | Self::Core => 2,
        }
    }

    /// How many locks the tile has.
    pub const fn locks(self) -> u8 {
        match self {
            Self::Memory => 64,
            Self::Shim | Self::Core => 16,
        }
    }
}

impl fmt::Display for TileKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Shim => "shim",
            Self::Memory => "memory tile",
            Self::Core => "core",
        })
    }
}

const COLUMN: Field = bits(31, 25);
const ROW: Field = bits(24, 20);
const OFFSET: Field = bits(19, 0);

/// A byte address in the array: a tile and an offset in it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub u32);

impl Address {
    /// The tile addressed.
    pub const fn tile(self) -> Tile {
        Tile::new(COLUMN.byte(self.0), ROW.byte(self.0))
    }

    /// The byte offset in that tile.
    pub const fn offset(self) -> u32 {
        OFFSET.get(self.0)
    }

    /// The address `words` words further on.
    pub const fn plus_words(self, words: usize) -> Self {
        Self(self.0.wrapping_add((words as u32).wrapping_mul(4)))
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x} of {}", self.offset(), self.tile())
    }
}
