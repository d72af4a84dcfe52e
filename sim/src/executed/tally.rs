//! Counts a core's bundles, calls and bank conflicts.

use super::block::MAX_CYCLES;
use crate::seam::Counters;

/// A memory has four banks of 2^14 bytes, and a core reaches four memories.
const BANK_BITS: u32 = 14;

pub(super) struct Tally {
    pub(super) counters: Counters,
    /// Bundles since the event 0 of the call under way.
    call: Option<u64>,
    /// For each cycle of the present block, a bit for each bank in use.
    banks: [u16; 256],
    /// The cycles of the present block that stall, once for each stall.
    pub(super) conflicts: Vec<u8>,
}

impl Tally {
    pub(super) fn new(counters: Counters) -> Self {
        Self {
            counters,
            call: None,
            banks: [0; 256],
            conflicts: Vec::new(),
        }
    }

    /// Accesses that meet in a bank take turns, and the whole core waits.
    #[inline(always)]
    pub(super) fn occupy(&mut self, cycle: u8, address: u32) {
        let bank = 1 << (address >> BANK_BITS & 15);
        let banks = &mut self.banks[usize::from(cycle)];
        let taken = *banks & bank != 0;
        *banks |= bank;
        if taken {
            self.conflicts.push(cycle);
        }
    }

    #[inline(always)]
    pub(super) fn end_block(&mut self, bundles: u8) {
        self.counters.bundles += u64::from(bundles);
        self.counters.memory_stalls += self.conflicts.len() as u64;
        if let Some(call) = &mut self.call {
            *call += u64::from(bundles);
        }
        self.conflicts.clear();
        self.banks[..MAX_CYCLES].fill(0);
    }

    pub(super) fn start_call(&mut self) {
        self.call = Some(0);
    }

    pub(super) fn end_call(&mut self) {
        if let Some(bundles) = self.call.take() {
            let counters = &mut self.counters;
            counters.calls += 1;
            counters.longest_call_bundles = counters.longest_call_bundles.max(bundles);
        }
    }
}
