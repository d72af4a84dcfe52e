//! When one core and its DMA channels are busy, by the model.

use std::collections::VecDeque;
use std::ops::Range;

use super::{CoreWork, Workload};

/// A core has one 256-bit store unit and two load units.
const STORE_BYTES_PER_CYCLE: u64 = 32;
const LOAD_BYTES_PER_CYCLE: u64 = 64;

/// One acquire or release, with the code around it. An npu1 capture shows 68 cycles for the four
/// between two tile products.
const LOCK_CYCLES: u64 = 16;

const A: usize = 0;
const B: usize = 1;
const C: usize = 2;

/// Something that the model knows the cycles of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Signal {
    KernelEntry,
    KernelExit,
    Multiplying,
    LockAcquire,
    LockRelease,
    LockStall,
    /// A tile of A, B or C (0, 1 or 2) is crossing the core's stream port.
    Moving(usize),
    /// The last cycle of that.
    Moved(usize),
}

/// The DMA channel of one operand, with its ring of buffers.
struct Channel {
    /// The cycles that a tile takes to cross the core's port.
    port_cycles: u64,
    /// The cycles between tiles that the shim channel, shared with other cores, can keep up.
    shim_cycles: u64,
    /// When the shim channel is ready for the next tile.
    shim_ready: u64,
    /// When the last transfer ends.
    idle_from: u64,
    /// When each buffer, in the order of use, comes free.
    free_from: VecDeque<u64>,
}

/// Walks through a core's loop, one tile product at a time.
pub(super) struct Schedule {
    channels: [Channel; 3],
    mac_cycles: u64,
    c_load_cycles: u64,
    c_store_cycles: u64,
    steps: usize,
    products: Range<usize>,
    now: u64,
    /// What was high when, for the caller to drain. Spans of one signal never overlap.
    pub(super) spans: Vec<(Signal, Range<u64>)>,
}

impl Schedule {
    pub(super) fn new(workload: &Workload, core: &CoreWork) -> Self {
        let bytes = workload.tile_bytes();
        let rate = workload.target.stream_bytes_per_cycle();
        let products = core.c_tiles * workload.steps;
        let channels = [A, B, C].map(|operand| {
            let transfers = [products, products, core.c_tiles][operand].max(1) as u64;
            let shim_cycles = workload.shim_bytes[operand].div_ceil(rate * transfers);
            Channel {
                port_cycles: bytes[operand].div_ceil(rate),
                shim_cycles,
                // An input tile is whole in the memory tile before it moves on.
                shim_ready: if operand == C { 0 } else { shim_cycles },
                idle_from: 1,
                free_from: vec![0; core.buffers[operand].max(1)].into(),
            }
        });
        Self {
            channels,
            mac_cycles: workload.mac_cycles(),
            c_load_cycles: bytes[C].div_ceil(LOAD_BYTES_PER_CYCLE),
            c_store_cycles: bytes[C].div_ceil(STORE_BYTES_PER_CYCLE),
            steps: workload.steps,
            products: 0..products,
            now: 1,
            spans: Vec::new(),
        }
    }

    /// Runs the next tile product. Returns a cycle before which no later span starts, or `None`
    /// when the core has finished.
    pub(super) fn advance(&mut self) -> Option<u64> {
        let step = self.products.next()? % self.steps;
        if step == 0 {
            let free = self.next_buffer(C);
            self.acquire(free);
            self.call(self.c_store_cycles);
        }
        for operand in [A, B] {
            let free = self.next_buffer(operand);
            let filled = self.transfer(operand, free);
            self.acquire(filled);
        }
        let multiplying = self.now + self.c_load_cycles;
        let multiplying = multiplying..multiplying + self.mac_cycles;
        self.spans.push((Signal::Multiplying, multiplying));
        self.call(self.c_load_cycles + self.mac_cycles + self.c_store_cycles);
        for operand in [A, B] {
            self.lock_request(Signal::LockRelease);
            self.channels[operand].free_from.push_back(self.now);
        }
        if step + 1 == self.steps {
            self.lock_request(Signal::LockRelease);
            let drained = self.transfer(C, self.now);
            self.channels[C].free_from.push_back(drained);
        }
        Some(self.channels[A].idle_from.min(self.channels[B].idle_from))
    }

    fn next_buffer(&mut self, operand: usize) -> u64 {
        self.channels[operand].free_from.pop_front().unwrap_or(0)
    }

    /// Moves a tile, no sooner than `earliest`, and returns when that ends.
    fn transfer(&mut self, operand: usize, earliest: u64) -> u64 {
        let channel = &mut self.channels[operand];
        let start = earliest.max(channel.idle_from).max(channel.shim_ready);
        let end = start + channel.port_cycles;
        (channel.idle_from, channel.shim_ready) = (end, start + channel.shim_cycles);
        self.spans.push((Signal::Moving(operand), start..end));
        self.spans.push((Signal::Moved(operand), end - 1..end));
        end
    }

    fn lock_request(&mut self, signal: Signal) {
        self.spans.push((signal, self.now..self.now + 1));
        self.now += LOCK_CYCLES;
    }

    fn acquire(&mut self, available: u64) {
        self.lock_request(Signal::LockAcquire);
        if available > self.now {
            self.spans.push((Signal::LockStall, self.now..available));
            self.now = available;
        }
    }

    fn call(&mut self, cycles: u64) {
        let exit = self.now + cycles;
        self.spans
            .push((Signal::KernelEntry, self.now..self.now + 1));
        self.spans.push((Signal::KernelExit, exit..exit + 1));
        self.now = exit + 1;
    }
}
