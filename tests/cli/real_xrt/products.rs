//! Right products come back through XRT, and the rig notices when they would not.

use std::process::Command;

use designs::generate::{Recipe, Signature};
use designs::registers::{Channel, Descriptor, Register};
use designs::{Dtype, Layout, Operation, StreamFormat, Target, Tile};
use serde_json::json;

use super::rig::{Rig, small, small_i16};
use crate::support::{Ran, binary};

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn every_pair_of_types_passes_on_both_generations() {
    for &target in Target::ALL {
        for &(dtype_in, dtype_out) in Dtype::PAIRS {
            let recipe = Recipe {
                target,
                ..small(dtype_in, dtype_out)
            };
            let rig = Rig::with(recipe).npus(target);
            let record = rig
                .multiply("--iters 2 --json -")
                .exits(0)
                .tells("\nPASS!\n")
                .record();
            assert_eq!(record["problem"]["dtype_in"], dtype_in.name());
            assert_eq!(record["verify"]["errors"], 0);
            assert_eq!(rig.journal("close"), ["buffers=0 contexts=0"]);
        }
    }
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn the_stock_makefiles_command_passes_on_the_whole_array() {
    let mut recipe = Recipe::default();
    recipe.problem.b_layout = Layout::ColumnMajor;
    let stock = "-x final.xclbin -i insts.txt -k MLIR_AIE -M 512 -K 512 -N 512 --b_col_maj 1";
    let ran = Rig::with(recipe)
        .unmarked()
        .run(stock)
        .exits(0)
        .prints("\nPASS!\n");
    assert_eq!(ran.stderr, "");
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn each_argument_layout_reaches_the_device() {
    for (signature, format, opcode, buffers) in [
        (Signature::NoOpcode, StreamFormat::Legacy, "opcode=none", 3),
        (Signature::FiveBuffers, StreamFormat::V1_0, "opcode=3", 5),
        (Signature::FiveBuffers, StreamFormat::V0_1, "opcode=3", 5),
        (Signature::Exact, StreamFormat::V0_1, "opcode=3", 3),
    ] {
        let rig = Rig::with(Recipe {
            signature,
            format,
            ..small_i16()
        });
        rig.multiply("-k MLIR").exits(0).prints("PASS!");
        assert!(rig.journal("call")[0].starts_with(opcode));
        let sizes = rig.buffer_sizes();
        assert!(sizes.len() == buffers && !sizes.contains(&0), "{sizes:?}");
    }
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn stdout_ends_in_the_cpp_hosts_lines() {
    let rig = Rig::new();
    let ran = rig
        .multiply("--warmup 1 --iters 3 --json run.json")
        .exits(0);
    let record = rig.json("run.json");
    let samples = record["results"][0]["samples_us"]
        .as_array()
        .unwrap()
        .iter();
    let times: Vec<f32> = samples
        .map(|us| us.as_f64().unwrap().trunc() as f32)
        .collect();
    let (min, max) = (
        times.iter().copied().fold(f32::MAX, f32::min),
        times.iter().copied().fold(0.0, f32::max),
    );
    let figures = [times.iter().sum::<f32>() / 3.0, min, max]
        .map(|us| [us, (2 * 64 * 96 * 64) as f32 / (1000.0 * us)]);
    // C's %g is what C++'s streams print by default.
    let format = "\nAvg NPU matmul time: %gus.\nAvg NPU gflops: %g\n\
                  \nMin NPU matmul time: %gus.\nMax NPU gflops: %g\n\
                  \nMax NPU matmul time: %gus.\nMin NPU gflops: %g\n\nPASS!\n\n";
    let figures = figures
        .as_flattened()
        .iter()
        .map(|&it| f64::from(it).to_string());
    let expected = Ran::of(
        Command::new("printf")
            .env("LC_ALL", "C")
            .arg(format)
            .args(figures),
    );
    assert!(
        ran.stdout.ends_with(&format!("\n{}", expected.stdout)),
        "{expected}\n{ran}"
    );
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn the_record_names_the_device_and_its_software() {
    let rig = Rig::with(Recipe {
        target: Target::Npu2,
        ..small_i16()
    })
    .npus("npu1,npu2");
    let record = rig.multiply("--device 1 --json -").exits(0).record();
    let device = &record["device"];
    for (key, value) in [
        ("kind", json!("npu")),
        ("name", json!("RyzenAI-npu4")),
        ("index", json!(1)),
        ("pci_id", json!("1022:17f0")),
        ("generation", json!("npu2")),
        ("columns", json!(8)),
        ("power_mode", json!("turbo")),
        ("driver_version", json!("stand-in")),
        ("firmware_version", json!("0.0.0.0")),
    ] {
        assert_eq!(device[key], value, "{key}");
    }
    assert!(device["xrt_version"].as_str().unwrap().starts_with("2."));
    assert_eq!(record["results"][0]["name"], "npu");
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn a_design_for_the_other_generation_is_refused_before_any_launch() {
    let for_npu1 = Recipe::default();
    let for_npu2 = Recipe {
        target: Target::Npu2,
        ..for_npu1
    };
    for (recipe, npu, name) in [(for_npu2, "npu1", "npu"), (for_npu1, "npu2", "npu2")] {
        let rig = Rig::with(recipe).npus(npu);
        rig.multiply("")
            .exits(2)
            .tells(&format!("built for {}", recipe.target))
            .tells(&format!("devicename={name}\n"));
        assert!(rig.journal("call").is_empty());
    }
}

/// A stream that sends A and a vector and receives C, each in one flat run, and then reads a
/// fourth buffer. It is no matrix-matrix design, so the stand-in is told what it computes.
fn matrix_vector(signature: Signature) -> Rig {
    let shim = Tile::new(0, 0);
    let transfers = [
        (Channel::mm2s(0), 288 * 288 * 2),
        (Channel::mm2s(1), 288 * 2),
        (Channel::s2mm(0), 288 * 4),
        (Channel::mm2s(1), 20_000),
    ];
    let rig = Rig::with(Recipe {
        signature,
        ..small_i16()
    })
    .edit_instructions(|operations| {
        operations.clear();
        for (id, (channel, bytes)) in (0..).zip(transfers) {
            let descriptor = Descriptor {
                valid: true,
                length: bytes / 4,
                ..Descriptor::default()
            };
            operations.extend([
                descriptor.write(shim, id).unwrap(),
                Operation::Patch {
                    address: Register::Descriptor { id, word: 1 }.address(shim),
                    argument: id.into(),
                    offset: 0,
                },
                Operation::Write {
                    address: Register::TaskQueue(channel).address(shim),
                    value: id.into(),
                },
            ]);
        }
    });
    rig.set("STANDIN_PRODUCT", "288x288x1")
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn a_matrix_vector_design_with_an_extra_buffer_passes() {
    let rig = matrix_vector(Signature::FiveBuffers);
    rig.multiply("-M 288 -K 288 -N 1 --iters 2 -v 2")
        .exits(0)
        .prints("PASS!");
    assert!(rig.buffer_sizes()[3] >= 20_000);
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn a_stream_that_needs_more_buffers_than_the_kernel_takes_is_refused() {
    let ran = matrix_vector(Signature::Exact).multiply("-M 288 -K 288 -N 1");
    ran.exits(2)
        .tells("needs 4 data buffers")
        .tells("takes only 3");
}

/// The stand-in ignores one kind of sync, which to the device is the host forgetting it.
#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn the_rig_catches_a_forgotten_sync() {
    for fault in ["lose-writes=0", "lose-reads"] {
        let ran = Rig::new().fault(fault).multiply("");
        assert!(matches!(ran.code, Some(1 | 4)), "{fault}\n{ran}");
        ran.omits("PASS");
    }
    let ran = Rig::new().fault("lose-instructions").multiply("");
    ran.exits(4).prints("Returned status: 5");
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn stale_data_fails_and_is_named() {
    Rig::new()
        .fault("lose-writes=1")
        .multiply("--iters 2")
        .exits(1)
        .prints("previous")
        .prints("Failed.");
    Rig::new()
        .fault("stale-read")
        .multiply("")
        .exits(1)
        .prints("stale")
        .prints("Failed.");
}

#[test]
#[ignore = "needs the rig of .ci/xrt"]
fn the_library_example_runs_on_the_npu() {
    let example = binary().with_file_name("examples/multiply");
    let rig = Rig::new().unmarked();
    let ran = Ran::of(&mut rig.start(example, "final.xclbin insts.txt")).exits(0);
    assert_eq!(ran.stdout.matches("64x96x64 on Npu(0)").count(), 2, "{ran}");
    assert_eq!(rig.journal("close"), ["buffers=0 contexts=0"]);
}
