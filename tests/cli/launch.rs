//! `launch`: a generated matmul design, taken for any design.

use files::npy::{self, Order};
use serde_json::json;

use crate::elf::write_both_forms;
use crate::support::{Ran, Scratch};

const M: usize = 64;
const K: usize = 96;
const N: usize = 128;
const INPUTS: &str = "--in 0=a.npy --in 1=b.bin";

fn raw(c: &[i32]) -> Vec<u8> {
    c.iter().flat_map(|it| it.to_le_bytes()).collect()
}

/// Writes `a.npy`, `b.bin`, and their product as `c.bin` and `c.npy`, which it returns.
pub(crate) fn operands(scratch: &Scratch, [m, k, n]: [usize; 3]) -> Vec<i32> {
    let values =
        |count, step| -> Vec<i16> { (0..count).map(|it| (it * step % 23) as i16 - 11).collect() };
    let (a, b) = (values(m * k, 5), values(k * n, 7));
    let element = |at: usize| {
        (0..k)
            .map(|it| i32::from(a[at / n * k + it] * b[it * n + at % n]))
            .sum()
    };
    let c: Vec<i32> = (0..m * n).map(element).collect();
    npy::write(&scratch.path("a.npy"), &[m, k], Order::RowMajor, &a).unwrap();
    npy::write(&scratch.path("c.npy"), &[m, n], Order::RowMajor, &c).unwrap();
    scratch.write(
        "b.bin",
        Vec::from_iter(b.iter().flat_map(|it| it.to_le_bytes())),
    );
    scratch.write("c.bin", raw(&c));
    c
}

fn prepared(flags: &str) -> (Scratch, Vec<i32>) {
    let scratch = Scratch::with_design(flags);
    let c = operands(&scratch, [M, K, N]);
    (scratch, c)
}

fn launch(scratch: &Scratch, flags: &str) -> Ran {
    scratch.run(&format!(
        "launch -x final.xclbin -i insts.txt --device sim {flags}"
    ))
}

#[test]
fn without_an_expectation_the_output_is_written_and_unverified() {
    let (scratch, _) = prepared("");
    let ran = launch(
        &scratch,
        &format!("{INPUTS} --out 2=out.bin --iters 3 --json -"),
    );
    let record = ran.exits(0).tells("not verified").omits("PASS").record();
    assert_eq!(scratch.read("out.bin"), scratch.read("c.bin"));
    assert_eq!(
        (&record["workload"], &record["verdict"]),
        (&json!("launch"), &json!("unverified"))
    );
    assert_eq!(
        record["results"][0]["samples_us"].as_array().unwrap().len(),
        3
    );
    let written = json!({"index": 2, "bytes": 4 * M * N, "read": false, "written": true});
    assert_eq!(record["problem"]["buffers"][2], written);
    assert_eq!(record["inputs"]["1"]["path"], "b.bin");
}

#[test]
fn every_form_of_design_and_of_file_passes() {
    let (scratch, c) = prepared("--target npu2");
    write_both_forms(&scratch);
    let by_columns: Vec<f64> = (0..M * N).map(|at| c[at % M * N + at / M].into()).collect();
    npy::write(
        &scratch.path("wide.npy"),
        &[M, N],
        Order::ColumnMajor,
        &by_columns,
    )
    .unwrap();
    for (design, expected, dtype) in [
        ("-x final.xclbin -i insts.txt", "c.npy", "i32"),
        ("-x final.xclbin -i insts.elf", "c.bin", "u8"),
        ("-x full.elf", "c.bin --dtype-out i32", "i32"),
        ("-x full.elf", "wide.npy --dtype-out i32", "i32"),
    ] {
        let flags = format!(
            "launch {design} --device sim {INPUTS} --warmup 1 --iters 2 --json - --expect 2={expected}"
        );
        let record = scratch
            .run(&flags)
            .exits(0)
            .tells("PASS (simulated)")
            .record();
        assert_eq!(record["verify"]["checked_launches"], 2);
        assert_eq!(record["verify"]["buffers"][0]["dtype"], dtype);
    }
}

