//! Snapshots of each command's text, exit code, record and JUnit report.
//!
//! No run takes more than two samples, which is too few for a warning of drift or outliers.

use serde_json::{Value, json};

use super::transcript::Transcript;
use crate::support::Scratch;

const STOCK: &str = "--family single-core --tile 16,16,16";
const SMALL: &str = "--tile 16,16,16 -M 32 -K 32 -N 32";
const BF16: &str = "--dtype-in bf16 --dtype-out bf16";
const RUN: &str = "-x final.xclbin -i insts.txt --device sim";
const CHECK: &str = "check --a a.npy --b b.npy --c c.npy --tile 16,16,16";

fn design(flags: &str) -> Scratch {
    Scratch::with_design(&format!("{SMALL} {flags}"))
}

#[test]
fn run_i16() {
    Transcript::new(&design(""))
        .report(&format!("{RUN} --warmup 1 --iters 2"))
        .run(&format!("{RUN} -v 2"))
        .run(&format!("{RUN} --verify false"))
        .matches("run_i16");
}

#[test]
fn run_bf16() {
    Transcript::new(&design(BF16))
        .report(&format!("{RUN} {BF16}"))
        .matches("run_bf16");
}

#[test]
fn run_bf16_on_real_values() {
    Transcript::new(&design(BF16))
        .report(&format!("{RUN} {BF16} --init positive"))
        .matches("run_bf16_on_real_values");
}

#[test]
fn run_with_a_wrong_result() {
    Transcript::new(&design(""))
        .report(&format!("{RUN} --inject tiles-swapped"))
        .matches("run_with_a_wrong_result");
}

#[test]
fn run_with_a_device_failure() {
    Transcript::new(&design(""))
        .report(&format!("{RUN} --inject hang"))
        .matches("run_with_a_device_failure");
}

#[test]
fn run_with_a_trace() {
    Transcript::new(&design("-t 8192"))
        .report(&format!("{RUN} -t 8192 --trace-summary"))
        .matches("run_with_a_trace");
}

#[test]
fn run_with_a_baseline() {
    let scratch = design("");
    let run = format!("{RUN} --cores model");
    let mut record = scratch.run(&format!("{run} --json -")).exits(0).record();
    for (name, microseconds) in [("slow.json", 1e12), ("fast.json", 1e-3)] {
        record["results"][0]["samples_us"] = json!([microseconds]);
        scratch.write(name, record.to_string());
    }
    Transcript::new(&scratch)
        .report(&format!("{run} --baseline slow.json"))
        .run(&format!("{run} --baseline fast.json --junit r.xml"))
        .file("r.xml")
        .matches("run_with_a_baseline");
}

#[test]
fn check_of_a_right_result() {
    let scratch = design("");
    scratch.run(&format!("{RUN} --save .")).exits(0);
    Transcript::new(&scratch)
        .report(CHECK)
        .matches("check_of_a_right_result");
}

#[test]
fn check_of_a_wrong_result() {
    let scratch = design("");
    scratch
        .run(&format!("{RUN} --save . --inject tiles-swapped"))
        .exits(1);
    Transcript::new(&scratch)
        .report(CHECK)
        .matches("check_of_a_wrong_result");
}

#[test]
fn inspect() {
    Transcript::new(&design(""))
        .report("inspect -x final.xclbin -i insts.txt")
        .matches("inspect");
}

#[test]
fn trace() {
    let scratch = design("-M 16 -N 16 -t 8192");
    scratch.run(&format!("{RUN} -t 8192")).exits(0);
    Transcript::new(&scratch)
        .report("trace trace.txt -x final.xclbin -i insts.txt --output perfetto.json")
        .json("perfetto.json")
        .matches("trace");
}

#[test]
fn generate() {
    Transcript::new(&Scratch::new())
        .run(&format!("generate --out one {STOCK} -M 16 -K 16 -N 16"))
        .run(&format!(
            "generate --out all -M 256 -K 256 -N 256 {BF16} -t 8192"
        ))
        .run(&format!("generate --out none {STOCK} -M 24"))
        .matches("generate");
}

#[test]
fn sweep() {
    let sweep = format!("sweep {STOCK} -M 16,24 -K 16 -N 16 --device sim --iters 2");
    Transcript::new(&Scratch::new())
        .report(&sweep)
        .file("sweep-results/sweep.csv")
        .matches("sweep");
}

/// The findings are the machine's, so only the outline is compared.
#[test]
fn doctor() {
    let scratch = Scratch::new();
    let ran = scratch.run("doctor --json r.json");
    let record = scratch.json("r.json");
    let ran = ran.exits(if record["verdict"] == "pass" { 0 } else { 3 });
    let keys = |object: &Value| {
        let mut keys: Vec<_> = object.as_object().unwrap().keys().cloned().collect();
        keys.retain(|key| key != "error");
        keys.sort();
        keys
    };
    let headings = ran.stdout.lines().filter(|line| !line.starts_with(' '));
    let outline = json!({
        "headings": headings.take(2).collect::<Vec<_>>(),
        "workload": record["workload"],
        "keys": keys(&record),
        "first check": record["checks"][0]["name"],
        "keys of a check": keys(&record["checks"][0]),
    });
    Transcript::new(&scratch)
        .value("outline", outline)
        .matches("doctor");
}

#[test]
fn gemm() {
    let gemm = "gemm 24 8 16 8 16 8 2 --device cpu";
    Transcript::new(&Scratch::new())
        .report(&format!("{gemm} --compare"))
        .run(&format!("{gemm} --inject wrong-element"))
        .matches("gemm");
}

#[test]
fn asum() {
    let asum = "asum -n 100 --batch-count 2 -i 2 --device cpu";
    Transcript::new(&Scratch::new())
        .report(&format!("{asum} --compare"))
        .run(&format!("{asum} --csv"))
        .matches("asum");
}

#[test]
fn nnz() {
    let nnz = "nnz -m 4 -n 3 -i 2 --device cpu";
    Transcript::new(&Scratch::new())
        .report(&format!("{nnz} --compare"))
        .run(&format!("{nnz} --csv"))
        .matches("nnz");
}

#[test]
fn spmv() {
    Transcript::new(&Scratch::new())
        .report("spmv gen:band:40 auto merge -i 2 --device cpu --compare")
        .matches("spmv");
}

#[test]
fn usage_errors() {
    Transcript::new(&design(""))
        .report(&format!("{RUN} -M 64"))
        .run(&format!("{RUN} --dtype-in i7"))
        .run(&format!("{RUN} --baseline insts.txt"))
        .run("-x gone.xclbin -i insts.txt")
        .run("-x insts.txt -i final.xclbin")
        .run("check --a a.npy")
        .run("gemm 8 0 8 8 8 8")
        .run("asum --device sim")
        .matches("usage_errors");
}
