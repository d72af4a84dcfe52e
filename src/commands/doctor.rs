//! The `doctor` command: checks what a run on an NPU needs, and lists the GPUs too.

use benchmarks::harness;
use host::run::{Check, Checkup, NpuDetails};
use measure::record::{DeviceInfo, Empty, Record, Verdict, Workload};
use measure::{Error, Result};
use serde::Serialize;

use crate::advice;
use crate::console::{Console, say};
use crate::paths::{Declare, Paths};

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "\
Exits 0 if an NPU is ready for use and 3 if not; GPUs are only listed. Nothing is launched.

Examples:
  npu-matmul doctor
  npu-matmul doctor --json machine.json")]
pub(crate) struct Args {}

impl Declare for Args {
    fn declare(&self, _: &mut Paths) {}
}

/// The command's keys in the record.
#[derive(Default, Serialize)]
pub(crate) struct Doctor {
    checks: Vec<Finding>,
    npus: Vec<DeviceInfo<NpuDetails>>,
    gpus: Vec<String>,
}

impl Workload for Doctor {
    type Problem = Empty;
    type Device = NpuDetails;
    type Checks = Empty;
    type Rating = Empty;
}

/// How one check came out.
#[derive(Serialize)]
struct Finding {
    name: &'static str,
    ok: bool,
    finding: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    remedy: Option<String>,
}

impl From<Check> for Finding {
    fn from(Check { name, outcome }: Check) -> Self {
        let outcome = outcome.map_err(advice::add);
        let error = outcome.as_ref().err();
        Self {
            name,
            ok: error.is_none(),
            remedy: error.and_then(Error::remedy).map(String::from),
            finding: outcome.unwrap_or_else(|error| error.to_string()),
        }
    }
}

pub(crate) fn run(_: &Args, console: &Console, record: &mut Record<Doctor>) -> Result<()> {
    let Checkup { checks, npus } = Checkup::take();
    let checks: Vec<_> = checks.into_iter().map(Finding::from).collect();
    say!(console, "NPU");
    for check in &checks {
        let status = if check.ok { "ok" } else { "FAILED" };
        say!(console, "  {status:<6} {:<8} {}", check.name, check.finding);
        if let Some(remedy) = &check.remedy {
            say!(console, "{:18}remedy: {remedy}", "");
        }
    }

    let gpus = list_gpus();
    say!(console, "GPU");
    if gpus.is_empty() {
        say!(console, "  no NVIDIA GPU and no CUDA driver");
    }
    for line in &gpus {
        say!(console, "  {line}");
    }

    let failed = checks.iter().filter(|check| !check.ok);
    let failed: Vec<&str> = failed.map(|check| check.name).collect();
    record.device = npus.first().cloned();
    record.details = Doctor { checks, npus, gpus };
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
