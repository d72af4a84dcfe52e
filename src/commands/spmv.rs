//! The `spmv` command.

use std::path::PathBuf;

use benchmarks::harness::{Backend, Harness};
use benchmarks::spmv;
use benchmarks::spmv::{Kind, MatrixSource, Outcome, Problem, SetupRival, Spmv};
use clap::builder::{PathBufValueParser, TypedValueParser};
use measure::Result;
use measure::memory::human_size;
use measure::record::{Record, Verdict};

use super::gpu_options::{GpuOptions, print_results, print_verdict};
use crate::baseline;
use crate::console::{Console, say};
use crate::paths::{Declare, Paths};

/// The timed products of each kind, unless `--iters` says otherwise.
const GPU_ITERATIONS: u64 = 2000;
const CPU_ITERATIONS: u64 = 20;

const AFTER_HELP: &str = "\
Generators (gen:NAME[:SIZE[:DENSITY]]):
  stencil5, stencil27             SIZE is the side of the grid
  uniform, power-law, web, band   SIZE is the rows, DENSITY the entries drawn for a row
  mesh, mesh-curve, mesh-random   SIZE is the nodes along a side, DENSITY the unknowns of a node

Examples:
  npu-matmul spmv matrix.mtx --compare
  npu-matmul spmv matrix.mtx.gz cusparse cusp merge -r d
  npu-matmul spmv gen:stencil27:100 auto vector --iters 100";

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// A Matrix Market file, plain or gzipped, or a generator such as gen:stencil5:1024
    #[arg(
        value_name = "FILE.mtx",
        value_parser = PathBufValueParser::new().try_map(<MatrixSource as TryFrom<PathBuf>>::try_from),
    )]
    matrix: MatrixSource,

    /// The kernels to run: auto (the default), row, vector, dynamic, merge, slices, panels,
    /// cusparse; or cusp, cusp1, cusp2, light_vec, light_warp, cub_merge, merge_genl
    #[arg(value_name = "KIND")]
    kinds: Vec<Kind>,

    /// Timed products of each kind [default: 2000 on a GPU, 20 on the CPU]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    iters: Option<u64>,

    /// Cold products before those; on a GPU each starts with an empty cache
    #[arg(long, value_name = "N", default_value_t = 3)]
    warmup: u64,

    /// The seed of the random x, and of a generated matrix
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,

    #[command(flatten)]
    gpu: GpuOptions,
}

impl Declare for Args {
    fn declare(&self, paths: &mut Paths) {
        if let MatrixSource::File(matrix) = &self.matrix {
            paths.reads([matrix]);
        }
        paths.writes_in(self.gpu.save.as_ref(), &spmv::SAVED_FILES);
    }
}

pub(crate) fn run(args: &Args, console: &Console, record: &mut Record<Spmv>) -> Result<()> {
    let backend = args.gpu.open(console, record)?;
    let iterations = args.iters.unwrap_or(match backend {
        Backend::Cuda(_) => GPU_ITERATIONS,
        Backend::Cpu => CPU_ITERATIONS,
    });
    let options = &args.gpu.options(args.warmup, iterations, args.seed);
    let harness = Harness {
        options,
        backend: &backend,
        observer: console,
    };
    spmv::run(
        &args.matrix,
        &args.kinds,
        args.gpu.precision,
        harness,
        &|problem, kinds| baseline::admit(console, problem, backend.info().kind, kinds),
        record,
    )?;
    if let Some(Problem {
        matrix,
        precision,
        size: Some(size),
    }) = &record.problem.known
    {
        let (rows, cols, nnz) = (size.rows, size.cols, size.nnz);
        say!(
            console,
            "Matrix: {matrix}, {rows} rows, {cols} columns, {nnz} entries, {precision}"
        );
    }
    print_results(console, record, &record.details.conditions);
    let rival = record.details.setup_rival.as_ref();
    if rival.is_some() {
        say!(
            console,
            "GB/s counts the bytes of CSR, so a smaller layout can pass the ceiling."
        );
    }
    for result in &record.results {
        print_kind(console, &result.name, &result.details.own, rival);
    }
    say!(console);
    print_verdict(console, record);
    Ok(())
}

fn print_kind(console: &Console, name: &str, outcome: &Outcome, rival: Option<&SetupRival>) {
    let size = human_size(outcome.matrix_bytes as f64);
    say!(console, "\n{name}: {} ({size})", outcome.kernel);
    let sum = match outcome.y_sum {
        [re, 0.0] => format!("{re:.9e}"),
        [re, im] => format!("{re:.9e}{im:+.9e}i"),
    };
    say!(
        console,
        "  sum of y {sum}; difference from the CPU product: sum {:.2e}, mean {:.2e}; {}",
        outcome.difference_sum,
        outcome.difference_mean,
        if outcome.verdict == Verdict::Pass {
            "right"
        } else {
            "WRONG"
        }
    );
    let repaid = match (rival, outcome.repaid_after) {
        (None, _) => ", nothing to repay".into(),
        (Some(rival), _) if rival.name == name => String::new(),
        (Some(rival), None) => format!(", never repaid against {}", rival.name),
        (Some(rival), Some(count)) => {
            format!(", repaid after {count} products against {}", rival.name)
        }
    };
    say!(console, "  set-up {:.3} ms{repaid}", outcome.setup_us / 1e3);
}
