//! A tree of designs: how its files are paired, its gate, and its summary.

use std::fs;

use designs::elf::full_elf;
use designs::generate::{Family, Generated, Recipe};
use designs::{Encoding, Operation, Problem, Shape, Stream};
use serde_json::{Value, json};

use super::{rows, texts, verdicts};
use crate::elf::write_both_forms;
use crate::support::Scratch;

const ONCE: &str = "--iters 1 --warmup 0 --device sim";

/// One core, which multiplies `m`x32x32 in cubic tiles of that side.
fn design(m: usize, side: usize) -> Generated {
    let stock = Recipe::default();
    let shape = Shape::new(m, 32, 32);
    let recipe = Recipe {
        problem: Problem {
            shape,
            ..stock.problem
        },
        tile: Shape::new(side, side, side),
        family: Family::SingleCore,
        ..stock
    };
    recipe.generate().unwrap()
}

/// A full ELF with no cores, whose stream reads and writes one buffer.
fn other_work() -> Vec<u8> {
    let stream = design(16, 16).stream;
    let mut operations = vec![Operation::LoadPdi {
        id: 1,
        configuration: Default::default(),
    }];
    operations.extend_from_slice(stream.operations());
    for operation in &mut operations {
        if let Operation::Patch { argument, .. } = operation {
            *argument = 0;
        }
    }
    full_elf(
        stream.header().unwrap(),
        1,
        &[("main:sequence", &operations)],
    )
    .unwrap()
}

fn put(scratch: &Scratch, path: &str, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(scratch.path(path).parent().unwrap()).unwrap();
    scratch.write(path, bytes);
}

fn put_pair(scratch: &Scratch, [xclbin, stream]: [&str; 2], design: &Generated) {
    put(scratch, xclbin, design.xclbin.bytes());
    put(scratch, stream, design.stream.to_bytes(Encoding::Binary));
}

/// `FOLDER/final.xclbin` and `FOLDER/insts.bin`.
fn put_in(scratch: &Scratch, folder: &str, design: &Generated) {
    let paths = ["final.xclbin", "insts.bin"].map(|name| format!("{folder}/{name}"));
    put_pair(scratch, paths.each_ref().map(String::as_str), design);
}

fn names(record: &Value) -> Vec<&str> {
    let points = record["points"].as_array().unwrap().iter();
    points
        .map(|point| point["name"].as_str().unwrap())
        .collect()
}

#[test]
fn each_toolchains_names_are_paired() {
    let scratch = Scratch::new();
    let pairs = [
        [".npu/cache/0f3a/final.xclbin", ".npu/cache/0f3a/insts.bin"],
        ["aiecc/aie.xclbin", "aiecc/insts_main_sequence.bin"],
        ["air/air.xclbin", "air/air.insts.bin"],
        ["iree/mm.xclbin", "iree/mm.npu_inst.txt"],
        ["iron/GEMM_M64.xclbin", "iron/GEMM_M64.bin"],
        ["iron/GEMM_M128.xclbin", "iron/GEMM_M128.bin"],
        ["make/build/final_1.xclbin", "make/build/insts_1.bin"],
        ["make/build/trace_1.xclbin", "make/build/trace_insts_1.bin"],
        ["triton/aie.xclbin", "triton/insts.bin"],
    ];
    // Each has its own M, so that a stream of another pair would show.
    for (index, pair) in pairs.into_iter().enumerate() {
        put_pair(&scratch, pair, &design(16 * (index + 1), 16));
    }
    let last = Scratch::with_design("-M 160");
    write_both_forms(&last);
    put(&scratch, "with-elf/aie.xclbin", last.read("final.xclbin"));
    put(&scratch, "with-elf/design.elf", last.read("insts.elf"));
    put(&scratch, "with-full-elf/design.elf", last.read("full.elf"));
    put(&scratch, "with-full-elf/core_0_2.elf", "\x7fELF");
    put(
        &scratch,
        "make/build/final_2.xclbin",
        last.read("final.xclbin"),
    );
    put(&scratch, "make/build/insts_3.bin", "");
    std::os::unix::fs::symlink("..", scratch.path("make/loop")).unwrap();

    let ran = scratch.run(&format!(
        "sweep . --recursive {ONCE} --json - --markdown r.md"
    ));
    let ran = ran
        .exits(0)
        .tells("make/build/final_2.xclbin has no insts_2.txt or .bin");
    let record = ran.tells("make/build/insts_3.bin has no xclbin").record();
    let elves = ["with-elf/aie.xclbin", "with-full-elf/design.elf"];
    assert_eq!(
        names(&record),
        [&pairs.map(|pair| pair[0])[..], &elves].concat()
    );
    for (point, m) in rows(&scratch, "sweep-results/sweep.csv").iter().zip(1..) {
        assert_eq!(point["M"], (16 * m.min(10)).to_string());
        assert_eq!(point["verdict"], "pass");
    }
    assert_eq!(record["unpaired"][1]["path"], "make/build/insts_3.bin");
    assert!(
        scratch
            .text("r.md")
            .contains("insts\\_3.bin | has no xclbin |")
    );
}

