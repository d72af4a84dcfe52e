//! DMA channels: each works through its queue of tasks, one descriptor at a time.

use std::collections::VecDeque;

use designs::Tile;
use designs::dataflow::{Endpoint, Link, Terminal};
use designs::registers::{ChannelStatus, Direction, TASK_QUEUE_DEPTH, Task};

use super::locks::Waiter;
use super::transfer::Transfer;
use super::{Array, Meter};
use crate::tracing::{Source, channel};

/// What a channel is doing.
#[derive(Default)]
pub(super) enum State {
    /// Between tasks.
    #[default]
    Idle,
    Busy(Transfer),
    /// Stopped for good by the descriptor with this number, for this reason.
    Halted(u8, &'static str),
}

#[derive(Default)]
pub(super) struct Dma {
    /// The task in progress, with the repeats that it has left, and then those that wait.
    tasks: VecDeque<Task>,
    /// How many of the last tasks may not start before the next launch.
    held: usize,
    pub(super) state: State,
    /// Issued and not yet waited for.
    tokens: u64,
}

impl Dma {
    /// The words that it can move now.
    #[inline]
    pub(super) fn ready_words(&self) -> usize {
        match &self.state {
            State::Busy(transfer) => transfer.ready_words(),
            _ => 0,
        }
    }

    pub(super) fn is_over(&self) -> bool {
        matches!(&self.state, State::Busy(transfer) if transfer.is_over())
    }
}

impl Array {
    pub(crate) fn has_room(&self, endpoint: Endpoint) -> bool {
        self.dmas[endpoint.index()].tasks.len() <= TASK_QUEUE_DEPTH
    }

    pub(crate) fn take_token(&mut self, endpoint: Endpoint) -> bool {
        let tokens = &mut self.dmas[endpoint.index()].tokens;
        tokens.checked_sub(1).map(|rest| *tokens = rest).is_some()
    }

    /// Whether a shim has yet to finish a task that writes to the host.
    pub(crate) fn owes_output(&self) -> bool {
        let writes = |endpoint: &&Endpoint| {
            endpoint.is_shim() && endpoint.channel.direction == Direction::S2mm
        };
        self.started
            .iter()
            .filter(writes)
            .any(|endpoint| !self.dmas[endpoint.index()].tasks.is_empty())
    }

    /// Whether an unfinished task runs descriptor `id` of `tile`.
    pub(crate) fn is_in_use(&self, tile: Tile, id: u8) -> bool {
        let mut channels = self.started.iter().filter(|endpoint| endpoint.tile == tile);
        channels.any(|&endpoint| self.pending_links(endpoint).any(|link| link.id == id))
    }

    /// The descriptors of a channel's unfinished tasks.
    pub(super) fn pending_links(&self, endpoint: Endpoint) -> impl Iterator<Item = Link> {
        let tasks = self.dmas[endpoint.index()].tasks.iter();
        tasks.flat_map(move |task| self.registers.chain(endpoint.tile, task.descriptor))
    }

    /// A task for a full queue is lost, as it is on the chip.
    pub(super) fn enqueue(&mut self, endpoint: Endpoint, task: Task) {
        if self.has_room(endpoint) {
            self.dmas[endpoint.index()].tasks.push_back(task);
            self.kicked.push(endpoint);
        }
        if !self.started.contains(&endpoint) {
            self.started.push(endpoint);
        }
    }

    pub(super) fn reset_channel(&mut self, endpoint: Endpoint) {
        self.dmas[endpoint.index()] = Dma::default();
        self.locks.forget(Waiter::Channel(endpoint));
        self.abandon_packet(Terminal::Channel(endpoint));
        self.show_channel(endpoint);
    }

    /// Keeps the shims from the tasks that the stream queued last and never waited on.
    pub(super) fn hold_new_tasks(&mut self) {
        for endpoint in self.kicked.iter().filter(|endpoint| endpoint.is_shim()) {
            self.dmas[endpoint.index()].held += 1;
        }
    }

    pub(super) fn release_held_tasks(&mut self) {
        for &endpoint in &self.started {
            if std::mem::take(&mut self.dmas[endpoint.index()].held) > 0 {
                self.kicked.push(endpoint);
            }
        }
    }

    /// Starts the next task, if the channel is idle.
    pub(super) fn advance(&mut self, endpoint: Endpoint) {
        let dma = &self.dmas[endpoint.index()];
        if matches!(dma.state, State::Idle) && dma.tasks.len() > dma.held {
            let first = dma.tasks[0].descriptor;
            self.pulse(Source::Channel(endpoint), channel::START_TASK);
            self.start_descriptor(endpoint, first);
        }
    }

    fn start_descriptor(&mut self, endpoint: Endpoint, id: u8) {
        self.meter.work += Meter::EVENT_WORK;
        let ready = self.registers.ready(endpoint.tile, id);
        let state = &mut self.dmas[endpoint.index()].state;
        *state =
            Transfer::new(endpoint, ready).map_or_else(|why| State::Halted(id, why), State::Busy);
        ready.count_runs(1);
        match *state {
            State::Busy(Transfer {
                acquire: Some(lock),
                ..
            }) => self.acquire(lock, Waiter::Channel(endpoint)),
            _ => self.begin_transfer(endpoint),
        }
    }

    /// Lets a descriptor move, now that it has its lock.
    pub(super) fn begin_transfer(&mut self, endpoint: Endpoint) {
        let State::Busy(transfer) = &mut self.dmas[endpoint.index()].state else {
            return;
        };
        transfer.acquire = None;
        let terminal = Terminal::Channel(endpoint);
        match endpoint.channel.direction {
            _ if transfer.is_over() => self.pass_one_cycle(terminal),
            Direction::Mm2s => self.offer(terminal),
            Direction::S2mm => self.invite(terminal),
        }
        self.show_channel(endpoint);
    }

    /// Ends the channel's descriptor if it has moved its last word, and goes on to the next.
    pub(super) fn end_transfer(&mut self, endpoint: Endpoint) {
        let dma = &mut self.dmas[endpoint.index()];
        let (release, mut next) = match &dma.state {
            State::Busy(transfer) if transfer.is_over() => (transfer.release, transfer.next),
            _ => return,
        };
        dma.state = State::Idle;
        let mut events = channel::FINISHED_DESCRIPTOR;
        match dma.tasks.front_mut().filter(|_| next.is_none()) {
            Some(task) if task.repeat > 0 => {
                task.repeat -= 1;
                next = Some(task.descriptor);
            }
            Some(task) => {
                dma.tokens += u64::from(task.token);
                dma.tasks.pop_front();
                self.meter.tasks += 1;
                events |= channel::FINISHED_TASK;
            }
            None => {}
        }
        self.pulse(Source::Channel(endpoint), events);
        if let Some(lock) = release {
            self.release(lock);
        }
        match next {
            Some(id) => self.start_descriptor(endpoint, id),
            None => self.advance(endpoint),
        }
        self.show_channel(endpoint);
    }

    pub(super) fn channel_status(&self, endpoint: Endpoint) -> ChannelStatus {
        let dma = &self.dmas[endpoint.index()];
        let (descriptor, has_lock) = match &dma.state {
            State::Idle => (None, None),
            State::Busy(transfer) => (Some(transfer.id), Some(transfer.acquire.is_none())),
            State::Halted(id, _) => (Some(*id), None),
        };
        ChannelStatus {
            descriptor,
            queued: (dma.tasks.len() - usize::from(descriptor.is_some())) as u8,
            lock_stall: has_lock == Some(false),
            stream_stall: has_lock == Some(true) && !self.is_moving(Terminal::Channel(endpoint)),
        }
    }
}
