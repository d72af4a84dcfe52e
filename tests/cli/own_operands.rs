//! Operands as people keep them, at sizes that are not the design's.

use designs::Dtype;
use files::npy::{Array, Order, write};
use serde_json::json;

use crate::support::Scratch;

fn value(index: usize) -> i16 {
    (index * index % 197) as i16 - 98
}

/// Beside a design of 64x96x128: `x.npy`, two inputs of 35 x 200, and 150 x 200 weights.
fn with_layer(flags: &str) -> Scratch {
    let scratch = Scratch::with_design(flags);
    let values = |count| Vec::from_iter((0..count).map(value));
    let x = values(70 * 200);
    write(&scratch.path("x.npy"), &[2, 35, 200], Order::RowMajor, &x).unwrap();
    let tensor = |shape: &[usize], offsets: [usize; 2]| json!({"dtype": "I16", "shape": shape, "data_offsets": offsets});
    let header =
        json!({"weight": tensor(&[150, 200], [0, 60000]), "bias": tensor(&[150], [60000, 60300])});
    let header = header.to_string();
    let mut file = [&(header.len() as u64).to_le_bytes(), header.as_bytes()].concat();
    file.extend(values(150 * 201).into_iter().flat_map(i16::to_le_bytes));
    scratch.write("m.safetensors", file);
    scratch
}

const LAYER: &str = "--a x.npy --b m.safetensors:weight --b-transposed";

#[test]
fn a_layer_is_fitted_verified_and_saved() {
    let scratch = with_layer("--b-col-maj 1");
    let ran = scratch.run_design(&format!(
        "{LAYER} --fit --iters 2 --warmup 1 --save out --json -"
    ));
    let record = (ran.exits(0))
        .tells("Fitted:   70x200x150 in 12 launches; 77.7% of the work is padding")
        .tells("PASS (simulated)")
        .record();
    assert_eq!(record["problem"]["m"], 70);
    assert_eq!(record["fit"]["design"], json!([64, 96, 128]));
    assert_eq!(record["fit"]["launches"], 12);
    assert_eq!(record["operands"]["b"]["path"], "m.safetensors:weight");
    let c = Array::open(&scratch.path("out/c.npy")).unwrap();
    assert_eq!(c.shape(), [70, 150]);
    for (row, col) in (0..70).flat_map(|row| (0..150).map(move |col| (row, col))) {
        let term = |k| f64::from(value(row * 200 + k)) * f64::from(value(col * 200 + k));
        assert_eq!(c.get(row, col), (0..200).map(term).sum::<f64>());
    }
    scratch
        .run(&format!("check {LAYER} --c out/c.npy"))
        .exits(0);
}

#[test]
fn every_pair_of_types_fits_generated_operands() {
    for (dtype_in, dtype_out) in Dtype::PAIRS {
        let scratch =
            Scratch::with_design(&format!("--dtype-in {dtype_in} --dtype-out {dtype_out}"));
        for flags in ["-M 1 -K 300 -N 130 --init uniform", "-M 70 -K 5"] {
            let record = scratch
                .run_design(&format!("--fit {flags} --json -"))
                .exits(0)
                .record();
            assert_eq!(record["verdict"], "pass");
            assert_ne!(record["init"], "files");
        }
    }
}

#[test]
fn b_alone_gets_a_generated_a() {
    let scratch = with_layer("--dtype-in bf16 --dtype-out f32");
    for (flags, rows) in [("", 64), ("-M 7", 7)] {
        let line = format!("--b m.safetensors:weight --fit {flags} --json -");
        let record = scratch.run_design(&line).exits(0).record();
        let sizes = ["m", "k", "n"].map(|key| record["problem"][key].clone());
        assert_eq!(sizes, [rows, 150, 200]);
        assert!(record["operands"].get("a").is_none());
    }
}

#[test]
fn a_fault_shows_in_the_fitted_product() {
    let scratch = with_layer("");
    for (fault, code, text) in [
        ("bit-flip", 1, "Wrong result in timed launch 1"),
        ("tiles-swapped", 1, "Wrong result in timed launch 1"),
        ("unwritten-tile", 1, "never written"),
        ("state=8", 4, "of C arrived"),
    ] {
        let ran = scratch.run_design(&format!("{LAYER} --fit --inject {fault}"));
        ran.exits(code).prints(text);
    }
}

#[test]
fn a_baseline_gates_the_cycles_of_all_the_launches() {
    let scratch = Scratch::with_design("");
    let fitted = "--fit -M 130 --cores execute";
    let ran = scratch.run_design(&format!("{fitted} --json -"));
    let mut record = ran.exits(0).record();
    let gated = format!("{fitted} --baseline old.json");
    for (launches, code) in [(3, 0), (2, 5)] {
        record["fit"]["launches"] = launches.into();
        scratch.write("old.json", record.to_string());
        scratch.run_design(&gated).exits(code);
    }
}

#[test]
fn a_refusal_says_what_to_do() {
    let scratch = with_layer("");
    for (flags, text) in [
        (LAYER, "help: pass --fit"),
        ("-M 7", "pass --fit"),
        (
            "--a x.npy --b m.safetensors:weight --fit",
            "pass --b-transposed",
        ),
        ("--b m.safetensors --fit", "\n  bias\n  weight\n"),
        ("--b x.npy --fit", "one matrix, found shape [2, 35, 200]"),
        ("--b m.safetensors:weight --fit -K 9", "is 150 in --b"),
        ("--fit -M 16000000 -K 16000000", "of memory"),
        ("--fit -t 4096", "cannot be used with"),
    ] {
        scratch.run_design(flags).exits(2).tells(text);
    }
    scratch.run_design("--dtype-in i8").exits(2).omits("--fit");
}
