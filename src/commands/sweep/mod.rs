//! `sweep`: runs, verifies and times many designs, keeping each result as it comes.

mod args;
mod build;
mod folder;
mod journal;
pub(super) mod plot;
mod point;
mod record;
mod reproduce;
mod summary;
mod table;

use std::collections::HashMap;

use files::output;
use host::run::{Given, RunPlan, RunRecord, XrtDevice};
use measure::device::Request;
use measure::observer::{Observer, Task};
use measure::record::{DeviceKind, Record, Verdict};
use measure::{Error, ErrorKind, Result};
use serde_json::{Value, json};

pub(crate) use self::args::Args;
use self::journal::Journal;
use self::point::{Point, Prepared};
use self::record::{Label, POINT_WORKLOAD, PointResult, Sweep};
use crate::advice;
use crate::console::{Console, say};
use crate::invocation;
use crate::paths::{Declare, Paths};

/// Flags that may change between a sweep and its resumption, as they change no point's result.
const INCIDENTAL_FLAGS: [&str; 9] = [
    "--label",
    "--json",
    "--junit",
    "--baseline",
    "--threshold",
    "--csv",
    "--timeout",
    "--build-timeout",
    "--bandwidth",
];

const JOURNAL: &str = "journal.jsonl";
const BUILD_LOG: &str = "build.log";

impl Declare for Args {
    fn declare(&self, paths: &mut Paths) {
        // What keeps the points from being listed is reported when the sweep starts.
        for point in point::list(self, &()).unwrap_or_default() {
            paths.reads(&point.files(self));
        }
        paths.reports([&self.table()]);
        paths.writes_in(Some(&self.out), &[JOURNAL, BUILD_LOG]);
        paths.writes_in(Some(&self.out), &plot::FILES);
    }
}

pub(crate) fn run(args: &Args, console: &Console, record: &mut Record<Sweep>) -> Result<()> {
    console.set_strict(args.launch.placement.strict);
    let points = point::list(args, console)?;
    args.calls().check()?;
    if let (Some(shape), None) = (points[0].shape(), &args.xclbin) {
        point::generate(args, shape).map(drop)?;
    }
    let csv = args.table();
    output::prepare_folder(&args.out)?;
    output::check_writable(&csv)?;
    let (mut journal, earlier) =
        Journal::open(&args.out.join(JOURNAL), &settings(args), args.restart)?;
    let mut earlier: HashMap<_, _> = earlier
        .into_iter()
        .map(|point| (point.name.clone(), point))
        .collect();
    if !earlier.is_empty() {
        console.notice(&format!(
            "resuming a sweep that got through {}",
            summary::count_of_points(earlier.len())
        ));
    }

    let task = Task::begin(console, "Sweeping", points.len() as u64);
    let write_table =
        |points: &[PointResult]| output::write(&csv, |out| table::write(points, args.iters, out));
    let outcome = points.iter().try_for_each(|point| {
        console.checkpoint()?;
        let kept = earlier
            .remove(&point.name())
            .filter(|result| still_holds(point, result, args));
        let is_new = kept.is_none();
        let result = kept.unwrap_or_else(|| run_point(point, args, console));
        say!(
            console,
            "{}{}",
            summary::line(&result),
            if is_new { "" } else { " (kept)" }
        );
        let stop = reason_to_stop(&result, &record.details.points, args);
        let saved = if is_new { journal.add(&result) } else { Ok(()) };
        record.details.points.push(result);
        task.advance(1);
        saved.and_then(|()| {
            if is_new {
                write_table(&record.details.points)
            } else {
                Ok(())
            }
        })?;
        stop.map_or(Ok(()), Err)
    });
    drop(task);

    let verdict = summary::conclude(record, points.len(), console);
    let drawn = write_table(&record.details.points)
        .and_then(|()| plot::draw(&record.details.points, args.bandwidth, &args.out));
    if let Err(error) = outcome {
        // A wrong point must not hide that the rest were never run.
        record.abandon(error);
        return drawn;
    }
    say!(
        console,
        "Wrote {}{}.",
        csv.display(),
        if record.results.is_empty() {
            String::new()
        } else {
            format!(", and plots in {}", args.out.display())
        }
    );
    drawn?;
    journal.finish()?;
    verdict
}

