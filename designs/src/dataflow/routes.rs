//! Routes: the DMA channels that each sending channel can reach.

use std::fmt;

use super::endpoint::Endpoint;
use super::grid::tiles;
use super::path::{Path, Terminal};
use super::register_file::RegisterFile;
use crate::Tile;
use crate::registers::{Channel, Packet, Port};

/// Where the words of one MM2S channel go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    /// The channel that sends.
    pub source: Endpoint,
    /// The channels that receive. On a circuit each gets every word, at the pace of the slowest.
    pub sinks: Vec<Endpoint>,
    /// Whether the switches choose among the sinks by each packet's id.
    pub packets: bool,
    /// A branch that reaches no channel.
    pub dead_end: Option<DeadEnd>,
}

/// Where a route ends short of a DMA channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeadEnd {
    /// At a switch port that leads nowhere. It never takes a word, so it stops the whole route.
    Unconnected(Tile, Port),
    /// At a core's own stream or a tile's control port.
    Feeds(Terminal),
}

impl fmt::Display for DeadEnd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unconnected(tile, port) => write!(f, "ends at port {port} of {tile}"),
            Self::Feeds(sink) => write!(f, "feeds {sink}"),
        }
    }
}

impl RegisterFile {
    /// The route of each MM2S channel that is connected to its switch.
    pub fn routes(&self) -> Vec<Route> {
        senders().filter_map(|source| self.route(source)).collect()
    }

    /// The first sender that has a way to `sink`.
    pub fn feeder(&self, sink: Terminal) -> Option<Terminal> {
        let others = tiles().flat_map(|tile| [Terminal::Core(tile), Terminal::Control(tile)]);
        senders()
            .map(Terminal::Channel)
            .chain(others)
            .find(|&source| {
                let mut arrivals = self
                    .paths(source)
                    .into_iter()
                    .flat_map(|path| path.arrivals);
                arrivals.any(|arrival| arrival.sink == sink)
            })
    }

    /// The circuit of `source`, or else the paths of the ids that it has a way for.
    pub(super) fn paths(&self, source: Terminal) -> Vec<Path> {
        match self.path(source, None) {
            Some(circuit) if circuit.needs_id.is_some() => {
                let all = (0..Packet::IDS).filter_map(|id| self.path(source, Some(id)));
                let whole: Vec<_> = all.filter(|path| path.unconnected.is_none()).collect();
                if whole.is_empty() {
                    vec![circuit]
                } else {
                    whole
                }
            }
            circuit => circuit.into_iter().collect(),
        }
    }

    fn route(&self, source: Endpoint) -> Option<Route> {
        let paths = self.paths(Terminal::Channel(source));
        let first = paths.first()?;
        let stop = first.unconnected.or(first.needs_id);
        let mut route = Route {
            source,
            sinks: Vec::new(),
            packets: !first.arbiters.is_empty(),
            dead_end: stop.map(|(tile, port)| DeadEnd::Unconnected(tile, port)),
        };
        for arrival in paths.iter().flat_map(|path| &path.arrivals) {
            match arrival.sink {
                Terminal::Channel(sink) => route.sinks.push(sink),
                other => route.dead_end = route.dead_end.or(Some(DeadEnd::Feeds(other))),
            }
        }
        route.sinks.sort();
        route.sinks.dedup();
        Some(route)
    }
}

fn senders() -> impl Iterator<Item = Endpoint> {
    tiles().flat_map(|tile| {
        (0..tile.kind().channels()).map(move |index| Endpoint::new(tile, Channel::mm2s(index)))
    })
}
