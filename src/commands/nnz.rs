//! The `nnz` command, with the flags and the columns of hipSPARSE's test.

use benchmarks::harness::Harness;
use benchmarks::nnz::{Nnz, Problem};
use kernels::nnz::Direction;
use kernels::{Precision, nnz};
use measure::record::{Record, Verdict};
use measure::{Error, Result};

use super::gpu_options::{GpuOptions, LoopOptions, print_csv, print_results, print_verdict};
use crate::baseline;
use crate::console::{Console, say};
use crate::paths::{Declare, Paths};

const EXAMPLES: &str = "\
Examples:
  npu-matmul nnz -m 16384 -n 16384 --compare
  npu-matmul nnz -r z -m 1000 -n 50000 --lda 1024 --dirA 1 --density 0.01";

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub(crate) struct Args {
    /// The number of rows
    #[arg(short = 'm', long, default_value_t = 128, value_name = "M")]
    sizem: i64,
    /// The number of columns
    #[arg(short = 'n', long, default_value_t = 128, value_name = "N")]
    sizen: i64,
    /// The distance between the starts of columns [default: M]
    #[arg(long)]
    lda: Option<i64>,
    /// What to count: 0 for each row, 1 for each column
    #[arg(long = "dirA", alias = "dir-a", default_value = "0", value_name = "0|1", value_parser = direction)]
    direction: Direction,
    /// The chance that an element is not zero
    #[arg(long, default_value_t = 0.2, value_parser = fraction)]
    density: f64,
    /// Taken so that a hipsparse-bench command line runs.
    #[arg(short = 'f', long = "function", hide = true, value_parser = ["nnz"])]
    _function: Option<String>,
    #[command(flatten)]
    gpu: GpuOptions,
    #[command(flatten)]
    calls: LoopOptions,
}

impl Declare for Args {
    fn declare(&self, paths: &mut Paths) {
        paths.writes_in(self.gpu.save.as_ref(), &["a.npy", "c.npy"]);
    }
}

fn direction(text: &str) -> Result<Direction, String> {
    match text.parse::<i64>() {
        Ok(number) => Direction::try_from(number).map_err(|error| error.to_string()),
        Err(_) => text
            .parse()
            .map_err(|_| "expected 0, 1, row or column".into()),
    }
}

fn fraction(text: &str) -> Result<f64, &'static str> {
    let number = text
        .parse()
        .ok()
        .filter(|number| (0.0..=1.0).contains(number));
    number.ok_or("expected a number from 0 to 1")
}

pub(crate) fn run(args: &Args, console: &Console, record: &mut Record<Nnz>) -> Result<()> {
    let (m, n) = (args.sizem, args.sizen);
    let shape = nnz::Problem::new(args.direction, m, n, args.lda.unwrap_or(m));
    let problem = Problem {
        precision: args.gpu.precision.unwrap_or(Precision::S),
        shape: shape.map_err(Error::input)?,
        density: args.density,
        pointer_mode: args.calls.pointer_mode,
    };
    let backend = args.gpu.open(console, record)?;
    baseline::admit(console, &problem, backend.info().kind, &[])?;
    let options = &args.calls.options(&args.gpu);
    let harness = Harness {
        options,
        backend: &backend,
        observer: console,
    };
    benchmarks::nnz::run(&problem, args.calls.verify, harness, record)?;
    let columns = columns(&problem, record);
    if args.calls.csv {
        print_csv(console, record, &columns);
        return Ok(());
    }
    let (mut names, mut values) = (Vec::new(), Vec::new());
    for (name, value) in &columns {
        let width = name.len().max(value.len());
        names.push(format!("{name:>width$}"));
        values.push(format!("{value:>width$}"));
    }
    say!(console, "{}\n{}", names.join("  "), values.join("  "));
    print_results(console, record, &record.details.conditions);
    print_verdict(console, record);
    Ok(())
}

/// hipSPARSE's columns for our kernel.
fn columns(problem: &Problem, record: &Record<Nnz>) -> [(&'static str, String); 13] {
    let (shape, ours) = (problem.shape, record.results.first());
    let total = record.details.nnz.map(|total| total.to_string());
    let figure = |figure: Option<f64>| figure.map_or("-".into(), |figure| format!("{figure:.4}"));
    let verified = if record.verdict == Verdict::Pass {
        "yes"
    } else {
        "no"
    };
    [
        ("M", shape.m.to_string()),
        ("N", shape.n.to_string()),
        ("LD", shape.lda.to_string()),
        ("nnz", total.unwrap_or_default()),
        ("dir", shape.direction.to_string()),
        ("GB/s", figure(ours.map(|ours| ours.gbps))),
        ("msec", figure(ours.map(|ours| ours.stats.median_us / 1e3))),
        (
            "iters",
            ours.map_or(0, |ours| ours.samples_us.len()).to_string(),
        ),
        ("verified", verified.into()),
        ("function", "nnz".into()),
        ("ctype", problem.precision.to_string()),
        ("itype", "i32".into()),
        ("jtype", "i32".into()),
    ]
}
