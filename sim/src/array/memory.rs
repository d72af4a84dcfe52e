//! The data memories of all tiles, in one allocation that is touched only where it is used.

use designs::dataflow::grid::COLUMNS;
use designs::registers::Descriptor;
use designs::{FIRST_CORE_ROW, ROWS, Tile, TileKind};

use crate::copy::Word;
use crate::seam::CoreMemory;

const MEMORY_TILE_WORDS: usize = TileKind::Memory.memory_bytes() as usize / 4;
const CORE_ROWS: usize = (ROWS - FIRST_CORE_ROW) as usize;
const FIRST_CORE_WORD: usize = COLUMNS as usize * MEMORY_TILE_WORDS;
const WORDS: usize = FIRST_CORE_WORD + CORES * CORE_WORDS;

/// A core's widest access, and the host's cache line.
const ALIGNMENT: usize = 64;

pub(super) const CORES: usize = COLUMNS as usize * CORE_ROWS;

/// The size of a core's data memory.
pub(crate) const CORE_WORDS: usize = TileKind::Core.memory_bytes() as usize / 4;

/// The place of a core tile among all of them, column by column.
pub(super) fn core_index(tile: Tile) -> usize {
    usize::from(tile.column) * CORE_ROWS + usize::from(tile.row - FIRST_CORE_ROW)
}

/// The memory tiles come first, side by side as their DMAs see them, and then the cores.
pub(super) struct Memory {
    bytes: Vec<u8>,
    start: usize,
}

impl Memory {
    pub(super) fn new() -> Self {
        let bytes = vec![0; 4 * WORDS + ALIGNMENT];
        let start = bytes.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        Self { bytes, start }
    }

    #[inline]
    pub(super) fn words(&mut self) -> &mut [Word] {
        self.bytes[self.start..][..4 * WORDS].as_chunks_mut().0
    }

    /// By [`core_index`].
    pub(super) fn of_cores(&mut self) -> &mut [CoreMemory] {
        self.words()[FIRST_CORE_WORD..]
            .as_flattened_mut()
            .as_chunks_mut()
            .0
    }

    /// Where a tile's memory starts in [`Self::words`].
    pub(super) fn start_of(tile: Tile) -> usize {
        match tile.kind() {
            TileKind::Core => FIRST_CORE_WORD + core_index(tile) * CORE_WORDS,
            _ => usize::from(tile.column) * MEMORY_TILE_WORDS,
        }
    }

    /// Where `words` words start that a DMA of `tile` sees at `base`, if it can reach them all.
    pub(super) fn locate(tile: Tile, base: usize, words: usize) -> Option<usize> {
        let start = Self::start_of(tile) + base;
        if tile.kind() == TileKind::Core {
            return (base + words <= CORE_WORDS).then_some(start);
        }
        let start = start.checked_sub(Descriptor::MEMORY_TILE_BASE as usize)?;
        let east_edge = usize::from(COLUMNS.min(tile.column + 2)) * MEMORY_TILE_WORDS;
        (start + words <= east_edge).then_some(start)
    }
}
