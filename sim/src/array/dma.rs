//! DMA channels: each works through its queue of tasks, one descriptor at a time.
//!
//! A route buffers nothing. Words move when the sender and every receiver hold their locks,
//! which is back-pressure at its strictest.

use std::collections::VecDeque;

use designs::dataflow::grid::COLUMNS;
use designs::dataflow::{Endpoint, Link, ReadyLink, Route, Walk};
use designs::registers::{Descriptor, TASK_QUEUE_DEPTH, Task};
use designs::{Tile, TileKind};

use super::locks::LockUse;
use super::{Array, CORE_WORDS, MEMORY_TILE_WORDS, memory_start};
use crate::Failure;
use crate::copy::{Copying, Word};

/// The most words that a route moves at once; they stay in the processor's first cache.
pub(super) const CHUNK_WORDS: usize = 4096;

/// What starting a descriptor adds to [`Array::work`]: about its cost in words moved.
pub(crate) const DESCRIPTOR_WORK: u64 = 256;

/// Host memory, as the shims reach it.
pub(crate) trait Host {
    /// Fills `words` with the next words of `transfer`.
    fn read(&mut self, transfer: &Transfer, words: &mut [Word]) -> Result<(), Failure>;
    /// Stores the next words of `transfer`.
    fn write(&mut self, transfer: &Transfer, words: &[Word]) -> Result<(), Failure>;
}

/// One run of a descriptor.
pub(crate) struct Transfer {
    pub(crate) endpoint: Endpoint,
    /// In a shim, the host buffer.
    pub(crate) argument: usize,
    /// The words that it touches lie in `base..reach` of that buffer, or of the array's memory.
    pub(crate) base: usize,
    pub(crate) reach: usize,
    pub(crate) walk: Walk,
    /// Words moved so far, of `length`.
    pub(crate) done: usize,
    pub(super) length: usize,
    pub(super) id: u8,
    /// `None` once it is held.
    pub(super) acquire: Option<LockUse>,
    release: Option<LockUse>,
    next: Option<u8>,
}

impl Transfer {
    fn new(endpoint: Endpoint, ready: &ReadyLink) -> Result<Self, &'static str> {
        let &ReadyLink {
            ref link,
            walk,
            span: words,
        } = ready;
        let (tile, descriptor) = (endpoint.tile, &link.descriptor);
        if !descriptor.valid {
            return Err("is not valid");
        }
        let (base, length) = (link.base(0) as usize, descriptor.length as usize);
        let (argument, base) = match tile.kind() {
            TileKind::Shim => (link.argument.ok_or("points into no buffer")?, base),
            _ => (
                0,
                on_chip(tile, base, words).ok_or("reaches outside the tile's memory")?,
            ),
        };
        let lock =
            |action| LockUse::resolve(tile, action).ok_or("names a lock that does not exist");
        Ok(Self {
            endpoint,
            argument,
            base,
            reach: base + words,
            walk,
            done: 0,
            length,
            id: link.id,
            acquire: descriptor.acquire.map(lock).transpose()?,
            release: descriptor.release.map(lock).transpose()?,
            next: descriptor.next,
        })
    }
}

/// Where `words` words at a DMA's address `base` start in the array's memory.
fn on_chip(tile: Tile, base: usize, words: usize) -> Option<usize> {
    if tile.kind() == TileKind::Core {
        return (base + words <= CORE_WORDS).then(|| memory_start(tile) + base);
    }
    let start = (memory_start(tile) + base).checked_sub(Descriptor::MEMORY_TILE_BASE as usize)?;
    let east_edge = usize::from(COLUMNS.min(tile.column + 2)) * MEMORY_TILE_WORDS;
    (start + words <= east_edge).then_some(start)
}

/// What a channel is doing.
#[derive(Default)]
pub(super) enum State {
    /// Between tasks.
    #[default]
    Idle,
    /// About to start the descriptor with this number.
    Next(u8),
    Busy(Transfer),
    /// Stopped for good by the descriptor with this number, for this reason.
    Halted(u8, &'static str),
}

#[derive(Default)]
pub(super) struct Dma {
    /// The task in progress, with the repeats that it has left, and then those that wait.
    pub(super) tasks: VecDeque<Task>,
    pub(super) state: State,
    /// Issued and not yet waited for.
    tokens: u64,
}

impl Dma {
    /// The words that it can move now.
    pub(super) fn ready_words(&self) -> usize {
        match &self.state {
            State::Busy(transfer) if transfer.acquire.is_none() => transfer.length - transfer.done,
            _ => 0,
        }
    }

    fn end_chain(&mut self) -> State {
        if let Some(task) = self.tasks.front_mut() {
            if task.repeat > 0 {
                task.repeat -= 1;
                return State::Next(task.descriptor);
            }
            self.tokens += u64::from(task.token);
        }
        self.tasks.pop_front();
        State::Idle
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

    pub(super) fn enqueue(&mut self, endpoint: Endpoint, task: Task) {
        if self.has_room(endpoint) {
            self.dmas[endpoint.index()].tasks.push_back(task);
        }
        if !self.started.contains(&endpoint) {
            self.started.push(endpoint);
        }
    }

    /// Ends a finished descriptor, starts the next and takes its lock, as far as each is possible.
    pub(super) fn advance(&mut self, endpoint: Endpoint) -> bool {
        let dma = &mut self.dmas[endpoint.index()];
        let mut moved = false;
        if let State::Busy(transfer) = &dma.state
            && transfer.acquire.is_none()
            && transfer.done == transfer.length
        {
            if let Some(lock) = transfer.release {
                self.locks.release(lock);
            }
            dma.state = transfer.next.map_or_else(|| dma.end_chain(), State::Next);
            moved = true;
        }
        if let (State::Idle, Some(task)) = (&dma.state, dma.tasks.front()) {
            dma.state = State::Next(task.descriptor);
        }
        if let State::Next(id) = dma.state {
            let ready = self.registers.ready(endpoint.tile, id);
            dma.state = Transfer::new(endpoint, ready)
                .map_or_else(|why| State::Halted(id, why), State::Busy);
            ready.count_runs(1);
            self.work += DESCRIPTOR_WORK;
            moved = true;
        }
        if let State::Busy(transfer) = &mut dma.state {
            moved |= transfer
                .acquire
                .take_if(|lock| self.locks.try_acquire(*lock))
                .is_some();
        }
        moved
    }

    /// Moves as many words along `route` as all of its ends are ready for, up to one chunk.
    pub(super) fn send(&mut self, route: &Route, host: &mut dyn Host) -> Result<bool, Failure> {
        let ends = || std::iter::once(&route.source).chain(&route.sinks);
        let mut count = if route.dead_end.is_some() {
            0
        } else {
            CHUNK_WORDS
        };
        for end in ends() {
            count = count.min(self.dmas[end.index()].ready_words());
            if count == 0 {
                return Ok(false);
            }
        }
        let words = &mut self.chunk[..count];
        for &end in ends() {
            let State::Busy(transfer) = &mut self.dmas[end.index()].state else {
                unreachable!("a channel with words to move is busy");
            };
            let Transfer {
                walk,
                base,
                reach,
                done,
                ..
            } = *transfer;
            match (end == route.source, end.is_shim()) {
                (true, true) => host.read(transfer, words)?,
                (true, false) => walk.gather(&self.memory[base..reach], done, words),
                (false, true) => host.write(transfer, words)?,
                (false, false) => walk.scatter(&mut self.memory[base..reach], done, words),
            }
            transfer.done += count;
        }
        self.work += count as u64;
        Ok(true)
    }
}
