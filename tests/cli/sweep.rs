//! The `sweep` command.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Scratch, binary};

const SMALL: &str = "--family single-core --tile 32,32,32";
const QUICK: &str = "--iters 2 --warmup 1 --device sim";
const PATTERNS: &str = "-x {M}/final.xclbin -i {M}/insts.txt";

/// The name and verdict of each point.
fn verdicts(record: &Value) -> Vec<String> {
    let describe = |point: &Value| {
        let verdict = if point["skipped"].is_string() {
            "skipped"
        } else {
            point["verdict"].as_str().unwrap()
        };
        format!("{} {verdict}", point["name"].as_str().unwrap())
    };
    record["points"]
        .as_array()
        .unwrap()
        .iter()
        .map(describe)
        .collect()
}

/// A sweep over M whose build script logs each call, runs `first`, and then generates a design.
fn built_sweep(scratch: &Scratch, first: &str) -> String {
    let generate = format!(
        "'{}' generate --out $M -M $M -K $K -N $N {SMALL}",
        binary().display()
    );
    scratch.write(
        "build.sh",
        format!("echo $M >> calls\n{first}\n{generate}\n"),
    );
    format!("sweep -M 32:96:32 -K 32 -N 32 --build '. ./build.sh' {PATTERNS} {QUICK} --json r.json")
}

#[test]
fn ranges_run_generated_designs_and_skip_illegal_shapes() {
    let scratch = Scratch::new();
    let sweep = format!("sweep -M 32:64:16 -K 32 -N 64 {SMALL} {QUICK} --junit r.xml --json -");
    let record = scratch.run(&sweep).exits(0).tells("(simulated)").record();
    assert_eq!(
        verdicts(&record),
        ["32x32x64 pass", "48x32x64 skipped", "64x32x64 pass"]
    );
    assert_eq!(scratch.text("r.xml").matches("<testcase ").count(), 3);

    let table = scratch.text("sweep-results/sweep.csv");
    let rows: Vec<Vec<&str>> = table
        .lines()
        .map(|line| line.split(',').collect())
        .collect();
    assert_eq!(rows.len(), 3);
    assert_eq!(rows[0][..5], ["M", "K", "N", "It1", "It2"]);
    assert_eq!(rows[2][..3], ["64", "32", "64"]);
    assert_eq!(
        json!(rows[2][4].parse::<f64>().unwrap()),
        record["results"][1]["samples_us"][1]
    );
    for plot in ["rate", "roofline"] {
        let svg = scratch.text(&format!("sweep-results/{plot}.svg"));
        let svg = roxmltree::Document::parse(&svg).unwrap();
        // Two points and the legend's dot.
        assert_eq!(
            svg.descendants()
                .filter(|node| node.has_tag_name("circle"))
                .count(),
            3
        );
    }
    scratch
        .run(&format!("sweep --size 48 {SMALL}"))
        .exits(2)
        .tells("nothing ran");
}

#[test]
fn a_folder_is_paired_by_suffix_and_a_failed_point_has_no_time() {
    let scratch = Scratch::with_design("");
    for (suffix, m) in [("_128", 128), ("_32", 32)] {
        scratch
            .run(&format!("generate --out new -M {m} -K 32 -N 32 {SMALL}"))
            .exits(0);
        scratch.write(
            &format!("final{suffix}.xclbin"),
            scratch.read("new/final.xclbin"),
        );
        scratch.write(&format!("insts{suffix}.bin"), scratch.read("new/insts.txt"));
    }
    scratch.write("trace_32.xclbin", "ignored");
    scratch
        .run(&format!("sweep . {QUICK} --json r.json"))
        .exits(0);
    let expected = [
        "final.xclbin pass",
        "final_32.xclbin pass",
        "final_128.xclbin pass",
    ];
    assert_eq!(verdicts(&scratch.json("r.json")), expected);

    scratch.write("insts_32.bin", "");
    scratch
        .run(&format!("sweep . {QUICK} --json r.json"))
        .exits(2)
        .prints("ERROR")
        .tells("empty");
    assert_eq!(
        verdicts(&scratch.json("r.json"))[1..],
        ["final_32.xclbin error", "final_128.xclbin pass"]
    );
    assert!(
        scratch
            .text("sweep-results/sweep.csv")
            .contains("\n,,,,,,,,error,final_32.xclbin\n")
    );
    scratch.run("sweep new/..//new/none").exits(2).tells("none");
}

