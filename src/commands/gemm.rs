//! The `gemm` command: TiledArray's arguments and its report.

use benchmarks::gemm::{Benchmark, Fault, Gemm, Init, Job, Progress, is_secondary_rank};
use kernels::Precision;
use kernels::gemm::{Extent, Method};
use measure::Result;
use measure::record::{DeviceKind, Record, Verdict};

use super::gpu_options::GpuOptions;
use crate::baseline;
use crate::console::{Console, say};
use crate::exit::Exit;
use crate::paths::{Declare, Paths};
use crate::report::Gated;

#[derive(clap::Args)]
#[group(skip)]
#[command(
    allow_negative_numbers = true,
    after_help = "Examples:
  npu-matmul gemm 8192 256 8192 256 8192 256 --compare
  npu-matmul gemm 8192 256 8192 256 8192 256 --method auto --init uniform --compare
  npu-matmul gemm 32768 1024 32768 1024 32768 1024 --device-memory 8G
  mpirun -n 4 npu-matmul gemm 4096 256 4096 256 4096 256 -r z   (built with --features mpi)"
)]
pub(crate) struct Args {
    /// The rows of A and C
    #[arg(value_name = "Nm", value_parser = positive)]
    m: usize,
    /// The rows of a tile of A and C
    #[arg(value_name = "Bm", value_parser = positive)]
    tile_m: usize,
    /// The columns of B and C
    #[arg(value_name = "Nn", value_parser = positive)]
    n: usize,
    /// The columns of a tile of B and C
    #[arg(value_name = "Bn", value_parser = positive)]
    tile_n: usize,
    /// The columns of A and rows of B
    #[arg(value_name = "Nk", value_parser = positive)]
    k: usize,
    /// The columns of a tile of A and rows of a tile of B
    #[arg(value_name = "Bk", value_parser = positive)]
    tile_k: usize,
    /// How many products to time
    #[arg(default_value_t = 5, value_parser = positive)]
    repeat: usize,
    #[command(flatten)]
    gpu: GpuOptions,
    /// How many products to run before timing
    #[arg(long, value_name = "N", default_value_t = 1)]
    warmup: u64,
    /// The inputs: exact (random integers, checked exactly), constant (0.03 and 0.02), uniform
    /// (reals in -0.5..0.5) or wide (reals over many powers of ten)
    #[arg(long, default_value = "exact")]
    init: Init,
    /// The arithmetic: native, residues (on int8 tensor cores), or auto (residues where they are
    /// faster and no less accurate)
    #[arg(long, default_value = "native")]
    method: Method,
    /// The seed of the random inputs
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Stream the matrices if a rank's exceed this much GPU memory, as in 8G, 512MiB or 8.5GB
    #[arg(long, value_name = "SIZE", value_parser = bytes)]
    device_memory: Option<usize>,
    /// Plant a fault: wrong-element, misplaced-tile, dropped-step or device-error
    #[arg(long, value_name = "FAULT")]
    inject: Option<Fault>,
}

impl Declare for Args {
    fn declare(&self, paths: &mut Paths) {
        paths.writes_in(self.gpu.save.as_ref(), &["a.npy", "b.npy", "c.npy"]);
    }
}

impl Args {
    fn benchmark(&self) -> Benchmark {
        Benchmark {
            size: Extent {
                m: self.m,
                n: self.n,
                k: self.k,
            },
            tile: Extent {
                m: self.tile_m,
                n: self.tile_n,
                k: self.tile_k,
            },
            precision: self.gpu.precision.unwrap_or(Precision::D),
            init: self.init,
            method: self.method,
            options: self.gpu.options(self.warmup, self.repeat as u64, self.seed),
            device: self.gpu.device,
            device_memory: self.device_memory,
            fault: self.inject,
        }
    }
}

pub(crate) fn execute(command: &Gated<Args>) -> Exit {
    let (mut frame, args) = command.frame();
    frame.silent = is_secondary_rank();
    // The ranks part only after the reports are written: once one rank exits with a failure, the
    // launcher kills the rest.
    let mut job = None;
    frame.execute("gemm", args, |args, console, record| {
        run(args, job.insert(join(console)?), console, record)
    })
}

fn join(console: &Console) -> Result<Job> {
    let job = Job::join().inspect_err(|error| {
        // With no job to share the error in, the launcher may kill rank 0 before it can speak.
        if console.is_silent() {
            Console::new(true).error(error);
        }
    })?;
    if job.rank() > 0 {
        console.silence();
    }
    Ok(job)
}

fn run(args: &Args, job: &Job, console: &Console, record: &mut Record<Gemm>) -> Result<()> {
    let benchmark = args.benchmark();
    let show = |progress: Progress| match progress {
        Progress::Planned(device, arrangement) => {
            let (grid, schedule) = (arrangement.grid, &arrangement.schedule);
            print_problem(&benchmark, job.size(), console);
            say!(console, "  Precision    = {}", benchmark.precision);
            say!(console, "  Device       = {device}");
            say!(console, "  Grid         = {} x {}", grid.0, grid.1);
            say!(console, "  Schedule     = {schedule}");
        }
        Progress::Timed(index, time) => {
            let seconds = time.as_secs_f64();
            let [time, gflops] = [seconds, benchmark.flops() / seconds / 1e9].map(six_digits);
            say!(
                console,
                "  iter {}  time={time} s  gflops={gflops}",
                index + 1
            );
        }
    };
    let admit = |problem: &_, device| baseline::admit(console, problem, device, &[]);
    let outcome = benchmark.run(job, console, &admit, &show, record);
    print_outcome(&benchmark, record, console);
    outcome
}

