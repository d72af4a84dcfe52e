//! The `doctor` command: checks what a run on an NPU needs, and lists the GPUs too.

use benchmarks::harness;
use host::npu::xrt::Survey;
use measure::record::{Record, Verdict};
use measure::{Error, Result};

use crate::console::{Console, say};

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "\
Exits 0 if an NPU is ready for use and 3 if not; GPUs are only listed. Nothing is launched.

Examples:
  npu-matmul doctor
  npu-matmul doctor --json machine.json")]
pub(crate) struct Args {}

pub(crate) fn run(_: &Args, console: &Console, record: &mut Record) -> Result<()> {
    let survey = Survey::take();
    say!(console, "NPU");
    for check in &survey.checks {
        let status = if check.ok { "ok" } else { "FAILED" };
        say!(console, "  {status:<6} {:<8} {}", check.name, check.finding);
        if let Some(remedy) = &check.remedy {
            say!(console, "{:18}remedy: {remedy}", "");
        }
    }
    record.device = survey.npus.first().cloned();
    record.details.merge(&survey);

    let gpus = list_gpus();
    say!(console, "GPU");
    if gpus.is_empty() {
        say!(console, "  no NVIDIA GPU and no CUDA driver");
    }
    for line in &gpus {
        say!(console, "  {line}");
    }
    record.details.set("gpus", gpus);

    let failed = survey.checks.iter().filter(|check| !check.ok);
    let failed: Vec<&str> = failed.map(|check| check.name).collect();
    if !failed.is_empty() {
        return Err(Error::machine(format!(
            "this machine is not ready to drive an NPU (failed: {})",
            failed.join(", ")
        )));
    }
    say!(console, "Ready to drive an NPU.");
    record.verdict = Verdict::Pass;
    Ok(())
}

/// A line for each card and library, whether it works or not.
fn list_gpus() -> Vec<String> {
    let lines = harness::describe().into_iter().map(|(name, found)| {
        format!(
            "{name}: {}",
            found.unwrap_or_else(|error| error.to_string())
        )
    });
    lines.collect()
}
