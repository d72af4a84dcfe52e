//! The tile array: registers, memories, locks, DMAs, streams and cores, under one clock.
//!
//! It knows nothing of what a design computes. Time passes from one event to the next, and each
//! event moves as many words as all ends of a stream are ready for.

mod clock;
mod control;
mod core_tile;
mod cores;
mod deadlock;
mod dma;
mod flow;
mod listening;
mod locks;
mod memory;
mod registers;
mod requests;
mod switches;
mod terminals;
mod transfer;

use designs::Target;
use designs::dataflow::{Endpoint, RegisterFile};

pub(crate) use self::memory::CORE_WORDS;
pub(crate) use self::transfer::{Host, Transfer};

use self::clock::{Clock, Event};
use self::core_tile::CoreTile;
use self::dma::Dma;
use self::locks::Locks;
use self::memory::Memory;
use self::switches::Switches;
use crate::Failure;
use crate::copy::Word;
use crate::seam::Core;
use crate::tracing::Tracer;

/// Everything on the chip. It lasts from one launch to the next.
pub(crate) struct Array {
    target: Target,
    clock: Clock,
    registers: RegisterFile,
    memory: Memory,
    locks: Locks,
    /// By [`Endpoint::index`].
    dmas: Vec<Dma>,
    /// The channels that have ever had a task.
    started: Vec<Endpoint>,
    /// The channel of each task that was queued since the array last ran.
    kicked: Vec<Endpoint>,
    switches: Switches,
    cores: Vec<CoreTile>,
    /// The earliest cycle at which a core can run.
    cores_due: u64,
    /// The words of the move that is being made.
    chunk: Vec<Word>,
    /// The image that was loaded last, by its id.
    image: Option<u16>,
    tracer: Option<Tracer>,
    /// The cycles of the present launch, as far as they are known.
    window: std::ops::Range<u64>,
    pub(crate) meter: Meter,
}

/// Totals by which a launch is watched. They only rise.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Meter {
    /// Words moved, plus a charge for each move, descriptor and step so that small ones count.
    pub(crate) work: u64,
    /// Words moved to or from host memory.
    pub(crate) host_words: u64,
    /// The cycles that executed cores have run.
    pub(crate) core_cycles: u64,
    /// The cycle at which a DMA last moved anything.
    pub(crate) moved_at: u64,
    /// Tasks that have ended.
    pub(crate) tasks: u64,
}

impl Meter {
    /// About what handling an event costs, in words moved.
    const EVENT_WORK: u64 = 128;
}

impl Array {
    /// As after power-on, with the processor that `processor` gives for each core tile.
    pub(crate) fn new(
        target: Target,
        processor: impl FnMut(designs::Tile) -> Option<Box<dyn Core>>,
    ) -> Self {
        Self {
            target,
            clock: Clock::default(),
            registers: RegisterFile::new(),
            memory: Memory::new(),
            locks: Locks::new(),
            dmas: (0..Endpoint::COUNT).map(|_| Dma::default()).collect(),
            started: Vec::new(),
            kicked: Vec::new(),
            switches: Switches::new(),
            cores: CoreTile::all(processor),
            cores_due: u64::MAX,
            chunk: vec![Word::default(); switches::CHUNK_WORDS],
            image: None,
            tracer: None,
            window: 0..0,
            meter: Meter::default(),
        }
    }

    /// The present cycle.
    pub(crate) fn now(&self) -> u64 {
        self.clock.now
    }

    /// Does all that happens in the next cycle in which anything does. False if there is none
    /// before `horizon`.
    pub(crate) fn tick(&mut self, host: &mut dyn Host, horizon: u64) -> Result<bool, Failure> {
        self.catch_up();
        let next = self.clock.next().min(self.cores_due);
        if next >= horizon {
            return Ok(false);
        }
        self.clock.now = next;
        while let Some(event) = self.clock.take_due() {
            self.meter.work += Meter::EVENT_WORK;
            match event {
                Event::Release(core) => self.apply_releases(core)?,
                Event::Move(flow) => self.finish_move(flow, host)?,
                Event::Request(core) => self.reach_request(core)?,
            }
        }
        if self.cores_due <= next {
            self.run_cores()?;
        }
        Ok(true)
    }

    /// Acts on the writes since the array last ran. They take no time, and so act together.
    pub(crate) fn catch_up(&mut self) {
        if self.switches.changed {
            self.reroute();
        }
        for index in 0..self.kicked.len() {
            self.advance(self.kicked[index]);
        }
        self.kicked.clear();
    }

    /// Starts a launch at the present cycle.
    pub(crate) fn begin_launch(&mut self, tracer: Option<Tracer>) {
        self.window = self.now()..u64::MAX;
        self.meter.moved_at = self.now();
        self.release_held_tasks();
        self.listen(tracer);
    }

    /// Ends it, and gives its cycles and its tracer.
    pub(crate) fn end_launch(&mut self) -> (u64, Option<Tracer>) {
        self.window.end = self.now();
        self.hold_new_tasks();
        self.close_stalls();
        (self.window.end - self.window.start, self.listen(None))
    }
}
