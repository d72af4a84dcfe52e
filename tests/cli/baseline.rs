//! The regression gate. The baselines are edited to be far off, so that no test depends on speed.

use serde_json::{Value, json};

use crate::support::Scratch;

/// A design, and its record with every sample and the cycles set to `sample_us`.
fn recorded(sample_us: f64) -> (Scratch, Value) {
    let scratch = Scratch::with_design("");
    let mut record = scratch.run_design("--json -").exits(0).record();
    record["results"][0]["samples_us"] = json!(vec![sample_us; 10]);
    record["simulation"]["cycles"] = json!(sample_us.ceil() as u64);
    scratch.write("old.json", record.to_string());
    (scratch, record)
}

#[test]
fn a_slowdown_exits_5_and_is_a_junit_failure() {
    let (scratch, _) = recorded(0.001);
    scratch
        .run_design("--iters 10 --baseline old.json --json r.json --junit r.xml")
        .exits(5)
        .prints("SLOWER");
    let record = scratch.json("r.json");
    assert_eq!(
        (&record["verdict"], &record["baseline"][0]["regressed"]),
        (&json!("pass"), &json!(true))
    );
    assert!(scratch.text("r.xml").contains("type=\"slowdown\""));
    scratch
        .run_design("--iters 10 --baseline old.json --threshold 1e15")
        .exits(0);
    scratch
        .run_design("--iters 10 --baseline old.json --inject zeros")
        .exits(1);
}

#[test]
fn a_faster_run_passes() {
    recorded(1e12)
        .0
        .run_design("--iters 10 --baseline old.json")
        .exits(0)
        .prints("within");
}

#[test]
fn a_run_never_replaces_its_baseline() {
    let (scratch, record) = recorded(0.001);
    for flags in ["", "--mistyped"] {
        scratch
            .run_design(&format!("--baseline=old.json --json old.json {flags}"))
            .exits(2);
        assert_eq!(scratch.json("old.json"), record);
    }
}

#[test]
fn only_like_is_compared_with_like() {
    let (scratch, record) = recorded(1e12);
    for (section, key, value, code, message) in [
        (
            "/problem",
            "k",
            json!(192),
            2,
            "problem.k is 192 in the baseline and 96",
        ),
        ("/device", "kind", json!("npu"), 2, "device.kind"),
        ("", "workload", json!("asum"), 2, "baseline is of asum"),
        ("", "verdict", json!("fail"), 2, "no baseline"),
        ("", "schema", json!(99), 2, "newer"),
        (
            "/device",
            "power_mode",
            json!("turbo"),
            0,
            "warning: device.power_mode",
        ),
    ] {
        let mut edited = record.clone();
        edited.pointer_mut(section).unwrap()[key] = value;
        scratch.write("old.json", edited.to_string());
        scratch
            .run_design("--baseline old.json")
            .exits(code)
            .tells(message);
    }
}

#[test]
fn a_baseline_opens_however_it_was_saved() {
    let (scratch, record) = recorded(1e12);
    for (name, bytes) in crate::bad_files::resaved(&format!("{record:#}\n")) {
        scratch.write(name, bytes);
        scratch
            .run_design(&format!("--baseline {name}"))
            .exits(0)
            .prints("within");
    }
    let text = record.to_string();
    for (contents, message) in [
        ("", "empty"),
        (&text[..text.len() / 2], "cut short"),
        ("[1]", "no `schema`"),
    ] {
        scratch.write("old.json", contents);
        assert_eq!(
            scratch
                .run_design("--baseline old.json")
                .exits(2)
                .tells(message)
                .stdout,
            ""
        );
    }
}

#[test]
fn another_tile_of_the_same_product_is_gated() {
    let [small, large] = ["16,16,16", "32,32,32"].map(|tile| {
        let scratch = Scratch::with_design(&format!("--tile {tile}"));
        scratch.run_design("--json own.json").exits(0);
        scratch
    });
    small.write("other.json", large.read("own.json"));
    large.write("other.json", small.read("own.json"));
    (small.run_design("--baseline other.json").exits(5))
        .tells("problem.tile is [32,32,32] in the baseline and [16,16,16] in this run");
    large.run_design("--baseline other.json").exits(0);

    let gemm = |tile| format!("gemm 16 {tile} 16 {tile} 16 {tile} 2 -d cpu --threshold 1e15");
    small.run(&format!("{} --json g.json", gemm(8))).exits(0);
    (small.run(&format!("{} --baseline g.json", gemm(4)))).exits(0);
}

#[test]
fn a_fitted_product_is_gated_by_all_its_launches() {
    let scratch = Scratch::with_design("");
    scratch.run_design("--fit -M 256 --json old.json").exits(0);
    let launch = scratch.json("old.json")["simulation"]["cycles"].clone();
    let cycles = 4 * launch.as_u64().unwrap();
    (scratch
        .run_design("--fit -M 256 --baseline old.json")
        .exits(0))
    .prints(&format!("{cycles} predicted cycles then, {cycles} now"));
    (scratch.run_design("--baseline old.json").exits(2)).tells("problem.m is 256");
}

#[test]
fn what_cannot_be_compared_is_refused_before_the_run() {
    let scratch = Scratch::with_design("");
    scratch.run_design("--save .").exits(0);
    let design = "-x final.xclbin -i insts.txt";
    let launch = format!("launch {design} --in 0=a.npy --in 1=b.npy");
    let spmv = "spmv gen:band:40 -i 2 -d cpu";
    let sweep = "sweep --family single-core --tile 32,32,32 --size 32 --iters 1";
    let build = "sweep -M 64 -K 96 -N 128 --iters 1 -x {M}.xclbin -i insts.txt \
                 --build 'cp final.xclbin {M}.xclbin'";
    for (command, edits) in [
        (design, &["/problem/k", "/problem/dtype_in"][..]),
        (&launch, &["/problem/buffers"]),
        ("gemm 16 8 16 8 16 8 2 -d cpu", &["/problem/m"]),
        ("asum -n 100 -i 2 -d cpu", &["/problem/n"]),
        ("nnz -m 4 -n 3 -i 2 -d cpu", &["/problem/m"]),
        (spmv, &["/problem/nnz", "/results/0/name"]),
        (sweep, &["/results/0/name"]),
        ("sweep final.xclbin --iters 1", &["/results/0/name"]),
        (build, &["/results/0/name"]),
        (&format!("{build} --device sim"), &[]),
    ] {
        let record = scratch
            .run(&format!("{command} --json -"))
            .exits(0)
            .record();
        for edit in edits.iter().chain(&["/device/kind"]) {
            let mut edited = record.clone();
            *edited.pointer_mut(edit).unwrap() = json!("other");
            scratch.write("old.json", edited.to_string());
            let ran = scratch.run(&format!("{command} --baseline old.json --json new.json"));
            let ran = ran.exits(2).tells("old.json: the baseline");
            assert_eq!(ran.stdout, "", "{command}: {edit}");
            assert_eq!(scratch.json("new.json")["results"], json!([]));
        }
    }
}
