//! Tells the trace units what happens, if any are listening.

use designs::dataflow::{Endpoint, Path, RegisterFile, Terminal};

use super::Array;
use super::dma::State;
use crate::seam::{Wait, signal};
use crate::tracing::{Source, Tracer, channel, port};

impl Array {
    pub(crate) fn registers(&self) -> &RegisterFile {
        &self.registers
    }

    /// Changes who listens, and gives back who did.
    pub(super) fn listen(&mut self, tracer: Option<Tracer>) -> Option<Tracer> {
        let before = std::mem::replace(&mut self.tracer, tracer);
        self.watch_cores();
        (0..self.cores.len()).for_each(|index| self.show_stall(index));
        (0..self.started.len()).for_each(|index| self.show_channel(self.started[index]));
        before
    }

    fn watch_cores(&mut self) {
        for core in &mut self.cores {
            let tracer = self.tracer.as_ref();
            core.link.watched = tracer.map_or(0, |tracer| tracer.watched(Source::Core(core.tile)));
        }
    }

    /// Lets the trace units write out what is past, and leaves alone those whose buffer is full.
    pub(crate) fn flush_trace(&mut self) {
        if let Some(tracer) = &mut self.tracer {
            tracer.write_before(self.clock.now);
            self.watch_cores();
        }
    }

    #[inline]
    pub(super) fn pulse(&mut self, source: Source, events: u64) {
        if let Some(tracer) = &mut self.tracer {
            tracer.hold(source, events, self.clock.now..self.clock.now + 1);
        }
    }

    /// After a change in what a channel waits for.
    #[inline]
    pub(super) fn show_channel(&mut self, endpoint: Endpoint) {
        if let Some(tracer) = &mut self.tracer {
            let level = match &self.dmas[endpoint.index()].state {
                State::Busy(transfer) if transfer.acquire.is_some() => channel::LOCK_STALL,
                State::Busy(_) => channel::READY,
                _ => 0,
            };
            tracer.set(Source::Channel(endpoint), level, self.clock.now);
        }
    }

    pub(super) fn show_move(&mut self, source: Terminal, path: &Path, end: u64) {
        let Some(tracer) = &mut self.tracer else {
            return;
        };
        let cycles = self.clock.now..end;
        for &hop in &path.hops {
            tracer.hold(Source::Port(hop), port::RUNNING, cycles.clone());
        }
        for terminal in path
            .arrivals
            .iter()
            .map(|arrival| arrival.sink)
            .chain([source])
        {
            if let Terminal::Channel(endpoint) = terminal {
                tracer.suspend(Source::Channel(endpoint), channel::READY, cycles.clone());
            }
        }
    }

    /// After a step, for the events that the core raised in it.
    pub(super) fn show_step(&mut self, index: usize) {
        let core = &mut self.cores[index];
        for (cycle, cycles, events) in core.link.raised.drain(..) {
            if let Some(tracer) = &mut self.tracer {
                tracer.hold(Source::Core(core.tile), events, cycle..cycle + cycles);
            }
        }
    }

    /// After a core has made a request, or had its answer.
    pub(super) fn show_stall(&mut self, index: usize) {
        let Some(tracer) = &mut self.tracer else {
            return;
        };
        let core = &self.cores[index];
        let level = match core.link.wait {
            Some(Wait::Lock(_)) => signal::LOCK_STALL,
            Some(Wait::StreamGet { .. } | Wait::StreamPut { .. }) => signal::STREAM_STALL,
            Some(Wait::CascadeGet | Wait::CascadePut(_)) => signal::CASCADE_STALL,
            None => 0,
        };
        tracer.set(
            Source::Core(core.tile),
            level,
            core.link.cycle.max(self.clock.now),
        );
    }
}
