//! Runs one point, and makes its record.

use std::sync::{Mutex, PoisonError};

use host::Design;
use host::run::{Given, ProblemKeys, RunPlan, RunRecord};
use measure::Result;
use measure::observer::Observer;
use measure::record::{DeviceKind, Verdict};

use super::args::Args;
use super::point::{self, Point, Prepared};
use super::record::{Label, POINT_WORKLOAD, PointResult};
use super::reproduce;
use crate::advice;
use crate::console::Console;
use crate::layout::printable;

pub(super) fn run(point: &Point, args: &Args, console: &Console) -> PointResult {
    let mut record = RunRecord::<Label>::new(POINT_WORKLOAD);
    record.details.extra.name = point.name.clone();
    record.problem.sizes = point.place().map(|place| place.shape.into());
    let observer = AtPoint {
        console,
        point,
        warnings: Mutex::default(),
    };
    let outcome = (point.prepare(args, console)).and_then(|prepared| match prepared {
        Prepared::Ready(design) => launch(&design, point, args, &observer, &mut record),
        Prepared::Illegal(reason) => {
            record.details.extra.skipped = Some(reason);
            Ok(())
        }
    });
    if let Err(error) = outcome {
        record.abandon(error);
    }
    record.warnings = (observer.warnings.into_inner()).unwrap_or_else(PoisonError::into_inner);
    record.error = record.error.take().map(advice::add);
    if record.verdict == Verdict::Fail {
        record.results.clear();
    }
    if matches!(record.verdict, Verdict::Fail | Verdict::Error) {
        record.reproduce = Some(reproduce::command(point, args));
    }
    PointResult::new(record)
}

/// The problem and the kind of device that [`run`] would record; `None` if it would time nothing.
pub(super) fn foresee(
    point: &Point,
    args: &Args,
    console: &Console,
) -> Option<(ProblemKeys, DeviceKind)> {
    let Ok(Prepared::Ready(design)) = point.prepare(args, console) else {
        return None;
    };
    let plan = plan(&design, point, args);
    host::run::foresee(&design, &plan, &args.launch.job(&plan, args.calls(), None))
}

fn plan(design: &Design, point: &Point, args: &Args) -> RunPlan {
    let shape = point.place().map(|place| place.shape);
    let given = Given {
        m: shape.map(|shape| shape.m),
        k: shape.map(|shape| shape.k),
        n: shape.map(|shape| shape.n),
        ..args.launch.given(&args.types)
    };
    RunPlan::new(design, &given)
}

fn launch(
    design: &Design,
    point: &Point,
    args: &Args,
    observer: &dyn Observer,
    record: &mut RunRecord<Label>,
) -> Result<()> {
    let plan = plan(design, point, args);
    let label = &mut record.details.extra;
    label.skipped = point::other_work(&plan.analysis).filter(|_| args.recursive);
    if label.skipped.is_some() {
        return Ok(());
    }
    if let Some(place) = point.place() {
        point::check_axes(&plan, place, args)?;
    }
    label.array_columns = Some(point::columns_of(&plan.analysis)).filter(|&count| count > 0);
    label.estimated_cycles = plan.analysis.workload().map(|it| it.estimate().cycles);

    let job = args.launch.job(&plan, args.calls(), None);
    let asked = record.problem;
    let ran = host::run::run(design, &plan, &job, observer, &mut |_| {}, record);
    // A design that did not run as the default problem has nothing to do with it.
    let has_failed = record.verdict == Verdict::Fail || record.results.is_empty();
    if has_failed && !plan.assumed.is_empty() {
        record.problem.form = None;
        if plan.analysis.product.is_err() {
            record.problem = asked;
        }
    }
    ran.map(drop)
}

/// The console while a point runs. It keeps the point's warnings, and says whose they are.
struct AtPoint<'a> {
    console: &'a Console,
    point: &'a Point,
    warnings: Mutex<Vec<String>>,
}

impl Observer for AtPoint<'_> {
    fn begin(&self, label: &str, steps: u64) {
        self.console.begin(label, steps);
    }

    fn advance(&self, steps: u64) {
        self.console.advance(steps);
    }

    fn end(&self) {
        self.console.end();
    }

    fn notice(&self, text: &str) {
        self.console.notice(text);
    }

    fn warn(&self, text: &str) {
        let mut warnings = self.warnings.lock().unwrap_or_else(PoisonError::into_inner);
        if !warnings.iter().any(|seen| seen == text) {
            warnings.push(text.into());
        }
        match self.point.place() {
            // What holds for a design at one size mostly holds at all, and is shown once.
            Some(_) => self.console.warn(text),
            None => (self.console).warn(&format!("{}: {text}", printable(&self.point.name))),
        }
    }

    fn is_strict(&self) -> bool {
        self.console.is_strict()
    }

    fn is_cancelled(&self) -> bool {
        self.console.is_cancelled()
    }
}
