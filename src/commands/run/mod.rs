//! The main job: run a design, time it, verify it.

mod args;
mod cpp_timing;
mod own_operands;
mod record;
mod text;

use files::output;
use host::Design;
use host::run::{Given, RunPlan};
use measure::observer::Observer;
use measure::{Error, Result};

pub(crate) use self::args::{Args, LaunchArgs};
use self::own_operands::OwnOperands;
use self::record::Record;
use self::text::Narrator;
use crate::advice;
use crate::console::Console;

pub(crate) fn run(args: &Args, console: &Console, record: &mut Record) -> Result<()> {
    let Some(xclbin) = &args.xclbin else {
        return Err(Error::input("-x is needed"));
    };
    console.set_strict(args.launch.strict);
    let design = Design::open_kernel(xclbin, args.instr.as_deref(), args.kernel.as_deref())?;
    let own = args
        .a
        .as_deref()
        .zip(args.b.as_deref())
        .map(|(a, b)| OwnOperands::open(a, b))
        .transpose()?;
    let mut given = Given {
        m: args.m,
        k: args.inner,
        n: args.n,
        tile: [args.trows, args.tinner, args.tcolumns],
        trace_bytes: args.trace_bytes,
        force: args.force,
        ..args.launch.given(&args.types)
    };
    if let Some(own) = &own {
        record.details.extra.operands = Some(own.files());
        own.supply_sizes(&mut given)?;
    }
    let plan = RunPlan::new(&design, &given);
    prepare_outputs(args, &plan, console)?;

    let calls = measure::Iterations {
        warmup: args.warmup,
        timed: args.iters,
    };
    let mut job = args.launch.job(&plan, calls, args.inject);
    job.operands = own
        .map(|own| own.convert(plan.problem.dtype_in, console))
        .transpose()?;
    job.placement.simulated.profile = args.profile;
    job.save.clone_from(&args.save);

    let narrator = Narrator {
        console,
        args,
        design: &design,
        plan: &plan,
    };
    let outcome = host::run::run(
        &design,
        &plan,
        &job,
        console,
        &mut |event| narrator.event(event),
        record,
    )?;
    record.error = record.error.take().map(advice::add);
    let traced = outcome.trace.map_or(Ok(()), |capture| {
        trace::write_dump(&args.trace_file, &capture)?;
        if let Some(warning) = trace::capture_warning(&capture) {
            console.warn(&warning);
        }
        let workload = plan.analysis.workload();
        args.after_trace.report(
            &capture,
            design.stream(),
            workload.as_ref(),
            console,
            &mut record.details.extra.trace_summary,
        )
    });
    narrator.ending(&outcome.ending, record);
    traced
}

fn prepare_outputs(args: &Args, plan: &RunPlan, console: &Console) -> Result<()> {
    args.after_trace.check(args.trace_bytes > 0)?;
    match (args.trace_bytes, plan.analysis.dataflow().traces.is_empty()) {
        (0, _) => {}
        (_, true) => {
            console.warn("-t was given, but these instructions set up no trace, so none is written")
        }
        (_, false) => output::check_writable(&args.trace_file)?,
    }
    args.save.as_deref().map_or(Ok(()), output::prepare_folder)
}
