//! The `generate` command, and its designs on the simulator.

use std::fs;

use designs::generate::{Recipe, Signature, TracePlace, TraceRequest};
use designs::{Dtype, Encoding, Layout, Shape, StreamFormat, Target};
use serde_json::json;

use crate::support::Scratch;

/// A seeded source of choices (a linear congruential generator).
struct Dice(u64);

impl Dice {
    fn pick(&mut self, choices: &[usize]) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        choices[(self.0 >> 33) as usize % choices.len()]
    }
}

/// Generates every type pair in every layout, at sizes that the seed picks, and runs each with
/// no flag that describes it.
fn every_variant_passes_and_is_inferred(family: &str, target: Target, seed: u64) {
    let (scratch, mut dice) = (Scratch::new(), Dice(seed));
    let layouts = [Layout::RowMajor, Layout::ColumnMajor];
    let plain = Dtype::PAIRS.iter().map(|&pair| (pair, false));
    let emulated = plain
        .clone()
        .filter(|((dtype, _), _)| dtype.is_float() && target == Target::Npu2);
    for ((dtype_in, dtype_out), bfp16) in plain.chain(emulated.map(|(pair, _)| (pair, true))) {
        for (b_col_maj, c_col_maj) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let (rows, columns) = match (family, target) {
                ("single-core", _) => (1, 1),
                (_, Target::Npu1) => (4, dice.pick(&[1, 2, 4])),
                (_, Target::Npu2) => (4, dice.pick(&[1, 2, 4, 8])),
            };
            let tile = [
                dice.pick(&[16, 32]),
                dice.pick(&[8, 24, 40]),
                dice.pick(&[16, 48]),
            ];
            let m = tile[0] * rows * dice.pick(&[1, 2, 3, 5]);
            let k = tile[1] * dice.pick(&[1, 2, 3]);
            let n = tile[2] * columns * dice.pick(&[1, 2]);
            // A C of one square tile would fit both layouts.
            let m = if m == n { 2 * m } else { m };
            let flags = format!(
                "--family {family} --target {target} --array-columns {columns} -M {m} -K {k} -N {n} \
                 --tile {} --dtype-in {dtype_in} --dtype-out {dtype_out} --b-col-maj {b_col_maj} \
                 --c-col-maj {c_col_maj} --bfp16 {bfp16}",
                Shape::new(tile[0], tile[1], tile[2])
            );
            println!("{flags}");
            scratch.run(&format!("generate --out . {flags}")).exits(0);
            let record = scratch.run_design("--json -").exits(0).record();
            let expected = json!({
                "m": m, "k": k, "n": n, "dtype_in": dtype_in, "dtype_out": dtype_out, "tile": tile,
                "b_layout": layouts[b_col_maj], "c_layout": layouts[c_col_maj], "bfp16": bfp16,
            });
            for (key, value) in expected.as_object().unwrap() {
                assert_eq!(&record["problem"][key], value, "{key} of {flags}");
            }
            assert_eq!(record["design"]["target"], target.name(), "{flags}");
            assert_eq!(record["design"]["cores"], rows * columns, "{flags}");
            assert_eq!(record["verdict"], "pass", "{flags}");
        }
    }
}

#[test]
fn every_single_core_design_for_npu1_passes() {
    every_variant_passes_and_is_inferred("single-core", Target::Npu1, 1);
}

#[test]
fn every_single_core_design_for_npu2_passes() {
    every_variant_passes_and_is_inferred("single-core", Target::Npu2, 2);
}

#[test]
fn every_whole_array_design_for_npu1_passes() {
    every_variant_passes_and_is_inferred("whole-array", Target::Npu1, 3);
}

#[test]
fn every_whole_array_design_for_npu2_passes() {
    every_variant_passes_and_is_inferred("whole-array", Target::Npu2, 4);
}

#[test]
fn a_row_of_more_tiles_than_one_descriptor_covers_passes() {
    let scratch = Scratch::new();
    for layout in [0, 1] {
        let flags =
            format!("-M 24 -K 16 -N 1064 --tile 8,8,8 --b-col-maj {layout} --c-col-maj {layout}");
        scratch
            .run(&format!("generate --out . --family single-core {flags}"))
            .exits(0);
        scratch
            .run_design("")
            .exits(0)
            .prints("24x16x1064")
            .prints("PASS (simulated)");
    }
}

