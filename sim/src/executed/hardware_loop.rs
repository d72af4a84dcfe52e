//! The loop that costs no cycles: after the bundle at `le`, `lc` counts down to zero, and the core
//! goes back to `ls` unless it is zero then.

use super::registers::{ADDRESS_MASK, Place, Registers};
use super::step::{Action, Phase, Step};

/// About as many bytes of a loop are laid out in one block. A longer block has fewer values in
/// flight at its ends for its length, and those must be copied.
const UNROLLED_BYTES: u32 = 512;

/// What a block may assume of the loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Loop {
    start: u32,
    pub(super) end: u32,
    /// The count, or a lower bound for it.
    count: u8,
    exact: bool,
}

/// What follows the last bundle of the loop.
pub(super) struct Turn {
    pub(super) back_to: Option<u32>,
    /// Whether the count falls.
    pub(super) counts: bool,
}

impl Loop {
    #[inline(always)]
    pub(super) fn of(registers: &Registers) -> Self {
        let [start, end] =
            [Place::LOOP_START, Place::LOOP_END].map(|it| registers.word(it.at) & ADDRESS_MASK);
        let most = UNROLLED_BYTES >> (end.wrapping_sub(start) | 16).ilog2();
        let count = registers.word(Place::LOOP_COUNT.at);
        Self {
            start,
            end,
            count: count.min(most) as u8,
            exact: count <= most,
        }
    }

    /// For when the program writes one of the loop's registers.
    pub(super) fn forget(&mut self) {
        (self.count, self.exact) = (0, false);
    }

    /// Ends a turn ahead of time, if it is known how.
    pub(super) fn turn(&mut self) -> Option<Turn> {
        (self.exact || self.count > 1).then(|| {
            let counts = self.count > 0;
            self.count -= u8::from(counts);
            let back_to = (self.count > 0).then_some(self.start);
            Turn { back_to, counts }
        })
    }

    /// The step that goes with such a turn.
    pub(super) fn count_down() -> Step {
        Step {
            action: Action::Add(-1),
            inputs: vec![Place::LOOP_COUNT, Place::ZERO],
            outputs: vec![Place::LOOP_COUNT],
            stage: 1,
            phase: Phase::Compute,
            origin: 0,
            bank: Place::SINK.at,
        }
    }
}

/// Ends a turn as it happens, and gives the address to go back to, if any.
#[inline(always)]
pub(super) fn end_turn(registers: &mut Registers) -> Option<u32> {
    let count = registers.word(Place::LOOP_COUNT.at).saturating_sub(1);
    registers.set(Place::LOOP_COUNT.at, count);
    (count > 0).then(|| registers.word(Place::LOOP_START.at) & ADDRESS_MASK)
}
