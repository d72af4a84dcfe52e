//! The registers that move data: where they are in each kind of tile, and what their bits mean.
//!
//! Offsets and fields are those of `xaiemlgbl_params.h` in Xilinx/aie-rt. AIE2P has the same.

mod channel;
mod descriptor;
mod packet;
mod switch;
#[cfg(test)]
mod tests;

pub use channel::{Channel, ChannelStatus, Direction, TASK_QUEUE_DEPTH, Task};
pub use descriptor::{Descriptor, Dimension, Iteration, LockAction, Zeros};
pub use packet::{ControlWord, Packet};
pub use switch::{Master, PacketRule, Port, Slave};

use crate::{Address, Operation, Tile, TileKind};

/// The largest value that a lock holds.
pub const LOCK_MAX: u8 = 63;

/// Bit 1 of the control register of a core, or of a channel outside the shims.
pub const RESET: u32 = 2;

/// The bit of a core's status that says that its program is over.
pub const CORE_DONE: u32 = 1 << 20;

/// The size of a core's program memory.
pub const PROGRAM_BYTES: u32 = 16 << 10;

/// A word of a tile's address space that matters to the flow of data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Register {
    /// Data memory, by word index.
    Memory(u32),
    /// A core's program memory, by word index.
    Program(u32),
    /// A word of a [`Descriptor`].
    Descriptor {
        /// The descriptor's number.
        id: u8,
        /// Which of its eight words.
        word: u8,
    },
    /// A channel's control register: reset, and the controller that receives its tokens.
    ChannelControl(Channel),
    /// A channel's queue. Each write adds a [`Task`].
    TaskQueue(Channel),
    /// A channel's status, which can only be read; see [`ChannelStatus`].
    ChannelStatus(Channel),
    /// A lock's value.
    Lock(u8),
    /// A switch output; see [`Master`].
    Master(Port),
    /// A switch input; see [`Slave`].
    Slave(Port),
    /// One of a switch input's four [`PacketRule`]s.
    PacketSlot(Port, u8),
    /// A core's control register. Bit 0 enables the core and bit 1 resets it.
    CoreControl,
    /// A core's status, which can only be read: the bits of its control, and [`CORE_DONE`].
    CoreStatus,
    /// The directions of a core's cascade. Bit 0 takes input from the west and not the north,
    /// and bit 1 sends to the east and not the south.
    CascadeControl,
    /// Chooses what feeds a shim's southern slaves; see [`Channel::shim_selector`].
    ShimMux,
    /// Chooses what a shim's southern masters feed; see [`Channel::shim_selector`].
    ShimDemux,
}

/// Where each block of registers starts in one kind of tile.
struct Map {
    descriptors: u32,
    channels: u32,
    /// Of the S2MM channels and of the MM2S channels.
    statuses: [u32; 2],
    locks: u32,
    switch: u32,
}

const PROGRAM: u32 = 0x2_0000;
const CORE_CONTROL: u32 = 0x3_2000;
const CORE_STATUS: u32 = 0x3_2004;
const CASCADE_CONTROL: u32 = 0x3_6060;
const SHIM_MUX: u32 = 0x1_F000;
const SHIM_DEMUX: u32 = 0x1_F004;
/// From the start of the switch's registers.
const SLAVES: u32 = 0x100;
const SLOTS: u32 = 0x200;

const fn map(kind: TileKind) -> Map {
    let (descriptors, channels, locks, switch) = match kind {
        TileKind::Shim => (0x1_D000, 0x1_D200, 0x1_4000, 0x3_F000),
        TileKind::Memory => (0xA_0000, 0xA_0600, 0xC_0000, 0xB_0000),
        TileKind::Core => (0x1_D000, 0x1_DE00, 0x1_F000, 0x3_F000),
    };
    let statuses = match kind {
        TileKind::Shim => [0x1_D220, 0x1_D228],
        TileKind::Memory => [0xA_0660, 0xA_0680],
        TileKind::Core => [0x1_DF00, 0x1_DF10],
    };
    Map {
        descriptors,
        channels,
        statuses,
        locks,
        switch,
    }
}

