//! The widest array, in which the tiles of every design have their places.

use crate::{ROWS, Target, Tile};

/// Its columns. A narrower array is its western part.
pub const COLUMNS: u8 = Target::Npu2.columns();

/// Its tiles.
pub const TILES: usize = COLUMNS as usize * ROWS as usize;

/// Whether any NPU has this tile.
#[inline]
pub fn in_array(tile: Tile) -> bool {
    tile.column < COLUMNS && tile.row < ROWS
}

/// Every tile, column by column.
pub fn tiles() -> impl Iterator<Item = Tile> {
    (0..COLUMNS).flat_map(|column| (0..ROWS).map(move |row| Tile::new(column, row)))
}

/// The place of `tile` among [`tiles`].
#[inline]
pub fn tile_index(tile: Tile) -> usize {
    usize::from(tile.column) * usize::from(ROWS) + usize::from(tile.row)
}
