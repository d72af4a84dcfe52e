//! `sweep`: runs, verifies and times many designs, keeping each result as it comes.

mod args;
mod bars;
mod build;
mod candidates;
mod gate;
mod grid;
mod journal;
mod labels;
mod page;
mod pairing;
mod plot;
mod point;
mod ranking;
mod record;
mod reproduce;
mod running;
mod summary;
mod table;
mod tree;

use std::collections::HashMap;
use std::path::PathBuf;

use files::output;
use host::run::XrtDevice;
use measure::device::Request;
use measure::observer::{Observer, Task};
use measure::record::{DeviceKind, Record, Verdict};
use measure::{Error, ErrorKind, Result};
use serde_json::{Value, json};

pub(crate) use self::args::Args;
use self::journal::Journal;
use self::point::{Listing, Point, Prepared};
use self::record::{PointResult, Sweep};
use crate::baseline::Baseline;
use crate::console::{Console, say};
use crate::exit::Exit;
use crate::invocation;
use crate::layout::printable;
use crate::paths::{Declare, Paths};
use crate::report::Gated;

/// Flags that may change between a sweep and its resumption, as they change no point's result.
const INCIDENTAL_FLAGS: [&str; 10] = [
    "--markdown",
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

const WORKLOAD: &str = "sweep";
const JOURNAL: &str = "journal.jsonl";
const BUILD_LOG: &str = "build.log";

/// A sweep's flags and what they come to, which is worked out once.
struct Plan<'a> {
    args: &'a Args,
    /// What keeps the points from being listed is reported when the sweep starts.
    listing: Result<Listing>,
    /// The baseline, and the slowdown that it allows.
    gate: Option<(PathBuf, f64)>,
}

impl Declare for Plan<'_> {
    fn declare(&self, paths: &mut Paths) {
        let args = self.args;
        for point in self.listing.iter().flat_map(|listing| &listing.points) {
            paths.reads(&point.files(args));
        }
        paths.reads(self.gate.iter().map(|(baseline, _)| baseline));
        paths.reports([&args.table()].into_iter().chain(&args.markdown));
        paths.writes_in(Some(&args.out), &[JOURNAL, BUILD_LOG]);
        paths.writes_in(Some(&args.out), &plot::FILES);
    }
}

pub(crate) fn execute(command: &Gated<Args>) -> Exit {
    let (mut frame, args) = command.frame();
    let plan = Plan {
        args,
        listing: Listing::of(args, &Console::new(true)),
        gate: frame.take_gate(),
    };
    frame.execute(WORKLOAD, &plan, run)
}

/// Writes the page of `--markdown` however the sweep ends.
fn run(plan: &Plan, console: &Console, record: &mut Record<Sweep>) -> Result<()> {
    let args = plan.args;
    if plan.listing.is_ok() && !args.only_ranks() {
        output::prepare_folder(&args.out)?;
    }
    let Some(path) = &args.markdown else {
        return attempt(plan, console, record);
    };
    let write = |page: &str| output::write(path, |out| out.write_all(page.as_bytes()));
    output::check_writable(path)?;
    if output::is_replaceable(path) {
        write(page::UNFINISHED)?;
    }
    let outcome = attempt(plan, console, record);
    let written = write(&page::render(record, outcome.as_ref().err()));
    outcome.and(written)
}

fn attempt(plan: &Plan, console: &Console, record: &mut Record<Sweep>) -> Result<()> {
    let args = plan.args;
    console.set_strict(args.launch.placement.strict);
    let listing = plan.listing.as_ref().map_err(Error::clone)?;
    let gate = match &plan.gate {
        Some(_) if args.only_ranks() => {
            let error =
                Error::input("--tile all alone runs nothing, so --baseline has nothing to gate");
            return Err(error.with_remedy("add --best N"));
        }
        Some((path, threshold)) => Some((Baseline::open(path, WORKLOAD)?, *threshold)),
        None => None,
    };
    for file in &listing.unpaired {
        let (path, reason) = (printable(&file.path), printable(&file.reason));
        console.warn(&format!("{path} {reason}, so it is left out"));
    }
    record.details.unpaired = listing.unpaired.clone();
    record.details.candidates = listing.candidates.clone();
    for table in candidates::tables(&listing.candidates) {
        say!(console, "{}\n", table.text());
    }
    if let Some(caveat) = candidates::caveat(&listing.candidates) {
        say!(console, "{caveat}");
    }
    if listing.points.is_empty() {
        return Err(tree::nothing_at(&args.paths(), args.recursive));
    }
    if args.only_ranks() {
        return conclude_ranking(listing, args, console);
    }
    if let Some((baseline, _)) = &gate {
        gate::admit(baseline, &listing.points, args, console)?;
    }
    let measured = measure(&listing.points, args, console, record);
    // A sweep that was cut short would show the rest of the baseline as gone.
    let can_be_gated = record.error.is_none() && !record.results.is_empty();
    let gated = gate
        .filter(|_| can_be_gated)
        .map_or(Ok(()), |(baseline, threshold)| {
            gate::apply(&baseline, threshold, console, record)
        });
    measured.and(gated)
}

fn conclude_ranking(listing: &Listing, args: &Args, console: &Console) -> Result<()> {
    // A shape with no legal tile has one point, of the smallest.
    let mut faults = listing.points.iter().filter_map(|point| {
        let (shape, reason) = (point.place()?.shape, point.illegality(args)?);
        Some(format!(
            "{shape} has no legal tile: with the smallest, {reason}"
        ))
    });
    if listing.candidates.is_empty() {
        return Err(Error::input(faults.next().unwrap_or_default()));
    }
    faults.for_each(|fault| console.warn(&fault));
    console.notice("nothing was run; --best N measures the first N");
    let rows = candidates::cells(&listing.candidates);
    let write = |path| output::write(path, |out| table::write_rows(rows, out));
    args.csv.as_deref().map_or(Ok(()), write)
}

fn measure(
    points: &[Point],
    args: &Args,
    console: &Console,
    record: &mut Record<Sweep>,
) -> Result<()> {
    if args.xclbin.is_none() && args.has_tile_axis() {
        console.notice(
            "generated designs run npu-matmul's own kernel, not a toolchain's; to measure yours, \
             give --build, -x and -i",
        );
    }
    if args.all_tiles() && args.build.is_some() {
        console.notice("tiles that mlir-aie refuses are passed over; name one to build it anyway");
    }
    let csv = args.table();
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

    let longest = points.iter().map(|point| point.name.chars().count()).max();
    let width = longest.unwrap_or(0).clamp(24, 64);
    let task = Task::begin(console, "Sweeping", points.len() as u64);
    let write_table =
        |points: &[PointResult]| output::write(&csv, |out| table::write(points, args.iters, out));
    let outcome = points.iter().try_for_each(|point| {
        console.checkpoint()?;
        let kept = earlier
            .remove(&point.name)
            .filter(|result| still_holds(point, result, args));
        let is_new = kept.is_none();
        let result = kept.unwrap_or_else(|| running::run(point, args, console));
        say!(
            console,
            "{}{}",
            summary::line(&result, width),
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
        if !record
            .details
            .points
            .iter()
            .any(|point| point.speed().is_some())
        {
            String::new()
        } else {
            format!(", and plots in {}", args.out.display())
        }
    );
    drawn?;
    journal.finish()?;
    verdict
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
