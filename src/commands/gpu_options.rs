//! The options and the result table that the GPU benchmarks share.

use std::path::PathBuf;

use benchmarks::harness::{Backend, Conditions, DeviceDetails, Options, PointerMode, Rating};
use clap::ArgAction;
use clap::builder::BoolishValueParser;
use files::output;
use kernels::Precision;
use measure::device::Request;
use measure::observer::Observer;
use measure::record::{Record, Verdict, Workload};
use measure::{Iterations, Result, stats};

use crate::console::{Console, say};

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct GpuOptions {
    /// The element type: s, d, c, z, or f32_r, f64_r, f32_c, f64_c
    #[arg(short = 'r', long, value_name = "TYPE")]
    pub(super) precision: Option<Precision>,
    /// Where to run: auto, cuda, cpu, or the index of a GPU
    #[arg(short = 'd', long, env = "NPU_MATMUL_DEVICE", default_value = "auto")]
    pub(super) device: Request,
    /// Time the vendor's library in the same run
    #[arg(long)]
    compare: bool,
    /// Write the operands and the result to this folder as .npy
    #[arg(long, value_name = "DIR")]
    pub(super) save: Option<PathBuf>,
}

impl GpuOptions {
    /// Checks the `--save` folder, opens the device and names it in the record.
    pub(super) fn open(
        &self,
        console: &Console,
        record: &mut Record<impl Workload<Device = DeviceDetails>>,
    ) -> Result<Backend> {
        if let Some(folder) = &self.save {
            output::prepare_folder(folder)?;
        }
        let backend = Backend::open(self.device, console)?;
        record.device = Some(backend.info());
        Ok(backend)
    }

    pub(super) fn options(&self, warmup: u64, timed: u64, seed: u64) -> Options {
        Options {
            calls: Iterations { warmup, timed },
            seed,
            compare: self.compare,
            save: self.save.clone(),
        }
    }
}

/// The flags that `asum` and `nnz` have from the benchmarks of hipBLAS and hipSPARSE.
#[derive(clap::Args)]
#[group(skip)]
pub(super) struct LoopOptions {
    /// The hot calls, which are the measurement
    #[arg(short, long, default_value_t = 10, value_name = "N")]
    iters: u64,
    /// The cold calls, which come first and are reported apart
    #[arg(short = 'j', long, aliases = ["cold_iters", "warmup"], default_value_t = 2, value_name = "N")]
    cold_iters: u64,
    /// Check the result against a reference
    #[arg(short, long, default_value = "1", value_name = "0|1", action = ArgAction::Set, value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub(super) verify: bool,
    /// Where a timed call leaves its result: device, or host, which adds the copy and the wait
    #[arg(long, default_value = "device", value_name = "MODE")]
    pub(super) pointer_mode: PointerMode,
    /// The seed of the input
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// Print the original benchmark's columns as CSV, and nothing else
    #[arg(long)]
    pub(super) csv: bool,
}

impl LoopOptions {
    pub(super) fn options(&self, gpu: &GpuOptions) -> Options {
        gpu.options(self.cold_iters, self.iters, self.seed)
    }
}

/// Prints a line of names and a line of values, which are numbers and plain words. A verdict
/// other than a pass goes to stderr.
pub(super) fn print_csv(
    console: &Console,
    record: &Record<impl Workload>,
    columns: &[(&str, String)],
) {
    if !columns.is_empty() {
        let (names, values): (Vec<_>, Vec<_>) = columns.iter().cloned().unzip();
        say!(console, "{}\n{}", names.join(","), values.join(","));
    }
    match &record.failure {
        Some(failure) => console.warn(&format!("FAIL\n{failure}")),
        None if record.verdict != Verdict::Pass => console.notice("not verified"),
        None => {}
    }
}

/// Prints the device, the read ceiling, and a row for each result.
pub(super) fn print_results<Own>(
    console: &Console,
    record: &Record<impl Workload<Rating = Rating<Own>>>,
    conditions: &Conditions,
) {
    if let Some(device) = &record.device {
        say!(console, "Device: {} ({})", device.name, device.kind.name());
    }
    if let Some(gbps) = conditions.read_ceiling_gbps {
        say!(
            console,
            "Read ceiling: {gbps:.1} GB/s, measured in this run"
        );
    }
    let Some(first) = record.results.first() else {
        return;
    };
    let names = record.results.iter().map(|result| result.name.len());
    let width = names.max().unwrap_or(0).max("name".len());
    say!(
        console,
        "{:width$}  {:>11} {:>11} {:>11} {:>9} {:>10} {:>13}",
        "name",
        "kernel us",
        "cold us",
        "total us",
        "GB/s",
        "of ceiling",
        "time vs first"
    );
    for result in &record.results {
        let rating = &result.details;
        let cold = stats::median(&rating.cold_samples_us);
        let ratio = result.stats.median_us / first.stats.median_us;
        say!(
            console,
            "{:width$}  {:>11.2} {:>11} {:>11.2} {:>9.1} {:>9.1}% {:>13}",
            result.name,
            result.stats.median_us,
            cold.map_or("-".into(), |us| format!("{us:.2}")),
            rating.total_us,
            result.gbps,
            100.0 * rating.ceiling_share,
            if ratio.is_finite() {
                format!("{ratio:.2}x")
            } else {
                "-".into()
            },
        );
    }
}

/// Prints the last line: the verdict, and what was wrong if anything was.
pub(super) fn print_verdict(console: &Console, record: &Record<impl Workload>) {
    match (record.verdict, &record.failure) {
        (Verdict::Pass, _) => say!(console, "PASS"),
        (Verdict::Fail, Some(failure)) => say!(console, "{failure}\nFAIL"),
        (Verdict::Fail, None) => say!(console, "FAIL"),
        _ => say!(console, "Not verified"),
    }
}
