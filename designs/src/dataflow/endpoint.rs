//! The DMA channels of the array, at which routes start and end.

use std::fmt;

use super::grid::{TILES, in_array, tile_index};
use crate::registers::{Channel, Direction};
use crate::{Operation, Tile, TileKind};

const CHANNELS_PER_TILE: usize = 2 * TileKind::Memory.channels() as usize;

/// A DMA channel of one tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Endpoint {
    /// The tile.
    pub tile: Tile,
    /// Which of its channels.
    pub channel: Channel,
}

impl Endpoint {
    /// One more than the highest [`Self::index`].
    pub const COUNT: usize = TILES * CHANNELS_PER_TILE;

    /// That channel of that tile.
    pub const fn new(tile: Tile, channel: Channel) -> Self {
        Self { tile, channel }
    }

    /// Its place in a table of all channels.
    #[inline]
    pub fn index(self) -> usize {
        let outgoing = usize::from(self.channel.direction == Direction::Mm2s);
        tile_index(self.tile) * CHANNELS_PER_TILE + 2 * usize::from(self.channel.index) + outgoing
    }

    /// Whether it reaches host memory.
    #[inline]
    pub fn is_shim(self) -> bool {
        self.tile.kind() == TileKind::Shim
    }

    /// The channels that an operation waits on, or `Err` with one that no array has.
    pub fn awaited_by(operation: &Operation) -> impl Iterator<Item = Result<Self, Self>> {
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
