//! A measured and verified run, from loading the design to the verdict in its record.

use measure::Result;
use measure::device::Choice;
use measure::observer::Observer;
use measure::record::{DeviceKind, Measurement, Work};
use serde::Serialize;

use super::fit::Fit;
use super::job::{Ending, Event, Job, Outcome};
use super::launches::Launches;
use super::plan::RunPlan;
use super::record::{ProblemKeys, RunRecord, Setup, UnfinishedLaunch};
use super::session::Session;
use crate::Design;

/// Runs `job` and fills in `record`. A launch that does not finish leaves no timing, and is both
/// an [`Ending`] and the record's error.
pub fn run(
    design: &Design,
    plan: &RunPlan,
    job: &Job,
    observer: &dyn Observer,
    narrate: &mut dyn FnMut(Event),
    record: &mut RunRecord<impl Serialize + Default>,
) -> Result<Outcome> {
    let (problem, launched) = (job.product(&plan.problem), plan.problem.shape);
    record.problem = problem_keys(plan, job);
    record.details.fit = (problem.shape != launched).then(|| Fit::new(launched, problem.shape));
    record.details.setup = Some(Setup {
        design: plan.summary(design),
        files: design.files().clone(),
        seed: job.settings.seed,
        init: match job.from_files {
            true => "files".into(),
            false => job.init.to_string(),
        },
    });
    job.calls.check()?;
    let choice = job.placement.choose(design, plan, observer)?;
    let operand_bytes: f64 = problem
        .operand_bytes()
        .iter()
        .map(|&bytes| bytes as f64)
        .sum();
    // A failure is diagnosed with the previous launch's matrices and a second C at hand.
    let host_bytes = if job.verify {
        2.0 * operand_bytes + verify::memory_needed(&problem)
    } else {
        operand_bytes
    };
    let session = Session::open(design, plan, &job.placement, choice, host_bytes)?;
    let device = record.device.insert(session.loaded.npu.info());
    narrate(Event::Loaded(device));

    let mut launches = Launches::new(session, design, plan, job, observer, narrate);
    let outcome = launches.launch_all();
    let Launches {
        tally,
        simulation,
        trace,
        unfinished,
        ..
    } = launches;
    let kind = device.kind;
    record.details.simulation = simulation;
    // Whatever ends the run, a wrong result that it met on the way is reported.
    let judged = tally.conclude(record);
    let ending = match (outcome, unfinished) {
        (Ok(samples_us), _) => {
            let work = Work {
                flops: 2.0 * problem.shape.macs(),
                bytes: operand_bytes,
            };
            record
                .results
                .extend(Measurement::new(kind.name(), samples_us, work));
            if let (Some((fault, _)), Ending::Passed(_)) = (job.placement.simulated.fault, &judged)
            {
                observer.warn(&format!(
                    "the injected fault `{fault}` does not show with these operands; it does with the default ones"
                ));
            }
            judged
        }
        (Err(error), Some((launch, arrival))) => {
            if let Some(failure) = &record.failure {
                observer.warn(&format!("before the launch that did not finish: {failure}"));
            }
            record.details.unfinished = Some(UnfinishedLaunch {
                state: launch.state,
                name: launch.state_name(),
                arrival: arrival.clone(),
            });
            record.abandon(error);
            Ending::Unfinished(launch, arrival)
        }
        (Err(error), None) if record.failure.is_some() => {
            observer.warn(&format!("the run ended early: {error}"));
            judged
        }
        (Err(error), None) => return Err(error),
    };
    Ok(Outcome { ending, trace })
}

/// The problem and the kind of device that [`run`] would record; `None` if it would refuse the job.
pub fn foresee(design: &Design, plan: &RunPlan, job: &Job) -> Option<(ProblemKeys, DeviceKind)> {
    let kind = match job.placement.choose(design, plan, &()).ok()? {
        Choice::Hardware(_) => DeviceKind::Npu,
        Choice::Software => DeviceKind::Sim,
    };
    Some((problem_keys(plan, job), kind))
}

fn problem_keys(plan: &RunPlan, job: &Job) -> ProblemKeys {
    ProblemKeys {
        sizes: Some(job.product(&plan.problem).shape.into()),
        ..plan.problem_keys()
    }
}
