//! The switches: where each sender's words go now, and what stands in their way.

use designs::Tile;
use designs::dataflow::{Path, Terminal};
use designs::registers::Port;

use super::Array;
use super::terminals::{Ports, TERMINALS, number_of};
use crate::seam::StreamWord;

/// The most words of one move; they stay in the host's first cache.
pub(super) const CHUNK_WORDS: usize = 4096;

/// What one sender is doing.
#[derive(Clone, Default)]
pub(super) struct Flow {
    pub(super) source: Option<Terminal>,
    /// Places in [`Switches::paths`], by packet id.
    paths: Vec<(Option<u8>, Option<usize>)>,
    /// The id of the packet in progress, where the switches route by it.
    pub(super) packet: Option<u8>,
    /// That packet's header, between leaving the sender and reaching the receivers.
    pub(super) header: Option<StreamWord>,
    /// The words of the move that is under way, if one is.
    pub(super) moving: Option<usize>,
    /// Whether it stands in some line.
    pub(super) waits: bool,
    /// The flows that wait for its packet to end.
    pub(super) behind: Vec<usize>,
}

/// Why a flow cannot move.
#[derive(Clone, Copy)]
pub(super) enum Blocker {
    NothingToSend,
    NoRoute,
    Unconnected(Tile, Port),
    /// The sender whose packet holds an arbiter on the way.
    Packet(Terminal),
    Receiver(Terminal),
}

pub(super) struct Switches {
    /// Whether a switch was written since the paths were found.
    pub(super) changed: bool,
    pub(super) paths: Vec<Path>,
    /// By [`number_of`] the sender.
    pub(super) flows: Vec<Flow>,
    /// By [`number_of`] a receiver: the flows that wait for it.
    pub(super) lines: Vec<Vec<usize>>,
    /// The arbiters that packets hold.
    pub(super) held: Vec<((Tile, u8), Terminal)>,
    pub(super) ports: Ports,
}

impl Switches {
    pub(super) fn new() -> Self {
        Self {
            changed: false,
            paths: Vec::new(),
            flows: vec![Flow::default(); TERMINALS],
            lines: vec![Vec::new(); TERMINALS],
            held: Vec::new(),
            ports: Ports::new(),
        }
    }
}

impl Array {
    /// Forgets the paths, and lets every sender try again.
    pub(super) fn reroute(&mut self) {
        let switches = &mut self.switches;
        switches.changed = false;
        switches.paths.clear();
        switches.lines.iter_mut().for_each(Vec::clear);
        for flow in &mut switches.flows {
            (flow.paths, flow.behind, flow.waits) = Default::default();
        }
        for flow in 0..TERMINALS {
            if let Some(source) = self.switches.flows[flow].source {
                self.offer(source);
            }
        }
    }

    /// The place of the path that `source` sends on now.
    fn path_of(&mut self, source: Terminal) -> Option<usize> {
        let Switches { flows, paths, .. } = &mut self.switches;
        let flow = &mut flows[number_of(source)];
        if let Some(&(_, known)) = flow.paths.iter().find(|(id, _)| *id == flow.packet) {
            return known;
        }
        let found = self.registers.path(source, flow.packet).map(|path| {
            paths.push(path);
            paths.len() - 1
        });
        flow.paths.push((flow.packet, found));
        found
    }

    /// The path and the words that `source` could move now. With no path, the word is a header
    /// that the first switch has yet to read.
    pub(super) fn next_move(
        &mut self,
        source: Terminal,
    ) -> Result<(Option<usize>, usize), Blocker> {
        let Flow { header, packet, .. } = self.switches.flows[number_of(source)];
        let mut words = header
            .map_or_else(|| self.offered(source), |_| 1)
            .min(CHUNK_WORDS);
        if words == 0 {
            return Err(Blocker::NothingToSend);
        }
        let place = self.path_of(source).ok_or(Blocker::NoRoute)?;
        let path = &self.switches.paths[place];
        if path.needs_id.is_some() && packet.is_none() {
            return Ok((None, 1));
        }
        if let Some((tile, port)) = path.unconnected.or(path.needs_id) {
            return Err(Blocker::Unconnected(tile, port));
        }
        let is_in_the_way =
            |(arbiter, holder): &&(_, _)| *holder != source && path.arbiters.contains(arbiter);
        if let Some(&(_, holder)) = self.switches.held.iter().find(is_in_the_way) {
            return Err(Blocker::Packet(holder));
        }
        for arrival in &path.arrivals {
            words = words.min(self.room(arrival.sink));
            if words == 0 {
                return Err(Blocker::Receiver(arrival.sink));
            }
        }
        Ok((Some(place), words))
    }

    /// The id of the packet that `source` is sending.
    pub(super) fn packet_of(&self, source: Terminal) -> Option<u8> {
        self.switches.flows[number_of(source)].packet
    }

    /// The senders whose path leads to `sink` now, and whether each is moving.
    pub(super) fn senders_to(&self, sink: Terminal) -> impl Iterator<Item = (Terminal, bool)> {
        self.switches.flows.iter().filter_map(move |flow| {
            let &(_, path) = flow.paths.iter().find(|(id, _)| *id == flow.packet)?;
            let mut arrivals = self.switches.paths[path?].arrivals.iter();
            arrivals
                .any(|arrival| arrival.sink == sink)
                .then_some((flow.source?, flow.moving.is_some()))
        })
    }

    /// Whether words are passing `terminal`.
    pub(super) fn is_moving(&self, terminal: Terminal) -> bool {
        self.switches.flows[number_of(terminal)].moving.is_some()
            || self.senders_to(terminal).any(|(_, moving)| moving)
    }
}
