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
fn the_simulator_agrees_with_the_silicon_bit_for_bit() {
    let scratch = Scratch::new();
    for files in designs(&scratch) {
        // Real values, so that floats round. Integers ignore the difference.
        let flags = format!("{files} --cores execute --init uniform");
        for device in ["npu", "sim"] {
            let ran = scratch.run(&format!("{flags} --device {device} --save {device}"));
            ran.exits(0);
        }
        let is_same = scratch.read("npu/c.npy") == scratch.read("sim/c.npy");
        assert!(is_same, "{files}");
    }
}

#[test]
#[ignore = "needs an NPU and NPU_MATMUL_DESIGNS, with a traced design"]
fn the_simulator_predicts_the_cycles_of_a_traced_call() {
    let scratch = Scratch::new();
    let mut compared = 0;
    for files in designs(&scratch) {
        let mean_calls = |device: &str| -> Vec<Option<f64>> {
            let flags = "--cores execute -t 65536 --trace-summary --json -";
            let ran = scratch.run(&format!("{files} --device {device} {flags}"));
            let record = ran.exits(0).record();
            let units = record["trace_summary"]["units"].as_array().into_iter();
            let mean = |unit: &Value| unit["calls"]["kernel"]["mean"].as_f64();
            units.flatten().map(mean).collect()
        };
        for pair in mean_calls("npu").into_iter().zip(mean_calls("sim")) {
            if let (Some(silicon), Some(predicted)) = pair {
                println!("{files}: {silicon:.0} cycles a call, and {predicted:.0} predicted");
                // The simulator leaves out what the DMAs take from a core's memory banks.
                assert!((predicted / silicon - 1.0).abs() < 0.05, "{files}");
                compared += 1;
            }
        }
    }
    assert!(compared > 0, "no design traces its kernel's calls");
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