#[test]
fn several_paths_give_each_design_once() {
    let scratch = Scratch::new();
    for folder in ["a", "a/below", "b"] {
        put_in(&scratch, folder, &design(16, 16));
    }
    put(&scratch, "empty/notes.txt", "");
    let sweep = |paths: &str| scratch.run(&format!("sweep {paths} {ONCE} --json -"));
    let record = sweep("./a/ b/final.xclbin b empty")
        .exits(0)
        .tells("empty holds no design")
        .record();
    assert_eq!(names(&record), ["a/final.xclbin", "b/final.xclbin"]);
    let record = sweep("a/below a -r").exits(0).record();
    assert_eq!(names(&record), ["a/below/final.xclbin", "a/final.xclbin"]);
    let record = sweep("a -r").exits(0).record();
    assert_eq!(names(&record), ["final.xclbin", "below/final.xclbin"]);
    sweep(".").exits(2).tells("--recursive");
    sweep("a typo").exits(2).tells("typo");
    sweep("a --markdown a/insts.bin")
        .exits(2)
        .tells("a/insts.bin");
}

#[test]
fn a_tree_skips_what_is_no_matmul_but_not_a_broken_one() {
    let scratch = Scratch::new();
    put_in(&scratch, "good", &design(32, 16));
    put(&scratch, "other/aie.elf", other_work());
    let ran = scratch.run(&format!("sweep . -r {ONCE} --json - --markdown r.md"));
    let record = ran.exits(0).tells("skipped: no matmul: ").record();
    assert_eq!(
        verdicts(&record),
        ["good/final.xclbin pass", "other/aie.elf skipped"]
    );
    assert_eq!(record["points"][1]["problem"], json!({}));
    assert!(
        scratch
            .text("r.md")
            .contains("| other/aie.elf | no matmul: ")
    );
    scratch
        .run(&format!("sweep other {ONCE}"))
        .exits(2)
        .prints("ERROR");
    scratch
        .run(&format!("sweep other -r {ONCE}"))
        .exits(2)
        .tells("no design is a matmul");

    // The stream of another build, which reads B from too far on for any product.
    let other = design(48, 8).stream;
    let mut operations = other.operations().to_vec();
    for operation in &mut operations {
        if let Operation::Patch {
            argument: 1,
            offset,
            ..
        } = operation
        {
            *offset += 36;
        }
    }
    let stream = Stream::encode(other.format(), other.header().unwrap(), &operations).unwrap();
    put_in(
        &scratch,
        "mixed",
        &Generated {
            stream,
            ..design(32, 32)
        },
    );
    let ran = scratch.run(&format!("sweep . -r {ONCE} --json - --markdown r.md"));
    let record = ran.exits(2).tells("different builds").record();
    assert_eq!(verdicts(&record)[1], "mixed/final.xclbin error");
    assert_eq!(record["points"][1]["problem"], json!({}));
    assert!(scratch.text("r.md").starts_with("## Sweep: error\n"));
}

