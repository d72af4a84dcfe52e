//! Circuit routes: following the switches from each sending channel to those that receive.

use std::fmt;

use super::endpoint::Endpoint;
use super::grid::{in_array, tiles};
use super::register_file::RegisterFile;
use crate::registers::{Channel, Master, Port, Register, Slave};
use crate::{Tile, TileKind};

/// Where the words of one MM2S channel go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    /// The channel that sends.
    pub source: Endpoint,
    /// The channels that receive. Each gets every word, at the pace of the slowest.
    pub sinks: Vec<Endpoint>,
    /// A branch that reaches no channel. It never takes a word, so it stops the whole route.
    pub dead_end: Option<DeadEnd>,
}

/// Where a route ends short of a DMA channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeadEnd {
    /// At a switch port that leads nowhere.
    Unconnected(Tile, Port),
    /// At a switch port that routes packets.
    Packets(Tile, Port),
    /// At a core's own stream port, which its program reads.
    CoreStream(Tile),
}

impl fmt::Display for DeadEnd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unconnected(tile, port) => write!(f, "ends at port {port} of {tile}"),
            Self::Packets(tile, port) => write!(f, "is packet-switched from port {port} of {tile}"),
            Self::CoreStream(tile) => write!(f, "feeds the stream port of {tile}"),
        }
    }
}

impl RegisterFile {
    /// The route of each MM2S channel that is connected to its switch.
    pub fn routes(&self) -> Vec<Route> {
        let channels = |tile: Tile| {
            (0..tile.kind().channels()).map(move |index| Endpoint {
                tile,
                channel: Channel::mm2s(index),
            })
        };
        let connected = |&source: &Endpoint| {
            self.is_selected(source) && self.slave(source.tile, port(source)) != Slave::Off
        };
        tiles()
            .flat_map(channels)
            .filter(connected)
            .map(|source| self.follow(source))
            .collect()
    }

    /// Each master has one source and each slave one wire, so the branches form a tree.
    fn follow(&self, source: Endpoint) -> Route {
        let mut route = Route {
            source,
            sinks: Vec::new(),
            dead_end: None,
        };
        let mut slaves = vec![(source.tile, port(source))];
        while let Some((tile, slave)) = slaves.pop() {
            let masters = self.masters_fed_by(tile, slave);
            if self.slave(tile, slave) == Slave::Packet {
                route.dead_end = Some(DeadEnd::Packets(tile, slave));
            } else if masters.is_empty() {
                route.dead_end = Some(DeadEnd::Unconnected(tile, slave));
            }
            for master in masters {
                if let Some(sink) = self.sink_at(tile, master) {
                    route.sinks.push(sink);
                } else if let Some(next) = master
                    .across(tile)
                    .filter(|&(tile, slave)| has_slave(tile, slave))
                {
                    slaves.push(next);
                } else if master == Port::Core {
                    route.dead_end = Some(DeadEnd::CoreStream(tile));
                } else {
                    route.dead_end = Some(DeadEnd::Unconnected(tile, master));
                }
            }
        }
        route.sinks.sort();
        route
    }

    fn slave(&self, tile: Tile, port: Port) -> Slave {
        Slave::decode(self.stored(tile, Register::Slave(port)))
    }

    fn masters_fed_by(&self, tile: Tile, slave: Port) -> Vec<Port> {
        if self.slave(tile, slave) != Slave::Circuit {
            return Vec::new();
        }
        let setting =
            |master| Master::decode(tile.kind(), self.stored(tile, Register::Master(master)));
        let masters = Port::masters(tile.kind()).iter().copied();
        masters
            .filter(|&master| setting(master) == Master::Circuit(slave))
            .collect()
    }

    fn sink_at(&self, tile: Tile, master: Port) -> Option<Endpoint> {
        let mut sinks = (0..tile.kind().channels()).map(|index| Endpoint {
            tile,
            channel: Channel::s2mm(index),
        });
        sinks.find(|&sink| port(sink) == master && self.is_selected(sink))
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