fn print_problem(benchmark: &Benchmark, ranks: usize, console: &Console) {
    let shapes = |Extent { m, n, k }| [(m, k), (k, n), (m, n)];
    say!(console, "npu-matmul: tiled dense matrix multiply");
    say!(console, "  Nodes        = {ranks}");
    for (name, (rows, cols)) in ["A", "B", "C"].into_iter().zip(shapes(benchmark.size)) {
        let gb = six_digits(rows as f64 * cols as f64 * benchmark.precision.bytes() as f64 / 1e9);
        say!(console, "  {name}            = {rows} x {cols} ({gb} GB)");
    }
    let tiles = shapes(benchmark.tile).map(|(rows, cols)| format!("{rows}x{cols}"));
    say!(console, "  Tile A,B,C   = {}", tiles.join(", "));
    say!(
        console,
        "  Iterations   = {}",
        benchmark.options.calls.timed
    );
}

/// Prints as much as the run got to.
fn print_outcome(benchmark: &Benchmark, record: &Record<Gemm>, console: &Console) {
    let Some((ours, others)) = record.results.split_first() else {
        return;
    };
    let seconds = ours.stats.mean_us / 1e6;
    say!(console, "  Average time   = {} s", six_digits(seconds));
    say!(
        console,
        "  Average gflops = {}",
        six_digits(benchmark.flops() / seconds / 1e9)
    );
    for other in others {
        let (gflops, ratio) = (six_digits(other.gflops), ours.gflops / other.gflops);
        say!(
            console,
            "  {:17}  gflops={gflops}  (ours is {ratio:.3}x that, by medians)",
            other.name
        );
    }
    print_arithmetic(benchmark, record, console);
    for line in record.failure.iter().flat_map(|failure| failure.lines()) {
        say!(console, "  {line}");
    }
    match record.verdict {
        Verdict::Pass => say!(console, "  Verification PASSED"),
        Verdict::Fail => say!(console, "  Verification FAILED"),
        Verdict::Unverified | Verdict::Error => {}
    }
}

fn print_arithmetic(benchmark: &Benchmark, record: &Record<Gemm>, console: &Console) {
    if let Some(method) = &record.details.method {
        say!(console, "  Method       = {}", method.why);
    }
    let checks = &record.verify.details;
    let (Some(ours), Some(native)) = (checks.rms_error, checks.native_rms_error) else {
        return;
    };
    let on_gpu = (record.device.as_ref()).is_some_and(|device| device.kind != DeviceKind::Cpu);
    let library = if on_gpu { "cuBLAS" } else { "native" };
    let bits = match benchmark.precision {
        Precision::S | Precision::C => f32::MANTISSA_DIGITS,
        Precision::D | Precision::Z => f64::MANTISSA_DIGITS,
    };
    say!(
        console,
        "  Error        = ours {ours:.3}, {library} {native:.3} (rms, in units of 2^-{bits} |A||B|)"
    );
}

/// Rounds as a C++ stream does by default.
fn six_digits(value: f64) -> f64 {
    format!("{value:.5e}").parse().unwrap_or(value)
}

fn positive(text: &str) -> Result<usize, &'static str> {
    text.parse()
        .ok()
        .filter(|&number| number > 0)
        .ok_or("expected a positive whole number")
}

/// `G` and `GiB` are powers of 1024, and `GB` is a power of 1000.
fn bytes(text: &str) -> Result<usize, &'static str> {
    const EXPECTED: &str = "expected a size such as 8G, 512MiB, 8.5GB or a number of bytes";
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.to_ascii_lowercase();
    let suffix = unit.trim_start_matches(['k', 'm', 'g', 't']);
    let power = ["", "k", "m", "g", "t"]
        .iter()
        .position(|&prefix| unit.strip_suffix(suffix) == Some(prefix));
    let base: f64 = match suffix {
        "" | "ib" => 1024.0,
        "b" => 1000.0,
        _ => return Err(EXPECTED),
    };
    let size = number
        .trim()
        .parse::<f64>()
        .ok()
        .zip(power)
        .map(|(number, power)| number * base.powi(power as i32));
    size.filter(|&size| size >= 1.0)
        .map(|size| size as usize)
        .ok_or(EXPECTED)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_binary_and_decimal_units() {
        let sizes = ["40", "40B", "8G", "512 MiB", "8.5GB", "1k"].map(|text| bytes(text).unwrap());
        assert_eq!(sizes, [40, 40, 8 << 30, 512 << 20, 8_500_000_000, 1024]);
        for bad in ["", "G", "0", "-1G", "8GG", "8X", "inf", "8é"] {
            assert!(bytes(bad).is_err(), "{bad:?}");
        }
    }
}
