//! DMA channels and the tasks queued on them.

use std::fmt;

use super::{Port, Register};
use crate::TileKind;
use crate::field::{Field, bit, bits};

/// How many tasks can wait on one channel.
pub const TASK_QUEUE_DEPTH: usize = 4;

/// Which way a channel moves data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Direction {
    /// From a stream into memory.
    S2mm,
    /// From memory onto a stream.
    Mm2s,
}

/// One of a tile's DMA channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Channel {
    /// Which way it moves data.
    pub direction: Direction,
    /// Its number among the tile's channels of that direction.
    pub index: u8,
}

impl Channel {
    /// The channel numbered `index` that writes memory.
    pub const fn s2mm(index: u8) -> Self {
        Self {
            direction: Direction::S2mm,
            index,
        }
    }

    /// The channel numbered `index` that reads memory.
    pub const fn mm2s(index: u8) -> Self {
        Self {
            direction: Direction::Mm2s,
            index,
        }
    }

    /// Where the channel meets its tile's switch: a slave for MM2S, a master for S2MM.
    pub const fn port(self, kind: TileKind) -> Port {
        match (kind, self.direction) {
            (TileKind::Shim, Direction::Mm2s) => Port::South(3 + 4 * self.index),
            (TileKind::Shim, Direction::S2mm) => Port::South(2 + self.index),
            _ => Port::Dma(self.index),
        }
    }

    /// What connects a shim's channel to its [`port`](Self::port), as (register, value, mask).
    pub const fn shim_selector(self) -> (Register, u32, u32) {
        let (register, low) = match self.direction {
            Direction::Mm2s => (Register::ShimMux, 10 + 4 * self.index),
            Direction::S2mm => (Register::ShimDemux, 4 + 2 * self.index),
        };
        (register, 1 << low, 3 << low)
    }
}

/// Written as `S2MM 0`.
impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.direction {
            Direction::S2mm => write!(f, "S2MM {}", self.index),
            Direction::Mm2s => write!(f, "MM2S {}", self.index),
        }
    }
}

/// An entry of a channel's queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Task {
    /// The first descriptor of the chain.
    pub descriptor: u8,
    /// How often the chain runs again after the first time.
    pub repeat: u8,
    /// Whether the channel issues a token when the task ends.
    pub token: bool,
}

impl Task {
    const REPEAT: Field = bits(23, 16);
    const TOKEN: Field = bit(31);

    /// Reads a word written to a [`Register::TaskQueue`].
    pub fn decode(kind: TileKind, word: u32) -> Self {
        let descriptor = match kind {
            TileKind::Memory => bits(5, 0),
            TileKind::Shim | TileKind::Core => bits(3, 0),
        };
        Self {
            descriptor: descriptor.byte(word),
            repeat: Self::REPEAT.byte(word),
            token: Self::TOKEN.is_set(word),
        }
    }

    /// The word that queues this task.
    pub fn encode(self) -> u32 {
        u32::from(self.descriptor) | Self::REPEAT.put(self.repeat) | Self::TOKEN.put(self.token)
    }
}

/// What a [`Register::ChannelStatus`] shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ChannelStatus {
    /// The descriptor in progress, if the channel runs.
    pub descriptor: Option<u8>,
    /// The tasks that wait behind the one in progress.
    pub queued: u8,
    /// Whether it waits for a lock.
    pub lock_stall: bool,
    /// Whether it waits for its stream.
    pub stream_stall: bool,
}

impl ChannelStatus {
    /// The bits that count the tasks that wait.
    pub const QUEUED_MASK: u32 = 7 << 20;

    /// The register's value.
    pub fn encode(self) -> u32 {
        const RUNNING: u8 = 2;
        let running = self.descriptor.map_or(0, |id| {
            bits(29, 24).put(id) | bit(19).put(true) | bits(1, 0).put(RUNNING)
        });
        running
            | bits(22, 20).put(self.queued)
            | bit(4).put(self.stream_stall)
            | bit(2).put(self.lock_stall)
    }
}
