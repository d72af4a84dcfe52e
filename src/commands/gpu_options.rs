//! The options and the result table that the GPU benchmarks share.

use std::path::PathBuf;

use host::device::Request;
use host::gpu::{Backend, Rating};
use host::kernels::Precision;
use host::record::{Record, Verdict};
use host::{Result, output, stats};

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
    pub(super) compare: bool,
    /// Write the operands and the result to this folder as .npy
    #[arg(long, value_name = "DIR")]
    pub(super) save: Option<PathBuf>,
}

impl GpuOptions {
    /// Checks the `--save` folder, opens the device and names it in the record.
    pub(super) fn open(&self, console: &Console, record: &mut Record) -> Result<Backend> {
        if let Some(folder) = &self.save {
            output::prepare_folder(folder)?;
        }
        let backend = Backend::open(self.device, console)?;
        record.device = Some(backend.info());
        Ok(backend)
    }
}

/// Prints the device, the read ceiling, and a row for each result that `Bench` timed.
pub(super) fn print_results(console: &Console, record: &Record) {
    if let Some(device) = &record.device {
        say!(console, "Device: {} ({})", device.name, device.kind.name());
    }
    let ceiling = record.details.get("read_ceiling_gbps");
    if let Some(gbps) = ceiling.and_then(|gbps| gbps.as_f64()) {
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
        let Some(rating) = Rating::of(result) else {
            continue;
        };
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
pub(super) fn print_verdict(console: &Console, record: &Record) {
    match (record.verdict, &record.failure) {
        (Verdict::Pass, _) => say!(console, "PASS"),
        (Verdict::Fail, Some(failure)) => say!(console, "{failure}\nFAIL"),
        (Verdict::Fail, None) => say!(console, "FAIL"),
        _ => say!(console, "Not verified"),
    }
}