#[test]
fn a_wrong_point_fails_the_sweep_and_gets_no_time() {
    let scratch = Scratch::new();
    let strict = "--dtype-in bf16 --init uniform --abs-tol 0 --rel-tol 0";
    let record = scratch
        .run(&format!(
            "sweep --size 64 {SMALL} {QUICK} {strict} --json -"
        ))
        .exits(1)
        .record();
    assert_eq!(
        (verdicts(&record), &record["results"]),
        (vec!["64x64x64 fail".into()], &json!([]))
    );
    assert!(
        scratch
            .text("sweep-results/sweep.csv")
            .contains("\n64,64,64,,,bf16")
    );
}

#[test]
fn a_killed_sweep_resumes_where_it_stopped() {
    let scratch = Scratch::new();
    let sweep = built_sweep(
        &scratch,
        "[ $M = 96 ] && mkdir killed && kill -9 $PPID && exit",
    );
    assert_eq!(scratch.run(&sweep).code, None);
    let before = scratch.text("sweep-results/sweep.csv");
    assert_eq!(before.lines().count(), 3);
    let journal = scratch.text("sweep-results/journal.jsonl");
    scratch.write(
        "sweep-results/journal.jsonl",
        journal + "{\"schema\":1,\"work",
    );

    scratch
        .run(&format!("{sweep} --seed 1"))
        .exits(2)
        .tells("other settings");
    scratch
        .run(&sweep)
        .exits(0)
        .tells("resuming")
        .prints("(kept)");
    assert_eq!(scratch.text("calls"), "32\n64\n96\n96\n");
    assert!(scratch.text("sweep-results/sweep.csv").starts_with(&before));
    assert_eq!(
        scratch.json("r.json")["results"].as_array().unwrap().len(),
        3
    );

    // A finished sweep is measured again, on the files that were built.
    scratch
        .run(&sweep)
        .exits(0)
        .omits("(kept)")
        .tells("reusing");
    assert_eq!(scratch.text("calls").lines().count(), 4);
    scratch
        .run(&format!("{sweep} --dtype-in i8"))
        .omits("reusing");
    assert_eq!(scratch.text("calls").lines().count(), 7);
}

#[test]
fn each_build_ends_on_its_own() {
    let scratch = Scratch::new();
    let sweep = built_sweep(
        &scratch,
        "[ $M = 32 ] && echo broken && exit 1; [ $M = 64 ] && exit 77",
    );
    scratch.run(&sweep).exits(2).tells("build.log");
    assert_eq!(
        verdicts(&scratch.json("r.json")),
        ["32x32x32 error", "64x32x32 skipped", "96x32x32 pass"]
    );
    assert!(scratch.text("sweep-results/build.log").contains("broken"));

    fs::remove_dir_all(scratch.path("96")).unwrap();
    let stuck = built_sweep(&scratch, "sleep 600");
    scratch
        .run(&format!("{stuck} --build-timeout 0.05"))
        .exits(2)
        .prints("3 ended in an error");
}

#[test]
fn a_baseline_gates_each_point() {
    let scratch = Scratch::new();
    let sweep = format!("sweep --size 32,64 {SMALL} --iters 5");
    let mut record = scratch.run(&format!("{sweep} --json -")).exits(0).record();
    record["results"][0]["samples_us"] = json!(vec![1e12; 5]);
    record["results"][1]["samples_us"] = json!(vec![0.001; 5]);
    scratch.write("old.json", record.to_string());
    let gated = scratch
        .run(&format!("{sweep} --baseline old.json --json -"))
        .exits(5)
        .record();
    assert_eq!(
        [
            &gated["baseline"][0]["regressed"],
            &gated["baseline"][1]["regressed"]
        ],
        [false, true]
    );
    scratch
        .run(&format!("{sweep} --dtype-out i16 --baseline old.json"))
        .exits(2)
        .tells("in common");
}
