//! Accesses whose memory stages meet in one bank take turns, and the whole core waits.
//!
//! Each access notes its bank. Those that share a cycle are compared when their block ends.

use super::registers::{ADDRESS_MASK, Place, Registers};
use super::step::{Phase, Step};

/// For a step that finds that it need not reach memory.
pub(super) const NO_BANK: u8 = u8::MAX;

/// A memory has four banks of 16 KiB.
#[inline(always)]
pub(super) fn bank_of(address: u32) -> u8 {
    ((address & ADDRESS_MASK) >> 14) as u8
}

/// An access that is not the first in its cycle.
#[derive(Clone, Copy)]
pub(super) struct Contender {
    pub(super) cycle: u8,
    nth: u8,
}

impl Contender {
    /// Gives each access among the steps of one cycle a place for its bank.
    pub(super) fn among(steps: &mut [Step], cycle: u8) -> impl Iterator<Item = Self> {
        let is_access = |step: &&mut Step| matches!(step.phase, Phase::Load | Phase::Store);
        let accesses = steps.iter_mut().filter(is_access).zip(0..);
        let count = accesses
            .map(|(step, nth)| step.bank = Place::bank(cycle, nth))
            .count();
        (1..count as u8).map(move |nth| Self { cycle, nth })
    }

    #[inline(always)]
    pub(super) fn stalls(self, registers: &Registers) -> bool {
        let bank = |nth| registers.get::<u8>(Place::bank(self.cycle, nth));
        let own = bank(self.nth);
        let meets = bank(0) == own || self.nth > 1 && (1..self.nth).any(|nth| bank(nth) == own);
        meets && own != NO_BANK
    }
}
