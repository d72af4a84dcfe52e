//! The main job, on the simulator.

use std::path::Path;

use designs::{Dtype, Encoding, Operation, Stream};
use files::npy::Array;
use serde_json::json;
use verify::matrix::Matrix;
use verify::npy::ToMatrix;

use crate::support::{Ran, Scratch};

fn matrix(scratch: &Scratch, name: &str, dtype: Dtype) -> Matrix {
    Array::open(&scratch.path(name))
        .unwrap()
        .to_matrix(dtype)
        .unwrap()
}

/// Checks the saved C against a plain loop over the saved A and B.
fn assert_saved_product(scratch: &Scratch) {
    let [a, b, c] =
        ["out/a.npy", "out/b.npy", "out/c.npy"].map(|name| matrix(scratch, name, Dtype::I32));
    let element = |row, col| {
        let sum: i64 = (0..a.cols())
            .map(|k| (a.get(row, k) * b.get(k, col)) as i64)
            .sum();
        f64::from(sum as i32)
    };
    assert_eq!(c, Matrix::from_fn(Dtype::I32, a.rows(), b.cols(), element));
}

#[test]
fn the_checked_in_examples_pass() {
    let scratch = Scratch::new();
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("designs/examples");
    for (suffix, dtype) in [("", "i16"), ("_bf16", "bf16")] {
        let mut command = scratch.command("-M 512 --json run.json");
        command
            .arg("-x")
            .arg(examples.join(format!("final{suffix}.xclbin")));
        command
            .arg("-i")
            .arg(examples.join(format!("insts{suffix}.txt")));
        Ran::of(&mut command)
            .exits(0)
            .prints("\nPASS (simulated)\n")
            .prints("K=512")
            .omits("PASS!")
            .omits("NPU matmul time");
        assert_eq!(scratch.json("run.json")["problem"]["dtype_in"], dtype);
    }
}

#[test]
fn the_record_has_the_promised_keys() {
    let record = Scratch::with_design("")
        .run_design("--warmup 1 --iters 3 --seed 7 --json -")
        .exits(0)
        .record();
    for (pointer, value) in [
        ("/schema", json!(1)),
        ("/workload", json!("matmul")),
        ("/verdict", json!("pass")),
        ("/device/kind", json!("sim")),
        ("/problem/m", json!(64)),
        ("/problem/k", json!(96)),
        ("/problem/n", json!(128)),
        ("/problem/dtype_out", json!("i32")),
        ("/problem/tile", json!([32, 32, 32])),
        ("/verify/mode", json!("full")),
        ("/verify/errors", json!(0)),
        ("/verify/checked_launches", json!(3)),
        ("/results/0/name", json!("sim")),
        ("/seed", json!(7)),
    ] {
        assert_eq!(record.pointer(pointer), Some(&value), "{pointer}");
    }
    let result = &record["results"][0];
    assert_eq!(result["samples_us"].as_array().unwrap().len(), 3);
    let flops = result["gflops"].as_f64().unwrap() * result["median_us"].as_f64().unwrap() * 1e3;
    assert_eq!(flops.round(), 2.0 * 64.0 * 96.0 * 128.0);
    assert_eq!(
        record["files"]["insts"]["sha256"].as_str().unwrap().len(),
        64
    );
}

#[test]
fn the_cpp_hosts_command_lines_work() {
    let scratch = Scratch::with_design("");
    for flags in [
        "-k MLIR_AIE -M 64 -K 96 -N 128 --b_col_maj 0 --c_col_maj 0",
        "--kernel MLIR --M 64 --K 96 --N 128 --verify true --trace_sz 0 --trace_file t.txt",
        "--rows=64 --inner=0x60 --columns 128 --verify=1 --verbosity 0",
        "-M32 -M64 --verify",
    ] {
        scratch
            .run_design(flags)
            .exits(0)
            .prints("PASS (simulated)");
    }
    scratch
        .run_design("-v 2 --warmup 1 --iters 1")
        .exits(0)
        .prints("Matrix size 64x96x128\nSequence instr count: ")
        .prints("Running Kernel (iteration 1).")
        .prints("A = \n");
    scratch.run_design("-k OTHER").exits(2).tells("MLIR_AIE");
}