#[test]
fn a_wrong_element_is_shown_unless_a_tolerance_covers_it() {
    let (scratch, mut c) = prepared("");
    c[4000] += 3;
    scratch.write("off.bin", raw(&c));
    let flags = format!("{INPUTS} --expect 2=off.bin --dtype-out i32 --iters 2 --junit j.xml");
    let line = format!("[4000] is {}, expected {}", c[4000] - 3, c[4000]);
    let ran = launch(&scratch, &format!("{flags} --out 2=out.bin --json -")).exits(1);
    let record = ran
        .tells(&line)
        .tells("2 of 2 checked launches")
        .omits("PASS")
        .record();
    assert_eq!(
        (&record["verdict"], &record["verify"]["errors"]),
        (&json!("fail"), &json!(1))
    );
    assert_eq!(scratch.read("out.bin"), scratch.read("c.bin"));
    let report = scratch.text("j.xml");
    assert!(report.contains("1 wrong elements of buffer 2"));
    let case = report.lines().find(|line| line.contains("<testcase"));
    assert!(case.unwrap().contains("final.xclbin"), "{report}");
    launch(&scratch, &format!("{flags} --abs-tol 2.9")).exits(1);
    launch(&scratch, &format!("{flags} --abs-tol 3"))
        .exits(0)
        .prints("within the tolerance");
}

#[test]
fn what_does_not_suit_the_design_is_refused_before_the_launch() {
    let (scratch, _) = prepared("");
    let b = scratch.read("b.bin");
    scratch.write("short.bin", &b[4..]);
    scratch.write("long.bin", b.repeat(4));
    scratch.write("odd.bin", [0; 7]);
    scratch.write("cut.npy", &scratch.read("a.npy")[..200]);
    for (flags, message) in [
        (
            "--in 0=a.npy",
            "reads 24576 bytes of buffer 1, but no input",
        ),
        (
            "--in 0=a.npy 1=short.bin",
            "reads 24576 bytes of buffer 1, but its input has 24572",
        ),
        (
            "--in 0=a.npy 1=long.bin",
            "reads 24576 bytes of buffer 1, but its input has 98304",
        ),
        ("--in 0=cut.npy 1=b.bin", "cut.npy: the file is cut short"),
        ("--in 0=none.npy", "none.npy"),
        ("--in a.npy", "as in 0=a.npy"),
        ("$ --in 1=b.bin", "buffer 1 is given twice"),
        ("$ --in 5=b.bin", "there is no buffer 5"),
        ("$ --out 1=out.bin", "does not write buffer 1"),
        ("$ --out 2=b.bin", "named twice"),
        ("$ --expect 0=a.npy", "does not write buffer 0"),
        (
            "$ --expect 2=b.bin",
            "writes 32768 bytes of buffer 2, but 24576",
        ),
        (
            "$ --expect 2=odd.bin --dtype-out i32",
            "not a whole number of i32",
        ),
        ("$ --expect 2=c.bin --rel-tol 0.1", "give --dtype-out"),
        ("$ --iters 0", "1 or more"),
    ] {
        launch(&scratch, &flags.replace('$', INPUTS))
            .exits(2)
            .tells(message)
            .omits("Device:");
    }
    let ran = launch(&scratch, "--in 0=a.npy --force --out 2=out.bin").exits(0);
    ran.tells("with zeros for what is missing");
    assert_eq!(scratch.read("out.bin"), vec![0; 4 * M * N]);
}

#[test]
fn the_trace_and_the_baseline_are_those_of_a_run() {
    let (scratch, _) = prepared("--trace-size 8192");
    let ran = launch(
        &scratch,
        &format!("{INPUTS} -t 8192 --trace-summary --json old.json"),
    );
    ran.exits(0).prints("MACs");
    assert!(scratch.json("old.json")["trace_summary"].is_object());
    scratch.run("trace trace.txt -i insts.txt").exits(0);

    let mut old = scratch.json("old.json");
    old["results"][0]["samples_us"] = json!([1e-3]);
    old["simulation"]["cycles"] = json!(1);
    scratch.write("old.json", old.to_string());
    launch(&scratch, &format!("{INPUTS} --baseline old.json")).exits(5);
}
