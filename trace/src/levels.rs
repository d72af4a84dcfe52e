//! Follows which slots are high, to find where spans and kernel calls begin and end.

use std::hint::select_unpredictable;
use std::ops::Range;

use designs::trace::Run;

use super::slots::TracedUnit;

/// The slots that were high last, and the cycle after that.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Levels {
    pub(super) slots: u8,
    pub(super) end: u64,
}

impl Levels {
    /// Moves past `run`, and returns the slots that stay high into its first cycle.
    #[inline]
    pub(super) fn advance(&mut self, run: &Run) -> u8 {
        let held = select_unpredictable(run.first == self.end, self.slots & run.slots, 0);
        (self.slots, self.end) = (run.slots, run.end());
        held
    }
}

/// The part of `run` that lies in `window`.
pub(super) fn clip(run: Run, window: &Range<u64>) -> Option<Run> {
    if window.start <= run.first && run.end() <= window.end {
        return Some(run);
    }
    let skipped = run.count_before(window.start);
    let count = run.count_before(window.end).saturating_sub(skipped);
    (count > 0).then_some(Run {
        first: run.first + skipped * run.period,
        count,
        ..run
    })
}

/// Pairs each kernel entry with the next kernel exit.
#[derive(Clone, Copy, Debug)]
pub(super) struct Brackets {
    entry: u8,
    exit: u8,
    open_since: Option<u64>,
}

/// What one run does to the kernel calls, in this order.
pub(super) struct Marks {
    /// The call that ends in the run's first cycle.
    pub(super) ended: Option<Range<u64>>,
    /// Whether a call begins in that cycle.
    pub(super) began: bool,
    /// The calls of one period each that follow, when the run repeats both events.
    pub(super) repeated: u64,
}

impl Brackets {
    /// Brackets that never match unless `traced` traces both events.
    pub(super) fn of(traced: &TracedUnit) -> Self {
        let [entry, exit] = ["INSTR_EVENT_0", "INSTR_EVENT_1"].map(|name| traced.core_slot(name));
        let (entry, exit) = if entry != 0 && exit != 0 {
            (entry, exit)
        } else {
            (0, 0)
        };
        Self {
            entry,
            exit,
            open_since: None,
        }
    }

    /// The slots of the two events.
    #[inline]
    pub(super) fn slots(&self) -> u8 {
        self.entry | self.exit
    }

    /// Takes a run, of whose slots `held` were high already.
    pub(super) fn mark(&mut self, run: &Run, held: u8) -> Marks {
        let rising = run.slots & !held;
        let ended = self.open_since.take_if(|_| rising & self.exit != 0);
        let began = rising & self.entry != 0 && self.open_since.is_none();
        let repeats_both = began && run.period > 1 && run.slots & self.exit != 0;
        let repeated = if repeats_both { run.count - 1 } else { 0 };
        if began {
            self.open_since = Some(run.first + repeated * run.period);
        }
        Marks {
            ended: ended.map(|entry| entry..run.first),
            began,
            repeated,
        }
    }
}
