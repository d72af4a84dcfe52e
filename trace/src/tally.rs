//! Adds up one unit's events. This is the inner loop of the summary: constant work for each run.

use designs::trace::{Run, SLOTS, Sink, slots_in};

use super::calls::Calls;
use super::levels::{Brackets, Levels};
use super::slots::TracedUnit;

/// A program counter has 14 bits.
const PROGRAM_COUNTERS: usize = 1 << 14;

/// A gap between calls of this many cycles may be the host starting another launch, which takes
/// some 30 microseconds at the least.
const LAUNCH_CYCLES: u64 = 30_000;

/// A number of cycles, and in how many of them each slot was high.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Counts {
    pub(super) cycles: u64,
    pub(super) high: [u64; SLOTS],
}

impl Counts {
    fn plus(self, other: Self) -> Self {
        Self {
            cycles: self.cycles + other.cycles,
            high: std::array::from_fn(|slot| self.high[slot] + other.high[slot]),
        }
    }

    pub(super) fn minus(self, other: Self) -> Self {
        Self {
            cycles: self.cycles - other.cycles,
            high: std::array::from_fn(|slot| self.high[slot] - other.high[slot]),
        }
    }

    /// The counts up to cycle `beats` of `run`, given those before the run.
    fn into_run(mut self, run: &Run, beats: u64) -> Self {
        self.cycles = run.first + beats * run.period;
        slots_in(run.slots).for_each(|slot| self.high[slot] += beats);
        self
    }
}

/// Some of the gaps between calls.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Gaps {
    pub(super) count: u64,
    /// The cycle at which the first began.
    pub(super) first: u64,
    pub(super) total: Counts,
}

/// The complete kernel calls of a core, and the time between them.
pub(super) struct Activity {
    pub(super) calls: Calls,
    /// The counts from cycle 0 to the first entry, and to the last exit.
    pub(super) first_entry: Counts,
    pub(super) last_exit: Counts,
    /// The gaps that are long enough to lie between two launches.
    pub(super) launch_gaps: Gaps,
    /// The entries of the last two calls whose number was a power of two. The earlier one is
    /// between a quarter and half of the way through.
    pub(super) landmarks: [u64; 2],
    entry: Counts,
}

impl Activity {
    fn add(&mut self, exit: Counts, length: u64, count: u64) {
        if self.calls.count == 0 {
            self.first_entry = self.entry;
        } else {
            self.add_gap(self.entry.minus(self.last_exit));
        }
        self.calls.add(length, count);
        if self.calls.count.is_power_of_two() {
            self.landmarks = [self.landmarks[1], self.entry.cycles];
        }
        self.last_exit = exit;
    }

    fn add_gap(&mut self, total: Counts) {
        if total.cycles >= LAUNCH_CYCLES {
            let gaps = &mut self.launch_gaps;
            if gaps.count == 0 {
                gaps.first = self.last_exit.cycles;
            }
            gaps.count += 1;
            gaps.total = gaps.total.plus(total);
        }
    }
}

pub(super) struct Tally {
    levels: Levels,
    brackets: Brackets,
    /// The cycles in which slots 0 to 3, and slots 4 to 7, made each mask. Two additions a run
    /// keep these up, and they are few enough to be summed at every kernel call.
    cycles: [[u64; 16]; 2],
    /// How often exactly the slots of each mask rose.
    rises: Box<[u64; 256]>,
    pub(super) work: Activity,
    /// The events of each slot at each program counter; empty for an event-time stream.
    pub(super) by_pc: Vec<[u64; SLOTS]>,
}

impl Tally {
    pub(super) fn new(traced: &TracedUnit) -> Self {
        Self {
            levels: Levels::default(),
            brackets: Brackets::of(traced),
            cycles: [[0; 16]; 2],
            rises: Box::new([0; 256]),
            work: Activity {
                calls: Calls::new(),
                first_entry: Counts::default(),
                last_exit: Counts::default(),
                launch_gaps: Gaps::default(),
                landmarks: [0; 2],
                entry: Counts::default(),
            },
            by_pc: Vec::new(),
        }
    }

    /// The cycles in which each slot was high.
    pub(super) fn high(&self) -> [u64; SLOTS] {
        let mut high = [0; SLOTS];
        for (half, cycles) in self.cycles.iter().enumerate() {
            for bit in 0..4 {
                let masks = (0..16).map(|mask| cycles[mask] * (mask >> bit & 1) as u64);
                high[4 * half + bit] = masks.sum();
            }
        }
        high
    }

    /// How often `slot` went high.
    pub(super) fn spans(&self, slot: usize) -> u64 {
        let masks = (0..self.rises.len()).filter(|mask| mask >> slot & 1 == 1);
        masks.map(|mask| self.rises[mask]).sum()
    }

    #[inline(never)]
    fn mark_calls(&mut self, run: Run, held: u8) {
        let marks = self.brackets.mark(&run, held);
        let now = Counts {
            cycles: run.first,
            high: self.high(),
        };
        if let Some(call) = marks.ended {
            self.work.add(now, call.end - call.start, 1);
        }
        if marks.began {
            self.work.entry = now;
        }
        if marks.repeated > 0 {
            let last = now.into_run(&run, marks.repeated);
            self.work.add(last, run.period, marks.repeated);
            self.work.entry = last;
        }
    }
}

impl Sink for Tally {
    #[inline(always)]
    fn run(&mut self, run: Run) {
        let held = self.levels.advance(&run);
        self.rises[usize::from(run.slots & !held)] += 1;
        // One test, not two: a train of pulses is rare, while either condition alone is common.
        if run.count.min(run.period) > 1 {
            self.rises[usize::from(run.slots)] += run.count - 1;
        }
        if run.slots & self.brackets.slots() != 0 {
            self.mark_calls(run, held);
        }
        self.cycles[0][usize::from(run.slots & 15)] += run.count;
        self.cycles[1][usize::from(run.slots >> 4)] += run.count;
    }

    fn pc(&mut self, slots: u8, pc: u16, count: u64) {
        if self.by_pc.is_empty() {
            self.by_pc = vec![[0; SLOTS]; PROGRAM_COUNTERS];
        }
        for slot in slots_in(slots) {
            self.by_pc[usize::from(pc)][slot] += count;
        }
    }
}
