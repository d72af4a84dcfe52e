//! `check` on saved files.

use designs::Dtype;
use verify::matrix::Matrix;

use crate::support::{Ran, Scratch};

const CHECK: &str = "check --a a.npy --b b.npy --c c.npy";

/// Saves small whole-numbered operands and their product, and returns the product.
fn save_product(scratch: &Scratch, [m, k, n]: [usize; 3], input: Dtype, output: Dtype) -> Matrix {
    let value = |seed: usize| {
        move |row: usize, col: usize| ((seed + row * 31 + col * 17).pow(2) % 211) as f64 - 105.0
    };
    let (a, b) = (
        Matrix::from_fn(input, m, k, value(1)),
        Matrix::from_fn(input, k, n, value(2)),
    );
    let c = Matrix::from_fn(output, m, n, |row, col| {
        (0..k).map(|k| a.get(row, k) * b.get(k, col)).sum()
    });
    for (name, matrix) in [("a.npy", &a), ("b.npy", &b), ("c.npy", &c)] {
        verify::npy::write_matrix(&scratch.path(name), matrix).unwrap();
    }
    c
}

fn check(scratch: &Scratch, flags: &str) -> Ran {
    scratch.run(&format!("{CHECK} {flags}"))
}

/// A version 1 file, as NumPy lays it out.
fn npy_file(
    descr: &str,
    fortran_order: &str,
    shape: &str,
    data: impl IntoIterator<Item = u8>,
) -> Vec<u8> {
    let header =
        format!("{{'descr': '{descr}', 'fortran_order': {fortran_order}, 'shape': {shape}, }}");
    b"\x93NUMPY\x01\x00\x76\x00"
        .iter()
        .copied()
        .chain(format!("{header:117}\n").bytes())
        .chain(data)
        .collect()
}

#[test]
fn types_come_from_the_files_and_the_record_says_how_c_was_judged() {
    let scratch = Scratch::new();
    for (input, output) in [
        (Dtype::I8, Dtype::I32),
        (Dtype::I32, Dtype::I32),
        (Dtype::Bf16, Dtype::F32),
    ] {
        save_product(&scratch, [37, 50, 21], input, output);
        let record = check(&scratch, "--verify-mode stochastic --json -")
            .exits(0)
            .tells("PASS!")
            .record();
        let (problem, verify) = (&record["problem"], &record["verify"]);
        assert_eq!(
            [&problem["dtype_in"], &problem["dtype_out"]],
            [input.name(), output.name()]
        );
        assert_eq!(
            [&record["verdict"], &verify["mode"], &verify["comparison"]],
            ["pass", "stochastic", "exact"]
        );
    }
}

#[test]
fn a_failure_prints_the_cpp_hosts_lines_and_the_cause_to_stdout() {
    let scratch = Scratch::new();
    let mut c = save_product(&scratch, [2, 3, 2], Dtype::I16, Dtype::I32);
    let right = c.get(1, 0);
    c.set(1, 0, f64::from(right as i32 ^ 256));
    verify::npy::write_matrix(&scratch.path("c.npy"), &c).unwrap();
    check(&scratch, "--json r.json --junit r.xml")
        .exits(1)
        .prints(&format!(
            "\n[    1,     0] {}.00 =!= {right}.00\nMaximum relative error: ",
            c.get(1, 0)
        ))
        .prints("\nReference:\n")
        .prints("\nOutput:\n")
        .prints("\nCause: a bit flip: bit 8 of element [1, 0]\n")
        .prints("\nError count: 1\n\n\nFailed.\n");
    let record = scratch.json("r.json");
    assert_eq!(
        [
            &record["verdict"],
            &record["diagnosis"]["causes"][0]["kind"]
        ],
        ["fail", "bit-flip"]
    );
    assert!(scratch.text("r.xml").contains("<failure"));
}

#[test]
fn byte_order_and_fortran_order_do_not_matter() {
    let scratch = Scratch::new();
    let c = save_product(&scratch, [5, 7, 3], Dtype::I16, Dtype::I32);
    let by_columns = || {
        c.transposed()
            .bytes()
            .chunks(4)
            .flat_map(|bytes| bytes.iter().rev().copied())
            .collect::<Vec<_>>()
    };
    scratch.write("c.npy", npy_file(">i4", "True", "(5, 3)", by_columns()));
    check(&scratch, "").exits(0);
    scratch.write("c.npy", npy_file(">i4", "False", "(5, 3)", by_columns()));
    check(&scratch, "")
        .exits(1)
        .prints("Cause: C is transposed");
}

/// mlir-aie pull request 1480: printing a vector crashed.
#[test]
fn a_wrong_vector_is_printed() {
    let scratch = Scratch::new();
    save_product(&scratch, [288, 288, 1], Dtype::I16, Dtype::I32);
    scratch.write("c.npy", npy_file("<i8", "False", "(288,)", [0; 288 * 8]));
    check(&scratch, "")
        .exits(2)
        .tells("<i8")
        .tells("--dtype-out");
    check(&scratch, "--dtype-out i32")
        .exits(1)
        .prints("Output:\n  0\n  0\n  0\n  0\n  0\n...\n")
        .prints("Cause: zeros");
}

#[test]
fn a_saved_failure_gets_the_same_cause_again() {
    let types = "--dtype-in bf16 --dtype-out bf16";
    let scratch = Scratch::with_design(types);
    for (fault, init) in [
        ("unwritten-tile", "exact"),
        ("k-dropped", "uniform"),
        ("tiles-swapped", "positive"),
    ] {
        let ran = scratch
            .run_design(&format!("{types} --inject {fault} --init {init} --save ."))
            .exits(1);
        let cause = ran
            .stdout
            .lines()
            .find(|line| line.starts_with("Cause: "))
            .unwrap();
        check(&scratch, "--tile 32,32,32")
            .exits(1)
            .prints(cause)
            .tells("judged as bf16");
    }
}

