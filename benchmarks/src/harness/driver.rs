//! How a run is set up, and the loop that calls its candidates.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use measure::observer::Observer;
use measure::{Call, Iterations, Result, Samples, measure};
use serde::Serialize;

use super::backend::Backend;
use super::candidate::Entry;

/// How to run, whatever the problem.
#[derive(Clone, Debug)]
pub struct Options {
    /// How often each candidate is called.
    pub calls: Iterations,
    /// The seed of the inputs.
    pub seed: u64,
    /// Whether to time the vendor's library too.
    pub compare: bool,
    /// The folder for the operands and the result.
    pub save: Option<PathBuf>,
}

/// Keys of a record that are left out if the run ends before they are known.
#[derive(Serialize)]
pub struct OnceKnown<T> {
    /// The keys.
    #[serde(flatten)]
    pub known: Option<T>,
}

impl<T> Default for OnceKnown<T> {
    fn default() -> Self {
        Self { known: None }
    }
}

/// One run's options, device and audience.
#[derive(Clone, Copy)]
pub struct Harness<'a> {
    /// How to run.
    pub options: &'a Options,
    /// Where to run.
    pub backend: &'a Backend,
    /// Who hears of progress and warnings, and may cancel.
    pub observer: &'a dyn Observer,
}

impl Harness<'_> {
    /// The samples of each of `entries`, which take turns call by call so that a wandering clock
    /// rate favours none. The first goes last, so its result is the one that a shared buffer keeps.
    /// `time` makes one call, and says how long it took.
    pub(crate) fn take_turns<'e, Case, Output>(
        &self,
        entries: &mut [Entry<'e, Case, Output>],
        mut time: impl FnMut(&mut Entry<'e, Case, Output>, Call) -> Result<Duration>,
    ) -> Result<Vec<Samples>> {
        let Some((first, others)) = entries.split_first_mut() else {
            return Ok(Vec::new());
        };
        let mut samples = vec![Samples::default(); others.len()];
        let own = measure(
            self.options.calls,
            &first.name.clone(),
            self.observer,
            |call| {
                for (entry, samples) in others.iter_mut().zip(&mut samples) {
                    let us = time(entry, call)?.as_nanos() as f64 / 1e3;
                    match call {
                        Call::Warmup(_) => samples.cold_us.push(us),
                        Call::Timed(_) => samples.hot_us.push(us),
                    }
                }
                time(first, call)
            },
        )?;
        samples.insert(0, own);
        Ok(samples)
    }

    /// Warns that the vendor's library was asked for, and cannot be run.
    pub(crate) fn skip_compare(&self, reason: &str) {
        if self.options.compare {
            self.observer
                .warn(&format!("--compare is skipped: {reason}"));
        }
    }
}

pub(crate) fn by_host_clock(call: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let began = Instant::now();
    call()?;
    Ok(began.elapsed())
}