fn run_point(point: &Point, args: &Args, console: &Console) -> PointResult {
    let mut record = RunRecord::<Label>::new(POINT_WORKLOAD);
    let shape = point.shape();
    record.details.extra.name = point.name();
    record.problem.sizes = shape.map(Into::into);
    let outcome = point
        .prepare(args, console)
        .and_then(|prepared| match prepared {
            Prepared::Illegal(reason) => {
                record.details.extra.skipped = Some(reason);
                Ok(())
            }
            Prepared::Ready(design) => {
                let given = Given {
                    m: shape.map(|shape| shape.m),
                    k: shape.map(|shape| shape.k),
                    n: shape.map(|shape| shape.n),
                    ..args.launch.given(&args.types)
                };
                let plan = RunPlan::new(&design, &given);
                let job = args.launch.job(&plan, args.calls(), None);
                let asked = record.problem;
                let ran = host::run::run(&design, &plan, &job, console, &mut |_| {}, &mut record);
                // A design that was never loaded has nothing to do with the default problem.
                if record.device.is_none() && !plan.assumed.is_empty() {
                    record.problem = asked;
                }
                ran.map(drop)
            }
        });
    if let Err(error) = outcome {
        record.abandon(error);
    }
    record.error = record.error.take().map(advice::add);
    if record.verdict == Verdict::Fail {
        record.results.clear();
    }
    if matches!(record.verdict, Verdict::Fail | Verdict::Error) {
        record.reproduce = Some(reproduce::command(point, args));
    }
    PointResult::new(record)
}

/// Whether a result from the journal can stand: it reached a verdict, on the same files.
fn still_holds(point: &Point, result: &PointResult, args: &Args) -> bool {
    let same_files = || match point.prepare(args, &()) {
        Ok(Prepared::Ready(design)) => result
            .setup
            .as_ref()
            .is_some_and(|setup| setup.files == *design.files()),
        Ok(Prepared::Illegal(_)) => true,
        Err(_) => false,
    };
    // A build may have cleaned away its earlier files, and making them again is what costs.
    result.verdict != Verdict::Error && (args.build.is_some() || same_files())
}

/// After which errors no later point can do better.
fn reason_to_stop(result: &PointResult, earlier: &[PointResult], args: &Args) -> Option<Error> {
    let error = result.error.as_ref()?;
    let on_npu = |point: &PointResult| point.ran_on(DeviceKind::Npu);
    let index = if let Request::Index(index) = args.launch.placement.device {
        index
    } else {
        0
    };
    if matches!(error.kind(), ErrorKind::Device | ErrorKind::Machine)
        && (on_npu(result) || earlier.iter().any(on_npu))
        && let Err(cause) = XrtDevice::open(index)
    {
        return Some(
            Error::device(format!("the NPU vanished at {}: {cause}", result.name)).with_remedy(
                "reload the amdxdna driver or reboot, then repeat the command to resume",
            ),
        );
    }
    matches!(error.kind(), ErrorKind::Machine | ErrorKind::Interrupted).then(|| error.clone())
}

/// What a resumed sweep must share with the one that it resumes.
fn settings(args: &Args) -> Value {
    let mut kept = Vec::new();
    let mut words = invocation::arguments().into_iter();
    while let Some(word) = words.next() {
        let flag = word.split('=').next().unwrap_or_default();
        if INCIDENTAL_FLAGS.contains(&word.as_str()) {
            words.next();
        } else if !INCIDENTAL_FLAGS.contains(&flag) && flag != "--restart" {
            kept.push(word);
        }
    }
    json!({ "arguments": kept, "device": args.launch.placement.device.to_string() })
}
