//! The course of an asum or nnz run: poison the result, time the kernel, and judge what it left.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::{Duration, Instant};

use measure::observer::Observer;
use measure::record::{Record, Verification, Work};
use measure::{Iterations, Result};
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use super::{Backend, Bench};

/// The wrong values that a failure lists.
const LISTED: usize = 5;

/// How to run, whatever the problem.
#[derive(Clone, Debug)]
pub struct Settings {
    pub plan: Iterations,
    /// The mode that is timed. Both are verified.
    pub pointer_mode: PointerMode,
    pub verify: bool,
    pub compare: bool,
    pub seed: u64,
    pub save: Option<PathBuf>,
}

impl Settings {
    /// Whether to run the vendor's library, which says so if it was asked for and cannot be run.
    pub(crate) fn compares_on(&self, backend: &Backend, observer: &dyn Observer) -> bool {
        let on_cpu = matches!(backend, Backend::Cpu);
        if self.compare && on_cpu {
            observer.warn("--compare is skipped: the vendor's library needs a GPU");
        }
        self.compare && !on_cpu
    }
}

/// Where a call leaves its result. On the CPU there is no difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PointerMode {
    Host,
    Device,
}

impl PointerMode {
    pub const fn name(self) -> &'static str {
        ["host", "device"][self as usize]
    }

    const fn other(self) -> Self {
        [Self::Device, Self::Host][self as usize]
    }
}

impl FromStr for PointerMode {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let known = [Self::Host, Self::Device]
            .into_iter()
            .find(|mode| mode.name() == text);
        known.ok_or("expected host or device")
    }
}

/// A kernel with its input in place.
pub(crate) trait Candidate {
    type Output;

    /// Overwrites the result, in both places, with values that cannot be right.
    fn poison(&mut self) -> Result<()>;
    /// One call, which is what is timed.
    fn call(&mut self, mode: PointerMode) -> Result<()>;
    /// What the last call left.
    fn output(&mut self, mode: PointerMode) -> Result<Self::Output>;
}

/// One run's kernels, tried one after another into its record.
pub(crate) struct Trials<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) record: &'a mut Record,
    pub(crate) findings: Findings,
    bench: Bench<'a>,
}

impl<'a> Trials<'a> {
    /// For kernels that touch `bytes` in a call.
    pub(crate) fn new(
        settings: &'a Settings,
        backend: &Backend,
        bytes: f64,
        observer: &'a dyn Observer,
        record: &'a mut Record,
    ) -> Result<Self> {
        record.details.set("seed", settings.seed);
        Ok(Self {
            bench: Bench::new(backend, settings.plan, bytes, observer, record)?,
            findings: Findings::default(),
            settings,
            record,
        })
    }

    /// What `make` gives, unless verification is off.
    pub(crate) fn reference<R>(&mut self, make: impl FnOnce() -> R) -> Option<R> {
        self.findings.timed(|_| self.settings.verify.then(make))
    }

    /// Times `candidate`, and returns its output in each mode, the timed one first.
    pub(crate) fn try_out<C: Candidate>(
        &mut self,
        name: &str,
        work: Work,
        mut candidate: C,
    ) -> Result<[(PointerMode, C::Output); 2]> {
        let timed = self.settings.pointer_mode;
        candidate.poison()?;
        match self.bench.time(name, work, || candidate.call(timed))? {
            Some(mut result) => {
                result.details.set("pointer_mode", timed.name());
                self.record.results.push(result);
            }
            None => candidate.call(timed)?,
        }
        let (first, other) = (candidate.output(timed)?, timed.other());
        candidate.poison()?;
        candidate.call(other)?;
        Ok([(timed, first), (other, candidate.output(other)?)])
    }

    /// Gives the verdict, unless verification is off, and returns the folder to save to.
    pub(crate) fn conclude(self) -> Option<&'a Path> {
        if self.settings.verify {
            self.findings.conclude(self.record);
        }
        self.settings.save.as_deref()
    }
}

/// What verification has found so far, and the time that it took.
#[derive(Default)]
pub(crate) struct Findings {
    errors: u64,
    listed: Vec<String>,
    spent: Duration,
}

impl Findings {
    /// Does `work`, and counts its time as verification.
    pub(crate) fn timed<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let began = Instant::now();
        let value = work(self);
        self.spent += began.elapsed();
        value
    }

    /// Counts one wrong value.
    pub(crate) fn wrong(&mut self, describe: impl FnOnce() -> String) {
        self.errors += 1;
        if self.listed.len() < LISTED {
            self.listed.push(describe());
        }
    }

    /// Gives the record its verdict.
    fn conclude(mut self, record: &mut Record) {
        record.judge(Verification::new(
            "full",
            self.errors,
            self.spent.as_secs_f64(),
        ));
        if self.errors > LISTED as u64 {
            self.listed
                .push(format!("and {} more", self.errors - LISTED as u64));
        }
        record.failure = (self.errors > 0).then(|| self.listed.join("\n"));
    }
}

/// `len` values, made in parallel from their positions and a generator. A seed gives the same
/// values with any number of threads.
pub(crate) fn generate<T: bytemuck::Pod + Send>(
    len: usize,
    seed: u64,
    value: impl Fn(usize, &mut Xoshiro256PlusPlus) -> T + Sync,
) -> Vec<T> {
    const CHUNK: usize = 1 << 16;
    let mut values = bytemuck::zeroed_vec(len);
    values
        .par_chunks_mut(CHUNK)
        .enumerate()
        .for_each(|(chunk, values)| {
            let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed.rotate_left(32) ^ chunk as u64);
            for (slot, position) in values.iter_mut().zip(chunk * CHUNK..) {
                *slot = value(position, &mut rng);
            }
        });
    values
}
