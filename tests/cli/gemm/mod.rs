//! `npu-matmul gemm`, on one rank and under `mpirun`.

use kernels::Complex64;

use crate::support::{Ran, Scratch, binary};

/// No size is a multiple of its tile.
const RAGGED: &str = "gemm 75 16 61 8 53 5 2";

const WRONG_RESULTS: [&str; 3] = ["wrong-element", "misplaced-tile", "dropped-step"];

/// The elements of a row-major `.npy` file of f64 or complex f64.
fn saved(scratch: &Scratch, name: &str) -> Vec<Complex64> {
    let file = scratch.read(name);
    let (header, data) = file.split_at(10 + usize::from(u16::from_le_bytes([file[8], file[9]])));
    let header = String::from_utf8_lossy(header);
    assert!(header.contains("'fortran_order': False"), "{header}");
    let parts: Vec<f64> = data
        .as_chunks()
        .0
        .iter()
        .map(|bytes| f64::from_le_bytes(*bytes))
        .collect();
    match header.contains("<c16") {
        true => parts
            .chunks(2)
            .map(|z| Complex64::new(z[0], z[1]))
            .collect(),
        false => parts.into_iter().map(Complex64::from).collect(),
    }
}

/// Multiplies the saved operands with a plain loop.
fn assert_saved_product(scratch: &Scratch, [m, n, k]: [usize; 3]) {
    let [a, b, c] = ["out/a.npy", "out/b.npy", "out/c.npy"].map(|name| saved(scratch, name));
    assert_eq!([a.len(), b.len(), c.len()], [m * k, k * n, m * n]);
    assert!(a.iter().any(|&value| value != a[0]));
    for (at, &found) in c.iter().enumerate() {
        let expected: Complex64 = (0..k).map(|i| a[at / n * k + i] * b[i * n + at % n]).sum();
        assert_eq!(found, expected, "element {at}");
    }
}

/// Runs `arguments` as `ranks` ranks on this machine, over shared memory. Each rank's exit code is
/// printed, and hidden from `mpirun`, which would kill the others at the first failure.
fn mpirun(scratch: &Scratch, ranks: usize, arguments: &str) -> Ran {
    let mut command = scratch.program("mpirun");
    command
        .args([
            "--allow-run-as-root",
            "--oversubscribe",
            "--bind-to",
            "none",
            "--timeout",
            "120",
        ])
        .args(["--mca", "pml", "ob1", "--mca", "btl", "self,vader"])
        .args([
            "--mca",
            "oob_tcp_if_include",
            "lo",
            "-n",
            &ranks.to_string(),
        ])
        .args([
            "sh",
            "-c",
            &format!("\"$0\" {arguments}; echo \"[exit $?]\""),
        ])
        .arg(binary());
    Ran::of(&mut command).exits(0)
}

#[track_caller]
fn every_rank_exits(scratch: &Scratch, ranks: usize, arguments: &str, code: i32) -> Ran {
    let ran = mpirun(scratch, ranks, arguments);
    assert_eq!(
        ran.stdout.matches(&format!("[exit {code}]")).count(),
        ranks,
        "{ran}"
    );
    ran
}

#[test]
fn prints_what_tiledarray_prints() {
    let ran = Scratch::new()
        .run("gemm 300 128 200 64 100 32 --device cpu")
        .exits(0);
    ran.prints(
        "
  Nodes        = 1
  A            = 300 x 100 (0.00024 GB)
  B            = 100 x 200 (0.00016 GB)
  C            = 300 x 200 (0.00048 GB)
  Tile A,B,C   = 128x32, 32x64, 128x64
  Iterations   = 5
",
    )
    .prints("\n  iter 5  time=")
    .prints("\n  Average time   = ")
    .prints("\n  Average gflops = ")
    .prints("\n  Verification PASSED\n");
}

#[test]
fn every_precision_passes_and_counts_ragged_tiles() {
    for (precision, flops_per_term) in [("s", 2.0), ("d", 2.0), ("c", 8.0), ("z", 8.0)] {
        for init in ["exact", "constant"] {
            let arguments = format!("{RAGGED} -r {precision} --init {init} --device cpu --json -");
            let record = Scratch::new().run(&arguments).exits(0).record();
            assert_eq!(record["verdict"], "pass");
            assert_eq!(record["verify"]["checked"], 75 * 61);
            let [gflops, us] =
                ["gflops", "median_us"].map(|key| record["results"][0][key].as_f64().unwrap());
            assert_eq!(
                (gflops * us * 1e3).round(),
                flops_per_term * 75.0 * 61.0 * 53.0
            );
        }
    }
}

#[test]
fn a_tile_may_be_just_smaller_than_the_matrix_or_larger() {
    for (sizes, shape) in [("5 4 2 2 1 1", [5, 2, 1]), ("3 9 4 9 5 9 -r z", [3, 4, 5])] {
        let scratch = Scratch::new();
        scratch
            .run(&format!("gemm {sizes} --device cpu --save out"))
            .exits(0);
        assert_saved_product(&scratch, shape);
    }
}

#[test]
fn each_planted_fault_fails_in_every_precision() {
    for precision in ["s", "d", "c", "z"] {
        for fault in WRONG_RESULTS {
            Scratch::new()
                .run(&format!(
                    "{RAGGED} -r {precision} --device cpu --inject {fault}"
                ))
                .exits(1)
                .prints("\n  MISMATCH at tile ")
                .prints("\n  Verification FAILED\n");
        }
    }
}

