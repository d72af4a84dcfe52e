//! Which of the array's events a trace slot shows. Slots of any other event stay low.

use designs::Tile;
use designs::dataflow::{Endpoint, Hop};
use designs::registers::Channel;
use designs::trace::{UnitConfig, UnitKind, event_name};

use super::Source;
use crate::seam::signal;

/// The events of a DMA channel.
pub(crate) mod channel {
    pub(crate) const START_TASK: u64 = 1;
    pub(crate) const FINISHED_DESCRIPTOR: u64 = 2;
    pub(crate) const FINISHED_TASK: u64 = 4;
    pub(crate) const LOCK_STALL: u64 = 8;
    /// It has its lock, and no words pass.
    pub(crate) const READY: u64 = 16;
}

/// The events of a switch port.
pub(crate) mod port {
    pub(crate) const RUNNING: u64 = 1;
}

/// The source of a slot's event, and its mask there.
pub(super) fn of(config: &UnitConfig, slot: usize) -> Option<(Source, u64)> {
    let (tile, number) = (
        Tile::new(config.unit.column, config.unit.row),
        config.events[slot],
    );
    let name = event_name(config.module, number, None)?;
    if name.starts_with("PORT_RUNNING") {
        let monitor = config.monitors[slot]?;
        let hop = Hop {
            tile,
            master: monitor.master,
            port: monitor.port,
        };
        return Some((Source::Port(hop), port::RUNNING));
    }
    if config.module == UnitKind::Core {
        let events = match name {
            "GROUP_STALL" => signal::STALLS,
            _ => 1u64.checked_shl(number.into())?,
        };
        return Some((Source::Core(tile), events));
    }
    let (direction, rest) = name.strip_prefix("DMA_")?.split_once('_')?;
    let (index, kind) = rest.split_once('_')?;
    let sends = direction == "MM2S";
    let index = match index.strip_prefix("SEL") {
        Some(selector) => config.channels[usize::from(sends)][selector.parse::<usize>().ok()?],
        None => index.parse().ok()?,
    };
    let events = match kind {
        "START_TASK" => channel::START_TASK,
        "FINISHED_BD" => channel::FINISHED_DESCRIPTOR,
        "FINISHED_TASK" => channel::FINISHED_TASK,
        "STALLED_LOCK" => channel::LOCK_STALL,
        "STREAM_STARVATION" | "STREAM_BACKPRESSURE" => channel::READY,
        _ => return None,
    };
    let channel = if sends { Channel::mm2s } else { Channel::s2mm }(index);
    Some((Source::Channel(Endpoint { tile, channel }), events))
}