#[test]
fn an_unverified_run_says_so_and_claims_no_pass() {
    let scratch = Scratch::with_design("");
    for flags in ["--verify false", "--verify=0"] {
        let ran = scratch
            .run_design(&format!("{flags} --iters 2 --json -"))
            .exits(0);
        assert_eq!(
            ran.tells("not verified").omits("PASS").record()["verdict"],
            "unverified"
        );
    }
}

#[test]
fn zero_iterations_still_verify() {
    let scratch = Scratch::with_design("");
    assert_eq!(
        scratch.run_design("--iters 0 --json -").exits(0).record()["results"],
        json!([])
    );
    scratch.run_design("--iters 0 --inject bit-flip").exits(1);
}

#[test]
fn a_contradiction_is_refused_with_both_values() {
    let scratch = Scratch::with_design("");
    for (flags, message) in [
        ("-M 512", "M is given as 512, but the design's is 64"),
        (
            "--dtype-out i16",
            "dtype-out is given as i16, but the design's is i32",
        ),
        (
            "--b-col-maj 1",
            "B is given as column-major, but the design's is row-major",
        ),
    ] {
        for device in ["sim", "npu"] {
            scratch
                .run_design(&format!("{flags} --device {device}"))
                .exits(2)
                .tells(message);
        }
    }
    scratch
        .run_design("-N 64 --force")
        .exits(1)
        .tells("forced")
        .prints("Failed.");
}

#[test]
fn a_problem_too_large_is_refused_at_once() {
    let scratch = Scratch::with_design("");
    scratch
        .run_design("-M 16000000 -K 16000000 --force")
        .exits(2)
        .tells("of memory");
    scratch.run_design("-M 99999999999").exits(2).tells("limit");
    scratch
        .run_design("--iters 99999999999")
        .exits(2)
        .tells("limit");
}

#[test]
fn a_generated_design_runs_only_in_the_simulator() {
    let scratch = Scratch::with_design("");
    let mut command = scratch.command("-x final.xclbin -i insts.txt");
    Ran::of(command.env("CI", "true"))
        .exits(0)
        .tells("using the simulator");
    Ran::of(command.env("NPU_MATMUL_DEVICE", "npu"))
        .exits(2)
        .tells("no core programs");
    scratch
        .run_design("--device cuda")
        .exits(2)
        .tells("cannot run on device `cuda`");
}

#[test]
fn saved_matrices_are_logical_and_follow_the_seed() {
    let scratch = Scratch::with_design("--b-col-maj 1 --c-col-maj 1");
    let saved_a = |flags: &str| {
        scratch.run_design(&format!("--save out {flags}")).exits(0);
        assert_saved_product(&scratch);
        scratch.read("out/a.npy")
    };
    let first = saved_a("--seed 1");
    assert_eq!(first, saved_a("--seed 1 --verify false --iters 2"));
    assert_ne!(first, saved_a("--seed 2"));
    assert_ne!(
        first,
        saved_a("--seed 1 --iters 2"),
        "inputs change between checked launches"
    );
}

#[test]
fn the_users_own_operands_are_multiplied() {
    let scratch = Scratch::with_design("");
    let a = Matrix::from_fn(Dtype::I32, 64, 96, |row, col| row as f64 - col as f64);
    verify::npy::write_matrix(&scratch.path("a.npy"), &a).unwrap();
    for (name, cols) in [("b.npy", 128), ("narrow.npy", 32)] {
        let b = Matrix::from_fn(Dtype::I16, 96, cols, |row, col| (row * col % 7) as f64);
        verify::npy::write_matrix(&scratch.path(name), &b).unwrap();
    }
    scratch
        .run_design("--a a.npy --b b.npy --save out")
        .exits(0);
    let stale = scratch.run_design("--a a.npy --b b.npy --inject previous-result --json -");
    assert_eq!(stale.exits(1).record()["operands"]["b"]["path"], "b.npy");
    assert_eq!(matrix(&scratch, "out/a.npy", Dtype::I32), a);
    assert_saved_product(&scratch);
    scratch
        .run_design("--a a.npy --b narrow.npy")
        .exits(2)
        .tells("N is given as 32");
    scratch
        .run_design("--a b.npy --b a.npy")
        .exits(2)
        .tells("128 columns");
}

