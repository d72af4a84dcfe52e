//! What only hardware can show. With a folder of toolchain-built designs for this NPU:
//!
//! ```text
//! NPU_MATMUL_DESIGNS=build cargo test --release --test cli -- --ignored on_npu:: --test-threads 1
//! ```
//!
//! No test here hangs the NPU or sends it a broken stream.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Scratch, folder_from};

/// Each `final*.xclbin` at or below `folder` that has an `insts*` of the same suffix beside it.
pub(crate) fn pairs(folder: &Path) -> Vec<(PathBuf, PathBuf)> {
    let mut found = Vec::new();
    let mut folders = vec![folder.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(&folder).unwrap() {
            let path = entry.unwrap().path();
            let name = path.file_name().unwrap().to_string_lossy();
            if let Some(suffix) = name
                .strip_prefix("final")
                .and_then(|it| it.strip_suffix(".xclbin"))
            {
                let candidates =
                    ["bin", "txt"].map(|end| folder.join(format!("insts{suffix}.{end}")));
                found.extend(
                    candidates
                        .into_iter()
                        .find(|it| it.exists())
                        .map(|it| (path.clone(), it)),
                );
            } else if path.is_dir() {
                folders.push(path);
            }
        }
    }
    assert!(
        !found.is_empty(),
        "no pair of final*.xclbin and insts* under {}",
        folder.display()
    );
    found.sort();
    found
}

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
