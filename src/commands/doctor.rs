//! The `doctor` command: checks what a run on an NPU needs, and lists the GPUs too.

use host::kernels::cuda::runtime::{Gpu, nvrtc_version, sign_of_gpu};
use host::memory::human_size;
use host::npu::xrt::Survey;
use host::record::{Record, Verdict};
use host::{Error, Result};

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

fn list_gpus() -> Vec<String> {
    if sign_of_gpu().is_none() {
        return vec!["no NVIDIA GPU and no CUDA driver".into()];
    }
    let describe = |index| match Gpu::open(index) {
        Ok(gpu) => {
            let card = gpu.properties();
            let (major, minor) = card.driver;
            let memory = human_size(card.memory_bytes as f64);
            format!(
                "{index}: {}, sm_{}, {memory}, driver for CUDA {major}.{minor}",
                card.name, card.architecture
            )
        }
        Err(error) => format!("{index}: {error}"),
    };
    let mut lines = match Gpu::count() {
        Ok(0) => vec!["the CUDA driver sees no GPU".into()],
        Ok(count) => (0..count).map(describe).collect(),
        Err(error) => vec![error.to_string()],
    };
    lines.push(match nvrtc_version() {
        Ok((major, minor)) => format!("NVRTC {major}.{minor}"),
        Err(error) => error.to_string(),
    });
    lines
}
