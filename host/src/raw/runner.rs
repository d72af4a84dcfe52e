//! Measured launches on raw buffers. Each: restore what the last one wrote, launch (the only timed
//! step), read, compare.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use measure::observer::Observer;
use measure::record::{DeviceInfo, Measurement, Verification, Work};
use measure::{Call, Error, Iterations, Result, measure};
use serde::Serialize;

use super::contents::Contents;
use super::expectation::{Comparison, Expectation};
use super::plan::RawPlan;
use super::record::{Checks, DesignSummary, Problem, RawRecord, Setup, State};
use crate::Design;
use crate::loaded::{Loaded, Placement};
use crate::npu::{Launch, NpuDetails, Unfinished};

/// How a design is to be launched.
pub struct RawJob<'a> {
    /// Where.
    pub placement: Placement,
    /// How often.
    pub calls: Iterations,
    /// Bytes of trace to capture; 0 for none.
    pub trace_bytes: usize,
    /// What buffers hold before each launch, by their numbers.
    pub inputs: Vec<(usize, &'a [u8])>,
    /// What they should hold after each timed one.
    pub expectations: Vec<Expectation<'a>>,
}

/// What the launches have to show beyond their record.
#[derive(Default)]
pub struct RawOutcome {
    /// The written buffers after the first wrong launch, or else after the last timed one.
    pub buffers: BTreeMap<usize, Vec<u8>>,
    /// The launch that did not finish.
    pub unfinished: Option<Unfinished>,
    /// The capture of the first launch, or of that one.
    pub trace: Option<Vec<u8>>,
}

/// Does `job` and fills in `record`; `loaded` hears of the device before the first launch, and may
/// refuse it. A launch that does not finish leaves no timing, and is both in the outcome and the
/// record's error.
pub fn launch(
    design: &Design,
    plan: &RawPlan,
    job: &RawJob,
    observer: &dyn Observer,
    loaded: impl FnOnce(&Problem, &DeviceInfo<NpuDetails>) -> Result<()>,
    record: &mut RawRecord<impl Serialize + Default>,
) -> Result<RawOutcome> {
    record.problem.buffers.clone_from(&plan.buffers);
    record.details.setup = Some(Setup {
        design: DesignSummary {
            target: plan.dataflow().generation.target,
            cores: plan.dataflow().cores.len(),
            kernel: design.kernel_name().into(),
        },
        files: design.files().clone(),
    });
    job.calls.check()?;
    plan.check_inputs(&job.inputs, observer)?;
    plan.check_expectations(&job.expectations, &job.inputs)?;
    let (device, _) = plan.load(design, &job.placement, job.trace_bytes, observer)?;
    let info = record.device.insert(device.npu.info());
    loaded(&record.problem, info)?;
    let kind = info.kind;

    let mut launches = Launches {
        device,
        job,
        contents: plan.contents(&job.inputs, &job.expectations),
        observer,
        launched: 0,
        checks: Checks::default(),
        seconds: 0.0,
        failure: None,
        outcome: RawOutcome::default(),
    };
    let samples = measure(job.calls, "Launching", observer, |call| {
        launches.launch(call)
    });
    let Launches {
        device,
        checks,
        seconds,
        failure,
        outcome,
        ..
    } = launches;

    // Whatever ended the launches, a wrong result on the way is reported.
    if checks.checked_launches > 0 {
        let has_tolerance = job.expectations.iter().any(|it| it.tolerance.is_some());
        record.judge(Verification {
            mode: if has_tolerance { "tolerance" } else { "exact" }.into(),
            errors: checks.buffers.iter().map(|it| it.errors).sum(),
            seconds,
            details: Some(checks),
        });
    }
    record.failure = failure;
    match (samples, &outcome.unfinished) {
        (Ok(samples), _) => {
            let moved = plan.buffers.iter();
            let moved = moved.map(|it| it.bytes * (usize::from(it.read) + usize::from(it.written)));
            let work = Work {
                flops: 0.0,
                bytes: moved.sum::<usize>() as f64,
            };
            (record.results).extend(Measurement::new(kind.name(), samples.hot_us, work));
            record.details.simulation = device.npu.simulation();
        }
        (Err(error), Some(launch)) => {
            if let Some(failure) = &record.failure {
                observer.warn(&format!("before the launch that did not finish: {failure}"));
            }
            record.details.unfinished = Some(State {
                state: launch.state,
                name: launch.state_name(),
            });
            record.abandon(error);
        }
        (Err(error), None) if record.failure.is_some() => {
            observer.warn(&format!("the launches ended early: {error}"));
        }
        (Err(error), None) => return Err(error),
    }
    Ok(outcome)
}

struct Launches<'a> {
    device: Loaded,
    job: &'a RawJob<'a>,
    contents: Contents<'a>,
    observer: &'a dyn Observer,
    launched: u64,
    checks: Checks,
    seconds: f64,
    failure: Option<String>,
    outcome: RawOutcome,
}

impl Launches<'_> {
    fn launch(&mut self, call: Call) -> Result<Duration> {
        self.contents.write(&mut self.device, self.launched == 0)?;
        let launch = self.device.launch(self.observer)?;
        (self.device).keep_trace(&launch, &mut self.outcome.trace, self.observer)?;
        let elapsed = match launch {
            Launch::Completed(elapsed) => elapsed,
            Launch::Unfinished(launch) => return Err(self.give_up(launch)),
        };
        self.launched += 1;
        match call {
            Call::Timed(index) if !self.job.expectations.is_empty() => self.compare(index)?,
            Call::Timed(index) if index + 1 == self.job.calls.timed => {
                self.outcome.buffers = self.contents.read(&mut self.device)?;
            }
            _ => {}
        }
        Ok(elapsed)
    }

    fn give_up(&mut self, mut launch: Unfinished) -> Error {
        if self.launched == 1 {
            launch.cause = Some(format!(
                "{}\nThe first launch did complete, so the cores may be built to stop after one",
                launch.likely_cause()
            ));
        }
        self.outcome.buffers.clear();
        self.outcome.unfinished.insert(launch).to_error()
    }

    fn compare(&mut self, timed: u64) -> Result<()> {
        let buffers = self.contents.read(&mut self.device)?;
        let started = Instant::now();
        let compare =
            |it: &Expectation| it.compare(self.contents.of(it.buffer), &buffers[&it.buffer]);
        let comparisons: Vec<_> = self.job.expectations.iter().map(compare).collect();
        self.seconds += started.elapsed().as_secs_f64();

        let describe =
            |it: &Comparison| format!("{} wrong elements of buffer {}", it.errors, it.buffer);
        let wrong = comparisons.iter().filter(|it| it.errors > 0);
        let wrong: Vec<_> = wrong.map(describe).collect();
        self.checks.checked_launches += 1;
        self.checks.failed_launches += u64::from(!wrong.is_empty());
        if self.failure.is_none() {
            (self.checks.buffers, self.outcome.buffers) = (comparisons, buffers);
            self.failure = (!wrong.is_empty())
                .then(|| format!("{} in timed launch {}", wrong.join(" and "), timed + 1));
        }
        Ok(())
    }
}