#[test]
fn the_files_of_every_toolchain_generation_pass() {
    use {Encoding::*, Signature::*, StreamFormat::*, TracePlace::*};
    let scratch = Scratch::new();
    for (format, encoding, signature, place) in [
        (Legacy, Text, NoOpcode, AfterC),
        (V0_1, Text, FiveBuffers, AfterC),
        (V1_0, Text, FiveBuffers, AfterC),
        (V0_1, Binary, FiveBuffers, Index4),
        (V0_1, Binary, Exact, Index3),
    ] {
        let trace = Some(TraceRequest {
            place,
            ..TraceRequest::new(4096)
        });
        let mut recipe = Recipe {
            format,
            signature,
            trace,
            columns: 2,
            ..Recipe::default()
        };
        (recipe.problem.shape, recipe.tile) = (Shape::new(192, 48, 64), Shape::new(16, 16, 16));
        let design = recipe.generate().unwrap();
        scratch.write("final.xclbin", design.xclbin.bytes());
        scratch.write("insts.txt", design.stream.to_bytes(encoding));
        scratch
            .run_design("-t 4096")
            .exits(0)
            .prints("PASS (simulated)");
        assert!(
            scratch.text("trace.txt").starts_with("00220001"),
            "{recipe:?}"
        );
    }
}

#[test]
fn the_defaults_give_the_checked_in_example() {
    let scratch = Scratch::new();
    scratch
        .run("generate --out 'new folder/build'")
        .exits(0)
        .prints("-x 'new folder/build/final.xclbin'");
    let design = Recipe::default().generate().unwrap();
    assert!(scratch.read("new folder/build/final.xclbin") == design.xclbin.bytes());
    assert!(scratch.read("new folder/build/insts.txt") == design.stream.to_bytes(Encoding::Text));
}

#[test]
fn an_illegal_design_is_explained_and_writes_nothing() {
    let scratch = Scratch::new();
    for (flags, reason) in [
        ("-M 500", "M = 500 must be a positive multiple of 256"),
        ("--tile 128,128,128", "does not fit a core"),
        ("--array-columns 8", "npu1 has 1, 2 or 4 columns"),
        ("--family single-core --array-columns 4", "one column"),
        ("--dtype-in i16 --dtype-out i8", "no kernel for i16 to i8"),
        (
            "--dtype-in bf16 --bfp16 true",
            "bfp16 needs bf16 inputs on npu2",
        ),
    ] {
        scratch
            .run(&format!("generate --out build {flags}"))
            .exits(2)
            .tells(reason);
        assert!(!scratch.path("build").exists());
    }
}

#[test]
fn a_failure_to_write_one_file_leaves_the_other_as_it_was() {
    for (blocked, kept) in [("insts.txt", "final.xclbin"), ("final.xclbin", "insts.txt")] {
        let scratch = Scratch::new();
        scratch.write(kept, "old");
        fs::create_dir(scratch.path(blocked)).unwrap();
        scratch.run("generate --out .").exits(2).tells(blocked);
        assert_eq!(scratch.text(kept), "old");
        assert_eq!(fs::read_dir(scratch.path(".")).unwrap().count(), 2);
    }
}

#[test]
fn only_a_design_from_a_toolchain_is_not_overwritten() {
    let scratch = Scratch::new();
    let mut bytes = Recipe::default()
        .generate()
        .unwrap()
        .xclbin
        .bytes()
        .to_vec();
    scratch.write("final.xclbin", &bytes);
    scratch.run("generate --out .").exits(0);
    // Without their marks, the programs are taken for a toolchain's.
    while let Some(at) = bytes.windows(11).position(|it| it == b"npu-matmul:") {
        bytes[at] = 0;
    }
    scratch.write("final.xclbin", &bytes);
    scratch
        .run("generate --out .")
        .exits(2)
        .tells("has core programs");
    assert!(scratch.read("final.xclbin") == bytes);
}
