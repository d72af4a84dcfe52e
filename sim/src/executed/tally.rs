//! Counts a core's bundles, stalls and calls.

use crate::seam::Counters;

#[derive(Default)]
pub(super) struct Tally {
    pub(super) counters: Counters,
    /// Bundles since the event 0 of the call under way.
    pub(super) call: Option<u64>,
}

impl Tally {
    #[inline(always)]
    pub(super) fn add(&mut self, bundles: u64, stalls: u64) {
        self.counters.bundles += bundles;
        self.counters.memory_stalls += stalls;
        if let Some(call) = &mut self.call {
            *call += bundles;
        }
    }

    pub(super) fn end_call(&mut self) {
        if let Some(bundles) = self.call.take() {
            let counters = &mut self.counters;
            counters.calls += 1;
            counters.longest_call_bundles = counters.longest_call_bundles.max(bundles);
        }
    }
}
