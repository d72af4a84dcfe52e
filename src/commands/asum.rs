//! The `asum` command, with the flags and the CSV columns of hipblas-bench.

use benchmarks::asum;
use benchmarks::asum::{Asum, Initialization, Problem};
use benchmarks::harness::Harness;
use clap::ValueEnum;
use kernels::Precision;
use measure::record::Record;
use measure::{Error, Result};

use super::gpu_options::{GpuOptions, LoopOptions, print_csv, print_results, print_verdict};
use crate::baseline;
use crate::console::{Console, say};
use crate::paths::{Declare, Paths};

const EXAMPLES: &str = "\
Examples:
  npu-matmul asum -n 134217728 --compare
  npu-matmul asum -r d -n 4096 --batch-count 16384
  npu-matmul asum -f asum_strided_batched -n 1000 --incx 2 --batch_count 64 --csv";

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub(crate) struct Args {
    /// The form of the call
    #[arg(short, long, default_value = "asum_batched")]
    function: Function,
    /// The elements of each vector; at 0 or below every sum is 0
    #[arg(short = 'n', long, default_value_t = 128, value_name = "N")]
    sizen: i64,
    /// The distance between elements; at 0 or below every sum is 0
    #[arg(long, default_value_t = 1)]
    incx: i64,
    /// The number of vectors
    #[arg(long, alias = "batch_count", default_value_t = 1, value_name = "N")]
    batch_count: i64,
    /// The distance between the vectors of a strided batch [default: n * incx * the scale]
    #[arg(long, alias = "stride_x", value_name = "N")]
    stride_x: Option<i64>,
    /// Scales the default distance between the vectors of a strided batch
    #[arg(
        long,
        alias = "stride_scale",
        value_name = "X",
        conflicts_with = "stride_x"
    )]
    stride_scale: Option<f64>,
    /// The values: hpl (uniform in -0.5..0.5), rand_int (1 to 10) or trig_float
    #[arg(long, default_value = "hpl", value_name = "KIND")]
    initialization: Initialization,
    #[command(flatten)]
    gpu: GpuOptions,
    #[command(flatten)]
    calls: LoopOptions,
    #[command(flatten)]
    hipblas: HipblasOptions,
}

impl Declare for Args {
    fn declare(&self, paths: &mut Paths) {
        paths.writes_in(self.gpu.save.as_ref(), &["a.npy", "c.npy"]);
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Function {
    /// One vector
    #[value(name = "asum")]
    Single,
    /// Vectors that are allocated separately
    #[value(name = "asum_batched")]
    Batched,
    /// Vectors that are evenly spaced in one array
    #[value(name = "asum_strided_batched")]
    StridedBatched,
}

/// The rest of hipblas-bench's flags, so that its command lines run. Those with a leading
/// underscore change nothing: there is one interface, 64-bit and repeatable.
#[derive(clap::Args)]
#[group(skip)]
struct HipblasOptions {
    /// Begin the CSV with the function
    #[arg(long, alias = "log_function_name")]
    log_function_name: bool,
    /// Add hipBLAS's other type columns to the CSV
    #[arg(long, alias = "log_datatype")]
    log_datatype: bool,
    #[arg(long, alias = "parallel_devices", hide = true, default_value_t = 0)]
    parallel_devices: u32,
    #[arg(long = "api", hide = true, value_parser = 0..=3)]
    _api: Option<i64>,
    #[arg(long = "fortran", hide = true)]
    _fortran: bool,
    #[arg(
        long = "atomics-not-allowed",
        alias = "atomics_not_allowed",
        hide = true
    )]
    _atomics_not_allowed: bool,
}