impl Register {
    /// The register at `address`, or `None` for any other (events, trace, counters).
    pub fn at(address: Address) -> Option<Self> {
        let (kind, offset) = (address.tile().kind(), address.offset());
        if offset % 4 != 0 {
            return None;
        }
        match (kind, offset) {
            _ if offset < kind.memory_bytes() => return Some(Self::Memory(offset / 4)),
            (TileKind::Core, CORE_CONTROL) => return Some(Self::CoreControl),
            (TileKind::Core, CORE_STATUS) => return Some(Self::CoreStatus),
            (TileKind::Core, CASCADE_CONTROL) => return Some(Self::CascadeControl),
            (TileKind::Core, PROGRAM..) if offset < PROGRAM + PROGRAM_BYTES => {
                return Some(Self::Program((offset - PROGRAM) / 4));
            }
            (TileKind::Shim, SHIM_MUX) => return Some(Self::ShimMux),
            (TileKind::Shim, SHIM_DEMUX) => return Some(Self::ShimDemux),
            _ => {}
        }
        // The entry, and the word in it, of a table of `count` entries `pitch` bytes apart.
        let entry = |start: u32, count: usize, pitch: u32| {
            let distance = offset.checked_sub(start)?;
            let index = distance / pitch;
            ((index as usize) < count).then_some((index as u8, (distance % pitch / 4) as u8))
        };
        let (map, channels) = (map(kind), kind.channels());
        let (masters, slaves) = (Port::masters(kind), Port::slaves(kind));
        if let Some((id, word)) = entry(map.descriptors, kind.descriptors().into(), 32) {
            Some(Self::Descriptor { id, word })
        } else if let Some((index, word)) = entry(map.channels, 2 * usize::from(channels), 8) {
            let channel = match index.checked_sub(channels) {
                None => Channel::s2mm(index),
                Some(index) => Channel::mm2s(index),
            };
            Some([Self::ChannelControl, Self::TaskQueue][usize::from(word)](
                channel,
            ))
        } else if let Some((index, _)) = entry(map.statuses[0], channels.into(), 4) {
            Some(Self::ChannelStatus(Channel::s2mm(index)))
        } else if let Some((index, _)) = entry(map.statuses[1], channels.into(), 4) {
            Some(Self::ChannelStatus(Channel::mm2s(index)))
        } else if let Some((id, 0)) = entry(map.locks, kind.locks().into(), 16) {
            Some(Self::Lock(id))
        } else if let Some((index, _)) = entry(map.switch, masters.len(), 4) {
            Some(Self::Master(masters[usize::from(index)]))
        } else if let Some((index, _)) = entry(map.switch + SLAVES, slaves.len(), 4) {
            Some(Self::Slave(slaves[usize::from(index)]))
        } else {
            let (index, slot) = entry(map.switch + SLOTS, slaves.len(), 16)?;
            Some(Self::PacketSlot(slaves[usize::from(index)], slot))
        }
    }

    /// Whether writing it can change where a stream goes.
    pub fn sets_routes(self) -> bool {
        matches!(
            self,
            Self::Master(_)
                | Self::Slave(_)
                | Self::PacketSlot(..)
                | Self::ShimMux
                | Self::ShimDemux
        )
    }

    /// The operation that sets this register of `tile`.
    pub fn write(self, tile: Tile, value: u32) -> Operation {
        let address = self.address(tile);
        Operation::Write { address, value }
    }

    /// Where this register is in `tile`.
    ///
    /// # Panics
    ///
    /// If it names a switch port that the tile lacks.
    pub fn address(self, tile: Tile) -> Address {
        let kind = tile.kind();
        let map = map(kind);
        let control = |channel: Channel| {
            let before = match channel.direction {
                Direction::S2mm => 0,
                Direction::Mm2s => kind.channels(),
            };
            map.channels + 8 * (u32::from(before) + u32::from(channel.index))
        };
        tile.address(match self {
            Self::Memory(word) => 4 * word,
            Self::Program(word) => PROGRAM + 4 * word,
            Self::Descriptor { id, word } => {
                map.descriptors + 32 * u32::from(id) + 4 * u32::from(word)
            }
            Self::ChannelControl(channel) => control(channel),
            Self::TaskQueue(channel) => control(channel) + 4,
            Self::ChannelStatus(Channel { direction, index }) => {
                map.statuses[direction as usize] + 4 * u32::from(index)
            }
            Self::Lock(id) => map.locks + 16 * u32::from(id),
            Self::Master(port) => map.switch + 4 * port.index_in(Port::masters(kind)),
            Self::Slave(port) => map.switch + SLAVES + 4 * port.index_in(Port::slaves(kind)),
            Self::PacketSlot(port, slot) => {
                map.switch + SLOTS + 16 * port.index_in(Port::slaves(kind)) + 4 * u32::from(slot)
            }
            Self::CoreControl => CORE_CONTROL,
            Self::CoreStatus => CORE_STATUS,
            Self::CascadeControl => CASCADE_CONTROL,
            Self::ShimMux => SHIM_MUX,
            Self::ShimDemux => SHIM_DEMUX,
        })
    }
}
