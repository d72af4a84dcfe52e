//! The main job: run a design, time it, verify it.

mod args;
mod cpp_timing;
mod own_operands;
mod record;
mod text;

use files::output;
use host::Design;
use host::run::{Given, RunPlan};
use measure::{Error, Result};

pub(crate) use self::args::{Args, LaunchArgs};
use self::own_operands::OwnOperands;
use self::record::Record;
use self::text::Narrator;
use crate::console::Console;
use crate::{advice, baseline};

pub(crate) fn run(args: &Args, console: &Console, record: &mut Record) -> Result<()> {
    let Some(xclbin) = &args.xclbin else {
        return Err(Error::input("-x is needed"));
    };
    console.set_strict(args.launch.placement.strict);
    let design = Design::open_kernel(xclbin, args.instr.as_deref(), args.kernel.as_deref())?;
    let own = OwnOperands::open(args)?;
    record.details.extra.operands = own.files();
    let mut given = Given {
        tile: [args.trows, args.tinner, args.tcolumns],
        trace_bytes: args.trace.trace_bytes,
        force: args.force,
        ..args.launch.given(&args.types)
    };
    own.supply_sizes(&mut given);
    let plan = RunPlan::new(&design, &given);
    prepare_outputs(args, &plan, console)?;

    let calls = measure::Iterations {
        warmup: args.warmup,
        timed: args.iters,
    };
    let mut job = args.launch.job(&plan, calls, args.inject);
    own.supply(&mut job, &plan, console)?;
    job.placement.simulated.profile = args.profile;
    job.save.clone_from(&args.save);

    if console.baseline.get().is_some()
        && let Some((problem, device)) = host::run::foresee(&design, &plan, &job)
    {
        baseline::admit(console, &problem, device, &[])?;
    }

    let narrator = Narrator {
        console,
        args,
        design: &design,
        plan: &plan,
        product: job.product(&plan.problem).shape,
    };
    let outcome = host::run::run(
        &design,
        &plan,
        &job,
        console,
        &mut |event| narrator.event(event),
        record,
    )
    .map_err(|error| own_operands::advise_fitting(error, args, &plan))?;
    record.error = record.error.take().map(advice::add);
    let traced = outcome.trace.map_or(Ok(()), |capture| {
        let summary = &mut record.details.extra.trace_summary;
        (args.trace).report(&capture, &design, &plan.analysis, console, summary)
    });
    narrator.ending(&outcome.ending, record);
    traced
}

fn prepare_outputs(args: &Args, plan: &RunPlan, console: &Console) -> Result<()> {
    args.trace.prepare(plan.analysis.dataflow(), console)?;
    args.save.as_deref().map_or(Ok(()), output::prepare_folder)
}
