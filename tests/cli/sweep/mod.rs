//! The `sweep` command.

mod tiles;
mod tree;

use std::collections::HashMap;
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

/// The rows of a CSV file, by column.
fn rows(scratch: &Scratch, name: &str) -> Vec<HashMap<String, String>> {
    let mut reader = csv::Reader::from_path(scratch.path(name)).unwrap();
    reader.deserialize().map(Result::unwrap).collect()
}

/// Each text of a plot, with its distance from the top.
fn texts(scratch: &Scratch, plot: &str) -> Vec<(String, i32)> {
    let svg = scratch.text(&format!("sweep-results/{plot}.svg"));
    let svg = roxmltree::Document::parse(&svg).unwrap();
    let shapes = ["svg", "rect", "line", "polyline", "circle", "text"];
    let elements = svg.descendants().filter(|node| node.is_element());
    let texts = elements.filter(|node| {
        assert!(shapes.contains(&node.tag_name().name()), "{node:?}");
        node.has_tag_name("text")
    });
    let placed = |node: roxmltree::Node| {
        let y = node.attribute("y").unwrap().parse().unwrap();
        (node.text().unwrap().trim().to_owned(), y)
    };
    texts.map(placed).collect()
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
            .contains("\n,,,,,,,,error,final_32.xclbin,,,,,,\n")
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
    let sweep = format!("sweep --size 32,64 {SMALL} --iters 5 --cores model");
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

/// Adds a generated design to the folder as `final_NAME.xclbin` and `insts_NAME.txt`.
fn add_design(scratch: &Scratch, name: &[u8], flags: &str) {
    use std::os::unix::ffi::OsStrExt;
    scratch
        .run(&format!(
            "generate --out new -M 64 -K 64 -N 64 {SMALL} {flags}"
        ))
        .exits(0);
    for (stem, ending) in [("final", ".xclbin"), ("insts", ".txt")] {
        let to = [stem.as_bytes(), b"_", name, ending.as_bytes()].concat();
        let to = scratch.path(std::ffi::OsStr::from_bytes(&to));
        fs::rename(scratch.path(format!("new/{stem}{ending}")), to).unwrap();
    }
}

#[test]
fn no_name_keeps_a_design_out_or_spoils_a_report() {
    let scratch = Scratch::new();
    add_design(&scratch, b"caf\xe9", "");
    add_design(&scratch, b"caf\xe8", "");
    add_design(&scratch, "<\u{FFFF}".as_bytes(), "--target npu2");
    scratch
        .run(&format!("sweep . {QUICK} --json r.json --junit r.xml"))
        .exits(0);
    assert_eq!(
        verdicts(&scratch.json("r.json"))[1..],
        ["final_caf\\xe8.xclbin pass", "final_caf\\xe9.xclbin pass"]
    );
    roxmltree::Document::parse(&scratch.text("r.xml")).unwrap();
    let plot = scratch.text("sweep-results/rate.svg");
    roxmltree::Document::parse(&plot).unwrap();
    assert!(plot.contains("simulated npu1, simulated npu2") && plot.contains("final_caf"));
}

#[test]
fn the_gate_misses_no_design_and_outlasts_a_broken_one() {
    let scratch = Scratch::new();
    for name in ["broken", "gone", "retiled"] {
        add_design(&scratch, name.as_bytes(), "");
    }
    scratch.write("insts_broken.txt", "");
    let mut old = scratch
        .run(&format!("sweep . {QUICK} --json -"))
        .exits(2)
        .record();
    old["results"][1]["samples_us"] = json!([0.001, 0.001]);
    if old["results"][1]["cycles"].is_u64() {
        old["results"][1]["cycles"] = json!(1);
    }
    scratch.write("old.json", old.to_string());
    for name in ["broken", "gone"] {
        fs::remove_file(scratch.path(format!("final_{name}.xclbin"))).unwrap();
    }
    add_design(&scratch, b"retiled", "--tile 16,16,16");
    (scratch
        .run(&format!("sweep . {QUICK} --baseline old.json"))
        .exits(5))
    .tells("the baseline has final_gone.xclbin,")
    .prints("Baseline final_retiled.xclbin: ")
    .prints("1 point (simulated)")
    .omits("row-major");
}

#[test]
fn a_failed_point_is_counted_once_and_can_be_repeated() {
    let scratch = Scratch::new();
    add_design(&scratch, b"mixed", "");
    scratch.write(
        "insts_mixed.txt",
        Scratch::with_design("--tile 16,16,16").read("insts.txt"),
    );
    let record = scratch
        .run(&format!("sweep . {QUICK} --junit r.xml --json -"))
        .exits(4)
        .record();
    assert_eq!(scratch.text("r.xml").matches("<error ").count(), 1);
    let again = |record: &Value| {
        let command = record["points"][0]["reproduce"].as_str().unwrap();
        scratch.run(command.strip_prefix("npu-matmul ").unwrap())
    };
    again(&record).exits(4).tells("different builds");

    let wrong = format!("{SMALL} {QUICK} --dtype-in bf16 --init=uniform --atol 0 --rel-tol 0");
    let record = scratch
        .run(&format!("sweep --size 64,32 {wrong} --json -"))
        .exits(1)
        .record();
    again(&record).exits(1).prints("64x64x64").omits("32x32x32");
}