#[test]
fn the_gate_names_every_change_and_outlasts_errors_on_both_sides() {
    let scratch = Scratch::new();
    for folder in ["breaks", "gone", "mended", "retiled", "same"] {
        put_in(&scratch, folder, &design(32, 16));
    }
    let named = |side: usize| {
        ["final_#.xclbin", "insts_#.bin"]
            .map(|name| name.replace('#', &format!("32x32x32_{side}x{side}x{side}")))
    };
    let put_named = |side| {
        put_pair(
            &scratch,
            named(side).each_ref().map(String::as_str),
            &design(32, side),
        );
    };
    put_named(32);
    put(&scratch, "mended/insts.bin", "");
    scratch
        .run(&format!("sweep . -r {ONCE} --json old.json"))
        .exits(2);

    fs::remove_dir_all(scratch.path("gone")).unwrap();
    named(32)
        .iter()
        .for_each(|name| fs::remove_file(scratch.path(name)).unwrap());
    put_named(8);
    put_in(&scratch, "mended", &design(32, 16));
    put_in(&scratch, "retiled", &design(32, 32));
    let gate = format!("sweep . -r {ONCE} --baseline old.json --markdown r.md --json -");
    let record = scratch.run(&gate).exits(5).record();
    let changes = json!([
        {"name": "final_32x32x32_8x8x8.xclbin", "change": "retiled", "baseline_tile": "32x32x32"},
        {"name": "mended/final.xclbin", "change": "new"},
        {"name": "retiled/final.xclbin", "change": "retiled", "baseline_tile": "16x16x16"},
        {"name": "gone/final.xclbin", "change": "gone"},
    ]);
    assert_eq!(record["changes"], changes);
    let regressed = |record: &Value| -> Vec<_> {
        let comparisons = record["baseline"].as_array().unwrap().iter();
        comparisons.map(|it| it["regressed"] == true).collect()
    };
    assert_eq!(regressed(&record), [true, false, true, false]);
    let page = scratch.text("r.md");
    assert!(
        page.starts_with("## Sweep: SLOWER than the baseline\n"),
        "{page}"
    );
    for part in [
        "% SLOWER |",
        "| +0.0% |",
        "| gone/final.xclbin | gone |",
        "| retiled from 16x16x16 |",
    ] {
        assert!(page.contains(part), "{part} in {page}");
    }

    put(&scratch, "breaks/insts.bin", "");
    let record = scratch.run(&gate).exits(2).tells("SLOWER").record();
    assert_eq!(regressed(&record), [true, true, false]);
    assert_eq!(record["changes"], changes);

    // No page of an earlier sweep stays in place of this one's.
    scratch.write("old.json", "{");
    scratch.run(&gate).exits(2);
    assert!(scratch.text("r.md").contains("cut short"));
}

#[test]
fn hostile_names_stay_text() {
    let scratch = Scratch::new();
    let hostile = [
        "-2+3",
        "<script>x<!--&amp;]]>",
        "=cmd|' C calc'!A0",
        "@all #1 [a](b) `*x*`",
        "a,\"b\"\n| c |\x1b[2J\u{202e}\u{ffff}",
    ];
    for folder in hostile {
        put_in(&scratch, folder, &design(16, 16));
    }
    let ran = scratch.run(&format!("sweep . -r {ONCE} --markdown r.md --json r.json"));
    ran.exits(0).omits("\x1b").omits("\u{202e}");
    assert_eq!(
        names(&scratch.json("r.json")),
        hostile.map(|it| format!("{it}/final.xclbin"))
    );

    let mut shown = hostile.map(String::from);
    shown[4] = r#"a,"b"\n| c |\u{1b}[2J\u{202e}\u{ffff}"#.into();
    for (row, name) in rows(&scratch, "sweep-results/sweep.csv").iter().zip(&shown) {
        let guard = if name.starts_with(['-', '=', '@']) {
            "'"
        } else {
            ""
        };
        assert_eq!(row["name"], format!("{guard}{name}/final.xclbin"));
    }
    for plot in ["rate", "roofline"] {
        let texts = texts(&scratch, plot);
        assert!(
            shown
                .iter()
                .all(|name| texts.iter().any(|text| text.0 == *name))
        );
    }
    let page = scratch.text("r.md");
    let escapes = regex_lite::Regex::new(r"\\.|&#8203;").unwrap();
    let unescaped = escapes.replace_all(&page, "");
    assert!(
        !unescaped.contains(['<', '[', '`', '*', '@', '&', '\x1b']),
        "{page}"
    );
    let table = unescaped
        .split("\n\n")
        .find(|part| part.starts_with("| point"))
        .unwrap();
    let bars: Vec<_> = table
        .lines()
        .map(|line| line.matches('|').count())
        .collect();
    assert_eq!(bars, [bars[0]; 7]);
}
