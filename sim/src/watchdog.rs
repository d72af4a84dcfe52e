//! Watches a launch: reports its progress, and ends one that is unwanted or endless.

use std::time::Instant;

use crate::Failure;
use crate::array::{Array, Meter};

/// The cycles for which cores may run while no data moves. A scalar kernel that emulates floats
/// needs about a sixth of that for the largest tiles that fit in a core.
const PATIENCE: u64 = 1 << 28;

/// How many times as long data may go round on the chip without any passing a shim.
const RUNAWAY_FACTOR: u64 = 4;

/// The work and core cycles between two looks at the clock: well under a millisecond.
const LOOK_INTERVAL: u64 = 1 << 16;

/// The part of [`Limits::bundles`] after which the rest of a launch is judged by its start.
const SAMPLE_SHARE: u64 = 32;

/// How far a launch has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progress {
    /// The cycles so far.
    pub cycles: u64,
    /// About the bundles that all cores have issued.
    pub bundles: u64,
    /// The share of the launch's words that have passed the shims.
    pub fraction: f64,
}

/// What ends a launch early, and who is told how it goes.
#[derive(Clone, Copy, Default)]
pub struct Limits<'a> {
    /// The launch fails with [`Failure::Timeout`] once this has passed.
    pub deadline: Option<Instant>,
    /// The launch fails with [`Failure::Cancelled`] once this returns true. It is asked often.
    pub cancel: Option<&'a (dyn Fn() -> bool + Sync)>,
    /// Called as often, and on the launching thread too.
    pub progress: Option<&'a dyn Fn(Progress)>,
    /// The launch fails with [`Failure::TooLong`] once its pace shows that it needs more bundles.
    /// That is judged only while data flows, so a core that spins never counts as slow.
    pub bundles: Option<u64>,
    /// The cycles without any data moving after which it fails with [`Failure::Spin`]; 2^28 by
    /// default. [`Failure::Runaway`] scales with it.
    pub patience: Option<u64>,
}

pub(crate) struct Watchdog<'a> {
    limits: Limits<'a>,
    /// The words that the stream asks of the shims.
    host_words: u64,
    /// The meter and the cycle at the start, and when a shim was last seen to have moved.
    start: (Meter, u64),
    fed: (Meter, u64),
    next_look: u64,
}

impl<'a> Watchdog<'a> {
    pub(crate) fn new(limits: Limits<'a>, host_words: u64, array: &Array) -> Self {
        let start = (array.meter, array.now());
        Self {
            limits,
            host_words,
            start,
            fed: start,
            next_look: 0,
        }
    }

    /// To be called between any two ticks.
    #[inline]
    pub(crate) fn check(&mut self, array: &mut Array) -> Result<(), Failure> {
        let effort = array.meter.work + array.meter.core_cycles;
        if effort < self.next_look {
            return Ok(());
        }
        self.next_look = effort + LOOK_INTERVAL;
        array.flush_trace();
        self.look(array)
    }

    fn look(&mut self, array: &mut Array) -> Result<(), Failure> {
        let (
            Limits {
                deadline, cancel, ..
            },
            meter,
        ) = (self.limits, array.meter);
        if cancel.is_some_and(|is_cancelled| is_cancelled()) {
            return Err(Failure::Cancelled);
        }
        if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Err(Failure::Timeout);
        }
        let host_words = meter.host_words - self.start.0.host_words;
        let progress = Progress {
            cycles: array.now() - self.start.1,
            bundles: meter.core_cycles - self.start.0.core_cycles,
            fraction: (host_words as f64 / self.host_words.max(1) as f64).min(1.0),
        };
        self.limits.progress.inspect(|report| report(progress));
        if meter.host_words > self.fed.0.host_words {
            self.fed = (meter, array.now());
            let projected = (progress.bundles as f64 / progress.fraction) as u64;
            let is_passed = |limit| progress.bundles > limit / SAMPLE_SHARE && projected > limit;
            if self.limits.bundles.is_some_and(is_passed) {
                return Err(Failure::TooLong { bundles: projected });
            }
        }
        let patience = self.limits.patience.unwrap_or(PATIENCE);
        if let Some((core, cycle)) = array.front_runner()
            && cycle.saturating_sub(meter.moved_at) > patience
        {
            return Err(Failure::Spin {
                core,
                position: array.position_of(core),
                cycles: patience,
            });
        }
        let limit = patience.saturating_mul(RUNAWAY_FACTOR);
        let unfed = (meter.work - self.fed.0.work).max(array.now() - self.fed.1);
        // Control packets can give a shim tasks that the stream does not show.
        if unfed.max(host_words.saturating_sub(2 * self.host_words)) > limit {
            return Err(Failure::Runaway { limit });
        }
        Ok(())
    }
}