pub(crate) fn run(args: &Args, console: &Console, record: &mut Record<Asum>) -> Result<()> {
    let problem = args.problem()?;
    let backend = args.gpu.open(console, record)?;
    baseline::admit(console, &problem, backend.info().kind, &[])?;
    let options = &args.calls.options(&args.gpu);
    let harness = Harness {
        options,
        backend: &backend,
        observer: console,
    };
    asum::run(&problem, args.calls.verify, harness, record)?;
    if args.calls.csv {
        print_csv(console, record, &args.columns(&problem, record));
        return Ok(());
    }
    let (n, incx, count) = (problem.n, problem.incx, problem.batch_count);
    let (function, precision) = (args.function_name(), problem.precision);
    say!(
        console,
        "{function}: {precision}, n = {n}, incx = {incx}, batch_count = {count}"
    );
    print_results(console, record, &record.details.0);
    print_verdict(console, record);
    Ok(())
}

impl Args {
    fn problem(&self) -> Result<Problem> {
        if self.hipblas.parallel_devices > 1 {
            return Err(
                Error::input("--parallel-devices is above 1, and a run uses one device")
                    .with_remedy("start one run for each device, with --device INDEX"),
            );
        }
        if self.function == Function::Single && self.batch_count != 1 {
            return Err(
                Error::input("-f asum sums one vector, and --batch-count is not 1")
                    .with_remedy("use -f asum_batched or -f asum_strided_batched"),
            );
        }
        let spaced = self.stride_x.is_some() || self.stride_scale.is_some();
        if spaced && self.function != Function::StridedBatched {
            return Err(
                Error::input("only a strided batch has a distance between its vectors")
                    .with_remedy("add -f asum_strided_batched"),
            );
        }
        let packed = self.sizen.saturating_mul(self.incx);
        let stride = match self.stride_scale {
            None => self.stride_x.unwrap_or(packed),
            Some(scale) if scale >= 0.0 => (packed as f64 * scale) as i64,
            Some(scale) => {
                return Err(Error::input(format!(
                    "--stride-scale is {scale}, and must be 0 or more"
                )));
            }
        };
        Ok(Problem {
            precision: self.gpu.precision.unwrap_or(Precision::S),
            n: self.sizen,
            incx: self.incx,
            batch_count: self.batch_count,
            stride_x: (self.function != Function::Batched).then_some(stride),
            pointer_mode: self.calls.pointer_mode,
            initialization: self.initialization,
        })
    }

    fn function_name(&self) -> String {
        let value = self.function.to_possible_value();
        value
            .map(|value| value.get_name().into())
            .unwrap_or_default()
    }

    /// hipblas-bench's columns for our kernel; none if it was not timed.
    fn columns(&self, problem: &Problem, record: &Record<Asum>) -> Vec<(&'static str, String)> {
        let Some(ours) = record.results.first() else {
            return Vec::new();
        };
        let mut columns = Vec::new();
        let mut add = |name, value: &dyn ToString| columns.push((name, value.to_string()));
        if self.hipblas.log_function_name {
            add("function", &self.function_name());
        }
        let types = ["a_type", "b_type", "c_type", "d_type", "compute_type"];
        for name in &types[..if self.hipblas.log_datatype {
            types.len()
        } else {
            1
        }] {
            add(name, &problem.precision);
        }
        add("N", &self.sizen);
        add("incx", &self.incx);
        if let (Function::StridedBatched, Some(stride)) = (self.function, problem.stride_x) {
            add("stride_x", &stride);
        }
        if self.function != Function::Single {
            add("batch_count", &self.batch_count);
        }
        add("hipblas-Gflops", &format!("{:.4}", ours.gflops));
        add("hipblas-GB/s", &format!("{:.4}", ours.gbps));
        add("hipblas-us", &format!("{:.3}", ours.stats.median_us));
        if let Some(errors) = ours.details.own.accuracy {
            add(
                "norm_error_host_ptr",
                &format!("{:.3e}", errors.norm_error_host_ptr),
            );
            add(
                "norm_error_device_ptr",
                &format!("{:.3e}", errors.norm_error_device_ptr),
            );
        }
        // hipblas-bench ends both lines with a comma.
        add("", &"");
        columns
    }
}