#[test]
fn samples_and_tolerances_apply_to_rounded_floats() {
    let types = "--dtype-in bf16 --dtype-out bf16";
    let scratch = Scratch::with_design(types);
    scratch
        .run_design(&format!("{types} --init positive --save ."))
        .exits(0);
    check(&scratch, "--samples 1024")
        .exits(0)
        .prints("1024 samples from every tile, 12.5% of C");
    check(&scratch, "--rel-tol 0.05")
        .exits(0)
        .prints("given tolerances");
    check(&scratch, "--rel-tol 0.0001 --abs-tol 0.5").exits(1);
    check(&scratch, "--dtype-out f32").exits(1);
    for flags in [
        "--samples 0",
        "--rel-tol nan",
        "--abs-tol=-1",
        "--tile 0,8,8",
        "--verify-mode quick",
    ] {
        check(&scratch, flags).exits(2);
    }
}

#[test]
fn files_that_do_not_make_a_product_are_refused() {
    let scratch = Scratch::new();
    save_product(&scratch, [5, 7, 3], Dtype::I16, Dtype::I32);
    check(&scratch, "--dtype-out f32")
        .exits(2)
        .tells("i16 into f32");
    check(&scratch, "--dtype-out i8")
        .exits(2)
        .tells("which i8 cannot hold");
    scratch
        .run("check --a a.npy --b a.npy --c c.npy")
        .exits(2)
        .tells("B must have 7 rows, but it is 5 x 7");
    scratch
        .run("check --a a.npy --b b.npy --c b.npy")
        .exits(2)
        .tells("is 5 x 3, but C is 7 x 3");
    scratch
        .run("check --a a.npy --b b.npy --c gone.npy")
        .exits(2)
        .tells("gone.npy");
}

#[test]
fn a_saved_run_gets_its_verdict_again_with_no_flags() {
    let types = "--dtype-in bf16 --dtype-out f32";
    let scratch = Scratch::with_design(&format!("--target npu2 {types} --bfp16 true"));
    let run = format!("{types} --init uniform --save .");
    scratch.run_design(&run).exits(0);
    let record = check(&scratch, "--json -").exits(0).record();
    assert_eq!(record["problem"]["tile"], serde_json::json!([32, 32, 32]));
    check(&scratch, "--bfp16 false").exits(1);
    scratch
        .run_design(&format!("{run} --rel-tol 1e-9"))
        .exits(1);
    check(&scratch, "").exits(1).prints("given tolerances");

    // The note is about its own operands only, and a damaged one is passed over.
    save_product(&scratch, [5, 7, 3], Dtype::I16, Dtype::I32);
    check(&scratch, "").exits(0).prints("i16 to i32");
    scratch.write("verify.json", "{");
    check(&scratch, "").exits(0).tells("verify.json");
}

#[test]
fn own_operands_are_followed_by_an_exact_launch_that_is_saved_only_if_wrong() {
    let scratch = Scratch::with_design("-M 64 -K 64 -N 64");
    let ones = Matrix::from_fn(Dtype::I16, 64, 64, |_, _| 1.0);
    verify::npy::write_matrix(&scratch.path("ones.npy"), &ones).unwrap();
    let run = "--a ones.npy --b ones.npy --save out";
    scratch
        .run_design(run)
        .exits(0)
        .tells("cannot show a misplaced row")
        .prints("In untimed exact launch 1:");
    assert_eq!(scratch.read("out/a.npy"), scratch.read("ones.npy"));
    let check = "check --a out/a.npy --b out/b.npy --c out/c.npy";
    scratch.run(check).exits(0);
    scratch
        .run_design(&format!("{run} --inject tiles-swapped"))
        .exits(1)
        .prints("Wrong result in untimed exact launch 1");
    scratch.run(check).exits(1);
}

/// amd-shark-ai pull request 1619.
#[test]
fn bf16_bits_in_integer_files_are_refused_and_not_blamed_on_the_device() {
    let scratch = Scratch::new();
    let bits = |value: f32| ((value.to_bits() >> 16) as u16).to_le_bytes().repeat(4);
    for (name, value) in [("a.npy", 1.5), ("b.npy", -2.0), ("c.npy", -6.0)] {
        scratch.write(name, npy_file("<i2", "False", "(2, 2)", bits(value)));
    }
    for flags in ["", "--dtype-in bf16 --dtype-out bf16"] {
        check(&scratch, flags).exits(2).tells("bf16 bits");
    }
    check(&scratch, "--dtype-in i16").exits(1);
}

#[test]
fn a_design_that_saturates_is_pointed_to_operands_that_fit() {
    let scratch = Scratch::new();
    let a = Matrix::from_fn(Dtype::I8, 16, 16, |row, k| (40 + row * 3 + k) as f64);
    let c = Matrix::from_fn(Dtype::I16, 16, 16, |row, col| {
        (0..16).map(|k| a.get(row, k) * a.get(k, col)).sum()
    });
    for (name, matrix) in [("a.npy", &a), ("b.npy", &a), ("c.npy", &c)] {
        verify::npy::write_matrix(&scratch.path(name), matrix).unwrap();
    }
    (check(&scratch, "").exits(1))
        .prints("Cause: saturation")
        .prints("with --a and --b");
}
