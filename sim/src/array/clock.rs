//! The present cycle, and the events that lie ahead.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Events of one cycle happen in the order of these variants, and then of their numbers.
/// Moves go by falling number, so a memory tile sends before the shim below it refills it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Event {
    /// The clock reaches a release that this core has made.
    Release(usize),
    /// The last word of this flow's move arrives.
    Move(usize),
    /// The clock reaches the cycle at which this core asked for something.
    Request(usize),
}

const NUMBER_BITS: u32 = 10;
const EVENT_BITS: u32 = NUMBER_BITS + 2;

/// One more than the highest number that an event can have.
pub(super) const NUMBERS: usize = 1 << NUMBER_BITS;

#[derive(Default)]
pub(super) struct Clock {
    pub(super) now: u64,
    /// Each is a cycle and an event in one word, which compares fast.
    ahead: BinaryHeap<Reverse<u64>>,
}

impl Clock {
    pub(super) fn schedule(&mut self, cycle: u64, event: Event) {
        let (kind, number) = match event {
            Event::Release(core) => (0, core),
            Event::Move(flow) => (1, NUMBERS - 1 - flow),
            Event::Request(core) => (2, core),
        };
        self.ahead.push(Reverse(
            cycle << EVENT_BITS | kind << NUMBER_BITS | number as u64,
        ));
    }

    /// The cycle of the next event; the highest there is if none lies ahead.
    pub(super) fn next(&self) -> u64 {
        self.ahead
            .peek()
            .map_or(u64::MAX, |key| key.0 >> EVENT_BITS)
    }

    /// The next event of the present cycle.
    pub(super) fn take_due(&mut self) -> Option<Event> {
        if self.next() > self.now {
            return None;
        }
        let Reverse(key) = self.ahead.pop()?;
        let number = key as usize % NUMBERS;
        Some(match key >> NUMBER_BITS & 3 {
            0 => Event::Release(number),
            1 => Event::Move(NUMBERS - 1 - number),
            _ => Event::Request(number),
        })
    }

    pub(super) fn cancel_all(&mut self) {
        self.ahead.clear();
    }
}
