//! Streams: the words that go from one sender through the switches to its receivers.
//!
//! The switches buffer nothing. Words move when the sender and every receiver are ready, at the
//! stream's full rate, and those that wait for a receiver or an arbiter take turns.

use designs::Tile;
use designs::dataflow::{Arrival, Path, Terminal};
use designs::registers::Packet;

use super::clock::Event;
use super::terminals::{Ports, TERMINALS, number_of};
use super::{Array, Host};
use crate::Failure;
use crate::seam::StreamWord;

/// The most words of one move; they stay in the host's first cache.
pub(super) const CHUNK_WORDS: usize = 4096;

/// What one sender is doing.
#[derive(Clone, Default)]
struct Flow {
    source: Option<Terminal>,
    /// Places in [`Switches::paths`], by packet id.
    paths: Vec<(Option<u8>, Option<usize>)>,
    /// The id of the packet in progress, where the switches route by it.
    packet: Option<u8>,
    /// That packet's header, between leaving the sender and reaching the receivers.
    header: Option<StreamWord>,
    /// The words of the move that is under way, if one is.
    moving: Option<usize>,
    /// Whether it stands in some line.
    waits: bool,
    /// The flows that wait for its packet to end.
    behind: Vec<usize>,
}

/// Why a flow cannot move.
#[derive(Clone, Copy)]
pub(super) enum Blocker {
    NothingToSend,
    NoRoute,
    Unconnected(Tile, designs::registers::Port),
    /// The sender whose packet holds an arbiter on the way.
    Packet(Terminal),
    Receiver(Terminal),
}

pub(super) struct Switches {
    /// Whether a switch was written since the paths were found.
    pub(super) changed: bool,
    paths: Vec<Path>,
    /// By [`number_of`] the sender.
    flows: Vec<Flow>,
    /// By [`number_of`] a receiver: the flows that wait for it.
    lines: Vec<Vec<usize>>,
    /// The arbiters that packets hold.
    held: Vec<((Tile, u8), Terminal)>,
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

    /// Starts a move from `source`, or puts it in line for what it lacks.
    pub(super) fn offer(&mut self, source: Terminal) {
        let number = number_of(source);
        let flow = &mut self.switches.flows[number];
        flow.source = Some(source);
        if flow.moving.is_some() || flow.waits || self.switches.changed {
            return;
        }
        let line = match self.next_move(source) {
            Ok((path, words)) => return self.start_move(source, path, words),
            Err(Blocker::Packet(holder)) => &mut self.switches.flows[number_of(holder)].behind,
            Err(Blocker::Receiver(sink)) => &mut self.switches.lines[number_of(sink)],
            Err(_) => return,
        };
        line.push(number);
        self.switches.flows[number].waits = true;
    }

    /// Tells those that wait for `sink` that it has room.
    pub(super) fn invite(&mut self, sink: Terminal) {
        for _ in 0..self.switches.lines[number_of(sink)].len() {
            let flow = self.switches.lines[number_of(sink)].remove(0);
            self.call(flow);
        }
    }

    fn call(&mut self, flow: usize) {
        let flow = &mut self.switches.flows[flow];
        flow.waits = false;
        if let Some(source) = flow.source {
            self.offer(source);
        }
    }

    /// Gives an empty descriptor its cycle, so that a ring of them lets time pass.
    pub(super) fn pass_one_cycle(&mut self, channel: Terminal) {
        let flow = &mut self.switches.flows[number_of(channel)];
        flow.source = Some(channel);
        if flow.moving.is_none() {
            self.start_move(channel, None, 0);
        }
    }

    fn start_move(&mut self, source: Terminal, path: Option<usize>, words: usize) {
        let cycles = (4 * words as u64).div_ceil(self.target.stream_bytes_per_cycle());
        let (number, end) = (number_of(source), self.now() + cycles.max(1));
        self.switches.flows[number].moving = Some(words);
        self.clock.schedule(end, Event::Move(number));
        let Some(path) = path else { return };
        let Switches { paths, held, .. } = &mut self.switches;
        for &arbiter in &paths[path].arbiters {
            if !held.contains(&(arbiter, source)) {
                held.push((arbiter, source));
            }
        }
        if self.tracer.is_some() {
            self.show_move(source, &self.switches.paths[path].clone(), end);
        }
    }

    /// Makes the move whose time is up, as far as writes since its start still let it.
    pub(super) fn finish_move(
        &mut self,
        number: usize,
        host: &mut dyn Host,
    ) -> Result<(), Failure> {
        let Flow {
            source: Some(source),
            moving: Some(planned),
            ..
        } = self.switches.flows[number]
        else {
            return Ok(());
        };
        self.meter.moved_at = self.now();
        let mut arrivals = (0, 0..0);
        if planned > 0
            && let Ok((path, words)) = self.next_move(source)
        {
            self.carry(source, path, words.min(planned), host)?;
            arrivals = path.map_or(arrivals, |path| {
                (path, 0..self.switches.paths[path].arrivals.len())
            });
        }
        self.switches.flows[number].moving = None;
        for arrival in arrivals.1 {
            self.after_receiving(self.switches.paths[arrivals.0].arrivals[arrival].sink)?;
        }
        self.after_sending(source);
        self.catch_up();
        Ok(())
    }

    fn carry(
        &mut self,
        source: Terminal,
        path: Option<usize>,
        words: usize,
        host: &mut dyn Host,
    ) -> Result<(), Failure> {
        let number = number_of(source);
        let header = self.switches.flows[number].header.take();
        let last = match header {
            Some(word) => {
                self.chunk[0] = word.value.to_le_bytes();
                word.last
            }
            None => self.pull(source, words, host)?,
        };
        let Some(path) = path else {
            let (flow, value) = (
                &mut self.switches.flows[number],
                u32::from_le_bytes(self.chunk[0]),
            );
            flow.packet = Some(Packet::decode(value).id);
            flow.header = Some(StreamWord { value, last });
            return Ok(());
        };
        self.meter.work += words as u64;
        for arrival in 0..self.switches.paths[path].arrivals.len() {
            let Arrival {
                sink,
                without_header,
            } = self.switches.paths[path].arrivals[arrival];
            // A control port passes over headers by itself.
            if header.is_none() || !without_header || matches!(sink, Terminal::Control(_)) {
                self.push(sink, words, last, host)?;
            }
        }
        if last {
            self.abandon_packet(source);
        }
        Ok(())
    }

    /// Ends the packet of `source`, if it has one, and passes its arbiters on.
    pub(super) fn abandon_packet(&mut self, source: Terminal) {
        let flow = &mut self.switches.flows[number_of(source)];
        if flow.packet.take().is_some() {
            flow.header = None;
            let behind = std::mem::take(&mut flow.behind);
            self.switches.held.retain(|&(_, holder)| holder != source);
            behind.into_iter().for_each(|flow| self.call(flow));
        }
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
