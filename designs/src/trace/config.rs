//! What an instruction stream writes to the trace units: the event in each slot, and the stream
//! port that each port monitor watches.

use std::collections::BTreeMap;
use std::fmt;

use super::{Mode, SLOTS, Unit, UnitKind, event_number};
use crate::registers::Port;
use crate::{Stream, Tile, TileKind};

/// From a unit's `Trace_Control0`: `Trace_Control1`, and the two words of slot events.
pub(crate) const CONTROL_1: u32 = 0x04;
pub(crate) const EVENTS: [u32; 2] = [0x10, 0x14];

/// A port monitor raises IDLE, RUNNING, STALLED and TLAST, in that order.
const EVENTS_PER_MONITOR: u8 = 4;
const MONITORS: usize = 8;

/// A memory tile's `DMA_Event_Channel_Selection`.
const CHANNEL_SELECTION: u32 = 0xA_06A0;

impl UnitKind {
    /// The offset of `Trace_Control0`.
    pub(crate) const fn control(self) -> u32 {
        [0x3_40D0, 0x1_40D0, 0x3_40D0, 0x9_40D0][self as usize]
    }

    /// The offset of the two words that select the monitored ports. A core's memory has none.
    pub(crate) const fn port_selection(self) -> Option<u32> {
        [Some(0x3_FF00), None, Some(0x3_FF00), Some(0xB_0F00)][self as usize]
    }

    const fn of_tile(kind: TileKind) -> &'static [Self] {
        match kind {
            TileKind::Shim => &[Self::Shim],
            TileKind::Memory => &[Self::MemTile],
            TileKind::Core => &[Self::Core, Self::Mem],
        }
    }
}

/// The stream-switch port that a `PORT_*` event is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Monitor {
    /// Whether data leaves the switch here. The master `Dma(i)` feeds channel S2MM i.
    pub master: bool,
    /// The port.
    pub port: Port,
}

impl fmt::Display for Monitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.master, self.port) {
            (true, Port::Dma(channel)) => write!(f, "into S2MM {channel}"),
            (false, Port::Dma(channel)) => write!(f, "out of MM2S {channel}"),
            (true, port) => write!(f, "to {port}"),
            (false, port) => write!(f, "from {port}"),
        }
    }
}

/// The settings of one trace unit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnitConfig {
    /// The unit as its packets name it, but with the design's column.
    pub unit: Unit,
    /// The module that it watches. Software normally gives the packets the same type.
    pub module: UnitKind,
    /// The id in its packets' headers.
    pub packet_id: u8,
    /// What it records.
    pub mode: Mode,
    /// Each slot's event number.
    pub events: [u8; SLOTS],
    /// For each slot with a `PORT_*` event, the port, if the stream selects one.
    pub monitors: [Option<Monitor>; SLOTS],
    /// The S2MM and the MM2S channels that a memory tile's events call `SEL0` and `SEL1`.
    pub channels: [[u8; 2]; 2],
}

/// The trace units that an instruction stream sets up.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TraceConfig {
    /// In the order in which the stream first sets their events.
    pub units: Vec<UnitConfig>,
}

impl TraceConfig {
    /// Reads the trace registers as `stream` leaves them.
    pub fn from_stream(stream: &Stream) -> Self {
        let mut registers = BTreeMap::new();
        let mut configured = Vec::new();
        for (address, value, mask) in stream.operations().iter().flat_map(|step| step.writes()) {
            let (tile, offset) = (address.tile(), address.offset());
            for &module in UnitKind::of_tile(tile.kind()) {
                let within = offset.wrapping_sub(module.control());
                let selects_ports = module.port_selection() == Some(offset & !4);
                if within > EVENTS[1] && !selects_ports && offset != CHANNEL_SELECTION {
                    continue;
                }
                let is_new = !registers.contains_key(&(tile, offset));
                let register = registers.entry((tile, offset)).or_insert(0);
                *register = *register & !mask | value & mask;
                if is_new && EVENTS.contains(&within) && !configured.contains(&(tile, module)) {
                    configured.push((tile, module));
                }
            }
        }
        let units = configured.into_iter().map(|(tile, module)| {
            UnitConfig::read(tile, module, |offset| {
                registers.get(&(tile, offset)).copied()
            })
        });
        Self {
            units: units.collect(),
        }
    }
}

impl UnitConfig {
    fn read(tile: Tile, module: UnitKind, register: impl Fn(u32) -> Option<u32>) -> Self {
        let byte = |words: u32, index: usize| {
            register(words + 4 * (index / 4) as u32).map(|word| word.to_le_bytes()[index % 4])
        };
        let control = module.control();
        // Only a memory tile has more than 128 events.
        let width = if module == UnitKind::MemTile {
            0xFF
        } else {
            0x7F
        };
        let events =
            std::array::from_fn(|slot| byte(control + EVENTS[0], slot).unwrap_or(0) & width);
        let monitor = |event: u8| {
            let index = event.checked_sub(event_number(module, "PORT_IDLE_0")?)?;
            let index = Some(usize::from(index / EVENTS_PER_MONITOR)).filter(|&i| i < MONITORS)?;
            let selection = byte(module.port_selection()?, index)?;
            let master = selection & 0x20 != 0;
            let ports = if master { Port::masters } else { Port::slaves };
            let port = *ports(tile.kind()).get(usize::from(selection & 0x1F))?;
            Some(Monitor { master, port })
        };
        let packet = register(control + CONTROL_1);
        let mode = byte(control, 0).filter(|_| module == UnitKind::Core);
        Self {
            unit: Unit {
                kind: packet.map_or(module, |word| UnitKind::ALL[(word >> 12 & 3) as usize]),
                column: tile.column,
                row: tile.row,
            },
            module,
            packet_id: packet.unwrap_or(0) as u8 & 0x1F,
            mode: mode.and_then(Mode::from_bits).unwrap_or_default(),
            events,
            monitors: events.map(monitor),
            channels: [[0, 1], [2, 3]]
                .map(|pair| pair.map(|index| byte(CHANNEL_SELECTION, index).unwrap_or(0) & 7)),
        }
    }
}