#[test]
fn residues_pass_in_every_precision_and_err_less_than_native_arithmetic() {
    for precision in ["s", "d", "c", "z"] {
        for init in ["exact", "constant", "uniform", "wide"] {
            let arguments = format!("-r {precision} --init {init} --method residues --device cpu");
            let ran = Scratch::new().run(&format!("gemm 25 8 19 8 300 64 1 {arguments} --json -"));
            let record = ran.exits(0).record();
            assert_eq!(record["method"]["ran"], "residues");
            let [ours, native] =
                ["rms_error", "native_rms_error"].map(|key| record["verify"][key].as_f64());
            match init {
                "uniform" | "wide" => assert!(ours.unwrap() < native.unwrap(), "{record}"),
                _ => assert_eq!([ours, native], [None; 2]),
            }
        }
    }
}

#[test]
fn the_output_says_which_method_ran_and_why() {
    let run = |arguments: &str| {
        let arguments = format!("{RAGGED} --device cpu {arguments}");
        Scratch::new().run(&arguments).exits(0)
    };
    run("")
        .prints("Method       = native (as asked)\n")
        .omits("Error");
    run("--method auto").prints("Method       = native (residues are faster only on a GPU");
    run("--method residues --init uniform")
        .prints("Method       = residues, 15 moduli (as asked)\n  Error        = ours 0.")
        .prints(" (rms, in units of 2^-53 |A||B|)\n");
}

#[test]
fn each_planted_fault_fails_among_reals() {
    for arguments in ["-r s --init wide", "-r z --init uniform --method residues"] {
        for fault in WRONG_RESULTS {
            Scratch::new()
                .run(&format!(
                    "{RAGGED} {arguments} --device cpu --inject {fault}"
                ))
                .exits(1)
                .prints("\n  MISMATCH at tile ");
        }
    }
}

#[test]
fn compare_adds_both_other_schedules() {
    let record = Scratch::new()
        .run("gemm 40 8 40 8 40 1 1 --device cpu --compare --json -")
        .exits(0)
        .record();
    let results = record["results"].as_array().unwrap();
    let names: Vec<_> = results.iter().map(|result| &result["name"]).collect();
    assert_eq!(names, ["tiled", "gemm-monolithic", "gemm-per-tile"]);
    assert_eq!(results[2]["timed_mnk"], serde_json::json!([40, 40, 32]));
    let peers: Vec<_> = results
        .iter()
        .map(|result| result["peer"] == true)
        .collect();
    assert_eq!(peers, [false, true, true]);
}

#[test]
fn constants_never_hide_a_lost_k_tile_in_silence() {
    let run = |arguments: &str| {
        Scratch::new().run(&format!(
            "gemm 4 4 4 4 {arguments} --init constant --device cpu"
        ))
    };
    let refused = run("65536 256 1 -r s --inject dropped-step");
    refused.exits(2).tells("could hide a lost k-tile of 256");
    run("65536 256 1 -r d --inject dropped-step").exits(1);
    run("32768 256 1 -r s --inject dropped-step").exits(1);
    run("8193 256 1 -r s")
        .exits(0)
        .tells("the last k-tile, of 1,");
    run("8193 256 1 -r d").exits(0).omits("could hide");
}

#[test]
fn constants_never_hide_a_misplaced_tile_in_silence() {
    Scratch::new()
        .run("gemm 8 4 8 4 8 4 1 --init constant --inject misplaced-tile --device cpu")
        .exits(0)
        .tells("cannot show a misplaced tile");
}

#[test]
fn bad_arguments_are_refused_with_their_cause() {
    for (arguments, cause) in [
        ("8 8 8 8 8", "<Bk>"),
        ("8 0 8 8 8 8", "positive"),
        ("8 8 -8 8 8 8", "positive"),
        ("8 8 8 8 8 8 0", "positive"),
        ("8 8 8 8 8 8 99999999999", "limit"),
        ("8 8 8 8 3000000000 8", "Nk is 3000000000"),
        ("2147483647 1 2147483647 1 2147483647 1 -r z", "of memory"),
        (
            "1 1 1 1 9000000 8 -r s --init constant",
            "could hide any error",
        ),
        ("1 1 1 1 9000000 8 -r s --init uniform", "a lost k-tile"),
        ("8 8 8 8 8 8 --method fast", "native, residues or auto"),
        ("8 8 8 8 8 8 --inject misplaced-tile", "two tiles"),
        ("8 8 8 8 8 8 --save /dev/null/out", "cannot write"),
    ] {
        Scratch::new()
            .run(&format!("gemm {arguments} --device cpu"))
            .exits(2)
            .tells(cause)
            .omits("PASSED");
    }
}

#[test]
#[cfg(not(feature = "mpi"))]
fn without_mpi_a_launch_of_several_ranks_is_refused() {
    let scratch = Scratch::new();
    let launch = |variable, value| {
        Ran::of(
            scratch
                .command(&format!("{RAGGED} --device cpu"))
                .env(variable, value),
        )
    };
    for variable in [
        "OMPI_COMM_WORLD_SIZE",
        "PMI_SIZE",
        "SLURM_STEP_NUM_TASKS",
        "PMIX_RANK",
    ] {
        launch(variable, "2")
            .exits(3)
            .tells(variable)
            .tells("--features mpi")
            .omits("PASSED");
    }
    launch("OMPI_COMM_WORLD_SIZE", "1").exits(0);
}

mod with_mpi;

mod on_gpu;
