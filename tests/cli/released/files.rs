//! Every build opens the files that release 0.1.0 wrote.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::Scratch;

const RUN: &str = "-x design/final.xclbin -i design/insts.txt --device sim";
/// The stored times are another machine's, so no slowdown may count.
const ANY_SPEED: &str = "--threshold 1e15";

/// A folder that holds a copy of the release's files.
fn released() -> Scratch {
    let scratch = Scratch::new();
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/0.1.0");
    copy_folder(&fixtures, &scratch.path(""));
    scratch
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap() {
        let name = entry.unwrap().file_name();
        let (from, to) = (from.join(&name), to.join(&name));
        if from.is_dir() {
            copy_folder(&from, &to);
        } else {
            fs::copy(from, to).unwrap();
        }
    }
}

/// Checks that `new` holds all that `old` does. It may have more keys.
#[track_caller]
fn assert_keeps(old: &Value, new: &Value, path: &str) {
    match (old, new) {
        (Value::Object(old), _) => {
            for (key, old) in old {
                let path = format!("{path}.{key}");
                let new = new.get(key).unwrap_or_else(|| panic!("{path} is gone"));
                assert_keeps(old, new, &path);
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                assert_keeps(old, new, &format!("{path}[{index}]"));
            }
        }
        _ => assert_eq!(old, new, "{path}"),
    }
}

/// Checks that `command` is compared with each timing of the record `name`, and with no other.
#[track_caller]
fn assert_is_baseline(name: &str, command: &str) {
    let scratch = released();
    let ran = scratch.run(&format!(
        "{command} --iters 10 --baseline {name} {ANY_SPEED} --json -"
    ));
    let medians = |list: &Value, key: &str| -> Vec<_> {
        let entries = list.as_array().unwrap().iter();
        entries
            .map(|entry| (entry["name"].clone(), entry[key].clone()))
            .collect()
    };
    let record = ran.exits(0).omits("has no timing").record();
    assert_eq!(
        medians(&record["baseline"], "baseline_median_us"),
        medians(&scratch.json(name)["results"], "median_us")
    );
}

#[test]
fn a_run_record_is_a_baseline() {
    assert_is_baseline("run.json", RUN);
}

#[test]
fn a_sweep_record_is_a_baseline_for_all_its_points() {
    let sweep = "sweep --family single-core --tile 16,16,16 -M 16,24,32 -K 16 -N 16 --device sim";
    assert_is_baseline("sweep.json", sweep);
}

#[test]
fn an_unfinished_sweep_resumes() {
    let scratch = released();
    scratch.write("design/final_2.xclbin", scratch.read("design/final.xclbin"));
    scratch.write("design/insts_2.txt", scratch.read("design/insts.txt"));
    let journal = scratch.text("unfinished/journal.jsonl");
    let table = scratch.text("unfinished/sweep.csv");

    let ran = scratch.run("sweep design --device sim --iters 2 --out unfinished --json -");
    let record = ran.exits(0).tells("(kept)").tells("2 passed").record();
    let kept = serde_json::from_str(journal.lines().nth(1).unwrap()).unwrap();
    assert_keeps(&kept, &record["points"][0], "points[0]");
    let finished = scratch.text("unfinished/sweep.csv");
    assert_eq!(finished.lines().count(), 3);
    for (old, new) in table.lines().zip(finished.lines()) {
        assert!(new.starts_with(old), "{old} became {new}");
    }
}

#[test]
fn saved_operands_pass_the_check() {
    let scratch = released();
    for folder in ["operands", "operands-bf16"] {
        let check =
            format!("check --a {folder}/a.npy --b {folder}/b.npy --c {folder}/c.npy --json -");
        assert_eq!(scratch.run(&check).exits(0).record()["verdict"], "pass");
    }
}

#[test]
fn a_generated_design_runs_and_gives_the_same_product() {
    let scratch = released();
    let ran = scratch.run(&format!(
        "{RUN} --a operands/a.npy --b operands/b.npy --save again --json -"
    ));
    let (old, new) = (scratch.json("run.json"), ran.exits(0).record());
    for key in ["verdict", "problem", "files"] {
        assert_keeps(&old[key], &new[key], key);
    }
    assert_eq!(scratch.read("again/c.npy"), scratch.read("operands/c.npy"));
}
