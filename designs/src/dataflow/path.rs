//! Follows the switches from one port to wherever its words arrive, by circuit or by packet.

use std::fmt;

use super::endpoint::Endpoint;
use super::grid::in_array;
use super::register_file::RegisterFile;
use crate::registers::{Channel, Master, PacketRule, Port, Register, Slave};
use crate::{Tile, TileKind};

const RULES_PER_SLAVE: u8 = 4;

/// Where words enter the switches or leave them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Terminal {
    /// A DMA channel.
    Channel(Endpoint),
    /// A core's own stream, which its program reads or writes.
    Core(Tile),
    /// The port that takes a tile's control packets, and answers them.
    Control(Tile),
}

impl fmt::Display for Terminal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Channel(endpoint) => endpoint.fmt(f),
            Self::Core(tile) => write!(f, "the stream port of {tile}"),
            Self::Control(tile) => write!(f, "the control port of {tile}"),
        }
    }
}

/// A receiver on a [`Path`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Arrival {
    /// Who receives.
    pub sink: Terminal,
    /// Whether a switch on the way has taken the packet's header off.
    pub without_header: bool,
}

/// A switch port that words pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Hop {
    /// The switch.
    pub tile: Tile,
    /// Whether they leave it here.
    pub master: bool,
    /// The port.
    pub port: Port,
}

/// The way of a circuit, or of the packets with one id.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Path {
    /// Each gets every word, at the pace of the slowest.
    pub arrivals: Vec<Arrival>,
    /// The ports on the way.
    pub hops: Vec<Hop>,
    /// The arbiters, by tile and number, that a packet holds from its first word to its last.
    pub arbiters: Vec<(Tile, u8)>,
    /// A port that routes by packet id, when none was given.
    pub needs_id: Option<(Tile, Port)>,
    /// A port that leads nowhere. It never takes a word, so it stops the whole path.
    pub unconnected: Option<(Tile, Port)>,
}

impl RegisterFile {
    /// The way of what `source` sends, as packets with `id` wherever a switch asks for one.
    /// `None` if the source is not connected to its switch.
    pub fn path(&self, source: Terminal, id: Option<u8>) -> Option<Path> {
        match source {
            Terminal::Channel(endpoint) if !self.is_selected(endpoint) => None,
            Terminal::Channel(endpoint) => self.path_from(endpoint.tile, port(endpoint), id),
            Terminal::Core(tile) => self.path_from(tile, Port::Core, id),
            Terminal::Control(tile) => self.path_from(tile, Port::Control, id),
        }
    }

    /// As [`Self::path`], from any slave.
    pub fn path_from(&self, tile: Tile, slave: Port, id: Option<u8>) -> Option<Path> {
        if self.slave(tile, slave) == Slave::Off {
            return None;
        }
        let mut path = Path::default();
        let mut slaves = vec![(tile, slave, false)];
        while let Some((tile, slave, without_header)) = slaves.pop() {
            let id = id.filter(|_| !without_header);
            for (master, drops_header) in self.cross(tile, slave, id, &mut path) {
                let without_header = without_header || drops_header;
                let next = master
                    .across(tile)
                    .filter(|&(tile, slave)| has_slave(tile, slave));
                path.hops.push(Hop {
                    tile,
                    master: true,
                    port: master,
                });
                match (self.sink_at(tile, master), next) {
                    (Some(sink), _) => path.arrivals.push(Arrival {
                        sink,
                        without_header,
                    }),
                    (None, Some((tile, slave))) => slaves.push((tile, slave, without_header)),
                    (None, None) => path.unconnected = Some((tile, master)),
                }
            }
        }
        path.arrivals.sort();
        Some(path)
    }

    /// The masters that `slave` feeds, and whether each drops a header.
    fn cross(&self, tile: Tile, slave: Port, id: Option<u8>, path: &mut Path) -> Vec<(Port, bool)> {
        path.hops.push(Hop {
            tile,
            master: false,
            port: slave,
        });
        let mode = self.slave(tile, slave);
        let rule = match (mode, id) {
            (Slave::Packet, None) => {
                path.needs_id = Some((tile, slave));
                return Vec::new();
            }
            // A packet that comes back to an arbiter would wait there for its own end.
            (Slave::Packet, Some(id)) => (0..RULES_PER_SLAVE)
                .filter_map(|slot| {
                    PacketRule::decode(self.stored(tile, Register::PacketSlot(slave, slot)))
                })
                .find(|rule| rule.matches(id))
                .filter(|rule| !path.arbiters.contains(&(tile, rule.arbiter))),
            _ => None,
        };
        path.arbiters.extend(rule.map(|rule| (tile, rule.arbiter)));
        let fed = |&master: &Port| match Master::decode(
            tile.kind(),
            self.stored(tile, Register::Master(master)),
        ) {
            Master::Circuit(source) => {
                (mode == Slave::Circuit && source == slave).then_some((master, false))
            }
            Master::Packet {
                arbiter,
                selects,
                drop_header,
            } => rule
                .filter(|rule| rule.arbiter == arbiter && selects >> rule.select & 1 != 0)
                .map(|_| (master, drop_header)),
            Master::Off => None,
        };
        let masters: Vec<_> = Port::masters(tile.kind()).iter().filter_map(fed).collect();
        if masters.is_empty() {
            path.unconnected = Some((tile, slave));
        }
        masters
    }

    fn slave(&self, tile: Tile, port: Port) -> Slave {
        Slave::decode(self.stored(tile, Register::Slave(port)))
    }

    fn sink_at(&self, tile: Tile, master: Port) -> Option<Terminal> {
        match master {
            Port::Core => Some(Terminal::Core(tile)),
            Port::Control => Some(Terminal::Control(tile)),
            _ => (0..tile.kind().channels())
                .map(|index| Endpoint::new(tile, Channel::s2mm(index)))
                .find(|&sink| port(sink) == master && self.is_selected(sink))
                .map(Terminal::Channel),
        }
    }

    /// A shim's DMA shares its switch ports with other users, and has to be chosen.
    fn is_selected(&self, endpoint: Endpoint) -> bool {
        endpoint.tile.kind() != TileKind::Shim || {
            let (register, value, mask) = endpoint.channel.shim_selector();
            self.stored(endpoint.tile, register) & mask == value
        }
    }
}

fn port(endpoint: Endpoint) -> Port {
    endpoint.channel.port(endpoint.tile.kind())
}

fn has_slave(tile: Tile, port: Port) -> bool {
    in_array(tile) && Port::slaves(tile.kind()).contains(&port)
}
