//! What only hardware can show. With a folder of toolchain-built designs for this NPU:
//!
//! ```text
//! NPU_MATMUL_DESIGNS=build cargo test --release --test cli -- --ignored on_npu:: --test-threads 1
//! ```
//!
//! No test here hangs the NPU or sends it a broken stream.

use std::path::Path;

use serde_json::Value;

use crate::real_designs::collection::pairs;
use crate::support::{Scratch, folder_from};

/// The `-x` and `-i` arguments for a pair.
pub(crate) fn quoted(xclbin: &Path, instructions: &Path) -> String {
    shlex::try_join([
        "-x",
        xclbin.to_str().unwrap(),
        "-i",
        instructions.to_str().unwrap(),
    ])
    .unwrap()
}

/// The arguments for each design that is for NPU 0 and that the simulator gets right.
fn designs(scratch: &Scratch) -> Vec<String> {
    let doctor = scratch.run("doctor --json -").exits(0).record();
    let suits = |files: &String| {
        let record = scratch
            .run(&format!("{files} --device sim --json -"))
            .record();
        record["verdict"] == "pass" && record["design"]["target"] == doctor["device"]["generation"]
    };
    let all = pairs(&folder_from("NPU_MATMUL_DESIGNS"));
    let suitable: Vec<String> = all
        .iter()
        .map(|(x, i)| quoted(x, i))
        .filter(suits)
        .collect();
    assert!(
        !suitable.is_empty(),
        "no matmul design is for {}",
        doctor["device"]
    );
    suitable
}

#[test]
#[ignore = "needs an NPU"]
fn doctor_finds_the_npu_and_its_versions() {
    let record = Scratch::new().run("doctor --json -").exits(0).record();
    for key in [
        "name",
        "generation",
        "columns",
        "power_mode",
        "xrt_version",
        "driver_version",
    ] {
        assert_ne!(record["device"][key], Value::Null, "{key}");
    }
}

#[test]
#[ignore = "needs an NPU and NPU_MATMUL_DESIGNS"]
fn every_design_passes_launch_after_launch() {
    let scratch = Scratch::new();
    for files in designs(&scratch) {
        let ran = scratch.run(&format!("{files} --device npu --warmup 3 --iters 20"));
        ran.exits(0)
            .prints("\nAvg NPU matmul time: ")
            .prints("\nPASS!\n");
    }
}

#[test]
#[ignore = "needs an NPU and NPU_MATMUL_DESIGNS"]
fn the_simulator_agrees_with_the_silicon_on_integers() {
    let scratch = Scratch::new();
    for files in designs(&scratch) {
        let run = |device| {
            scratch.run(&format!(
                "{files} --device {device} --save {device} --json -"
            ))
        };
        let [_, record] = ["npu", "sim"].map(|device| run(device).exits(0).record());
        let is_float = record["problem"]["dtype_in"] == "bf16";
        assert!(
            is_float || scratch.read("npu/c.npy") == scratch.read("sim/c.npy"),
            "{files}"
        );
    }
}

#[test]
#[ignore = "needs an NPU and NPU_MATMUL_DESIGNS"]
fn one_run_object_lasts_a_thousand_launches() {
    let scratch = Scratch::new();
    let files = &designs(&scratch)[0];
    scratch
        .run(&format!("{files} --device npu --warmup 1000"))
        .exits(0)
        .prints("\nPASS!\n");
}
