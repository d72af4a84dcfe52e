//! Streams: the words that go from one sender through the switches to its receivers.
//!
//! The switches buffer nothing. Words move when the sender and every receiver are ready, at the
//! stream's full rate, and those that wait for a receiver or an arbiter take turns.

use designs::dataflow::{Arrival, Terminal};
use designs::registers::Packet;

use super::clock::Event;
use super::switches::{Blocker, Flow, Switches};
use super::terminals::number_of;
use super::{Array, Host};
use crate::Failure;
use crate::seam::StreamWord;

impl Array {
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
}
