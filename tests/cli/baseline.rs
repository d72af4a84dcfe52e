//! The regression gate. The baselines are edited to be far off, so that no test depends on speed.

use serde_json::{Value, json};

use crate::support::Scratch;

/// A design, and its record with every sample set to `sample_us`.
fn recorded(sample_us: f64) -> (Scratch, Value) {
    let scratch = Scratch::with_design("");
    let mut record = scratch.run_design("--json -").exits(0).record();
    record["results"][0]["samples_us"] = json!(vec![sample_us; 10]);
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
