//! What verification has found so far, and the verdict that follows.

use std::time::{Duration, Instant};

use measure::record::{Record, Verification, Workload};

/// The wrong values of a run, and the time that finding them took.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) errors: u64,
    pub(crate) listed: Vec<String>,
    pub(crate) spent: Duration,
    most_listed: usize,
    unlisted: u64,
}

impl Tally {
    /// One that describes only the first `most_listed` findings.
    pub(crate) fn new(most_listed: usize) -> Self {
        Self {
            most_listed,
            ..Self::default()
        }
    }

    /// Does `work`, and counts its time as verification.
    pub(crate) fn timed<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let began = Instant::now();
        let value = work(self);
        self.spent += began.elapsed();
        value
    }

    /// Adds a finding of `errors` wrong values.
    pub(crate) fn wrong(&mut self, errors: u64, describe: impl FnOnce() -> String) {
        self.errors += errors;
        match self.listed.len() < self.most_listed {
            true => self.listed.push(describe()),
            false => self.unlisted += 1,
        }
    }

    /// Gives the record its verdict.
    pub(crate) fn conclude<W: Workload>(
        mut self,
        mode: &str,
        checks: W::Checks,
        record: &mut Record<W>,
    ) {
        record.judge(Verification {
            details: checks,
            ..Verification::new(mode, self.errors, self.spent.as_secs_f64())
        });
        if self.unlisted > 0 {
            self.listed.push(format!("and {} more", self.unlisted));
        }
        record.failure = (self.errors > 0).then(|| self.listed.join("\n"));
    }
}