#[test]
fn the_printed_command_reproduces_a_failure() {
    let scratch = Scratch::with_design("");
    let first = scratch
        .run_design("--inject bit-flip --iters 3")
        .exits(1)
        .prints("\nError count: 1\n\n\nFailed.\n");
    let line = |ran: &Ran, mark: &str| {
        ran.stdout
            .lines()
            .find(|line| line.contains(mark))
            .unwrap()
            .to_owned()
    };
    let command = line(&first, "To reproduce").replace("To reproduce: npu-matmul ", "");
    assert!(
        command.contains("--seed ") && command.contains("--device sim"),
        "{command}"
    );
    assert_eq!(
        line(&scratch.run(&command).exits(1), "=!="),
        line(&first, "=!=")
    );
}

#[test]
fn a_wrong_result_is_reported_whatever_fails_after_it() {
    let scratch = Scratch::with_design("");
    std::fs::create_dir_all(scratch.path("out/c.npy")).unwrap();
    scratch
        .run_design("--inject zeros --save out --json run.json")
        .exits(1)
        .prints("=!=")
        .tells("cannot write");
    assert_eq!(scratch.json("run.json")["verdict"], "fail");
}

#[test]
fn an_unfinished_launch_fails_without_verification_and_has_no_time() {
    let scratch = Scratch::with_design("");
    for (fault, state, name) in [("state=6", 6, "abort"), ("hang", 8, "timeout")] {
        let ran = scratch
            .run_design(&format!("--inject {fault} --verify=false --json run.json"))
            .exits(4);
        ran.prints(&format!(
            "Kernel did not complete. Returned status: {state}\n"
        ))
        .prints(name)
        .omits("median");
        let record = scratch.json("run.json");
        assert_eq!(
            (&record["verdict"], &record["results"]),
            (&json!("error"), &json!([]))
        );
    }
    scratch
        .run_design("--inject overrun")
        .exits(4)
        .tells("past the end of C");
}

#[test]
fn a_descriptor_outside_its_buffer_is_refused() {
    let scratch = Scratch::with_design("");
    let stream = Stream::parse(&scratch.read("insts.txt")).unwrap();
    let mut operations = stream.operations().to_vec();
    let offset = operations.iter_mut().find_map(|operation| match operation {
        Operation::Patch {
            argument: 0,
            offset,
            ..
        } => Some(offset),
        _ => None,
    });
    *offset.unwrap() += 1 << 20;
    let tampered = Stream::encode(stream.format(), stream.header().unwrap(), &operations).unwrap();
    scratch.write("insts.txt", tampered.to_bytes(Encoding::Binary));
    scratch
        .run_design("-M 64 -K 96 -N 128 --device npu")
        .exits(2)
        .tells("bytes into A, which has 12288");
}

#[test]
fn file_names_that_disagree_get_a_warning() {
    let scratch = Scratch::with_design("");
    scratch.write("final_64x96x128.xclbin", scratch.read("final.xclbin"));
    scratch.write("insts_64x192x128.txt", scratch.read("insts.txt"));
    scratch
        .run("-x final_64x96x128.xclbin -i insts_64x192x128.txt")
        .exits(0)
        .tells("file names disagree");
}

#[test]
fn a_trace_is_dumped_only_when_there_is_one() {
    let plain = Scratch::with_design("");
    plain.run_design("-t 8192").exits(0).tells("no trace");
    assert!(!plain.path("trace.txt").exists());

    let traced = Scratch::with_design("-t 8192");
    traced.run_design("").exits(0);
    assert!(!traced.path("trace.txt").exists());
    for bytes in [256, 8192, 65536] {
        traced.run_design(&format!("-t {bytes}")).exits(0);
        assert_eq!(traced.text("trace.txt").lines().count(), bytes / 4);
    }
}
