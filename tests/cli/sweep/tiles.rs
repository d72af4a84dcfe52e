//! Choosing a tile: the axes, the cycle model's ranking, and the ranking of what ran.

use std::collections::BTreeSet;

use designs::generate::Recipe;
use designs::{Problem, Shape};
use serde_json::{Value, json};

use super::{rows, texts, verdicts};
use crate::support::{Scratch, binary};

const ONCE: &str = "--iters 1 --warmup 0 --device sim";
const STEM: &str = "{M}x{K}x{N}_{m}x{k}x{n}_{columns}c";

fn tile_of(value: &Value) -> Shape {
    serde_json::from_value(value["tile"].clone()).unwrap()
}

fn candidates(record: &Value) -> &[Value] {
    record["candidates"].as_array().unwrap()
}

/// The flags of a build that logs its variables, and generates a design with `flags`.
fn build(scratch: &Scratch, flags: &str) -> String {
    let script = format!(
        "echo $1 $m $k $n $n_aie_cols >> calls\n'{}' generate --out $1 -M $M -K $K -N $N {flags}\n",
        binary().display()
    );
    scratch.write("build.sh", script);
    format!("--build 'sh build.sh {STEM}' -x {STEM}/final.xclbin -i {STEM}/insts.txt")
}

#[test]
fn all_lists_exactly_the_tiles_that_can_be_generated_and_runs_none() {
    let scratch = Scratch::new();
    // On one column, a tile of 256 rows allows only 64 steps along K.
    let flags = "-M 1024 -K 264 -N 8 --array-columns 1";
    let ran = scratch.run(&format!("sweep {flags} --tile all --csv t.csv --json -"));
    let record = ran.exits(0).tells("Compilers differ").record();
    let listed: Vec<_> = candidates(&record).iter().map(tile_of).collect();

    let mut legal = BTreeSet::new();
    for m in (1..=256).filter(|m| 256 % m == 0) {
        for k in (1..=264).filter(|k| 264 % k == 0) {
            let stock = Recipe::default();
            let shape = Shape::new(1024, 264, 8);
            let recipe = Recipe {
                problem: Problem {
                    shape,
                    ..stock.problem
                },
                tile: Shape::new(m, k, 8),
                columns: 1,
                ..stock
            };
            legal.extend(recipe.generate().map(|_| recipe.tile.to_string()));
        }
    }
    assert!(legal.contains("256x8x8") && !legal.contains("256x4x8"));
    assert_eq!(listed.len(), legal.len());
    assert_eq!(
        BTreeSet::from_iter(listed.iter().map(Shape::to_string)),
        legal
    );

    let table = rows(&scratch, "t.csv");
    let cycles = table
        .iter()
        .map(|row| row["estimated_cycles"].parse::<u64>().unwrap());
    assert!(cycles.is_sorted() && table.len() == listed.len());
    assert_eq!(table[0]["tile"], listed[0].to_string());
    assert!(!scratch.path("sweep-results").exists());
}

#[test]
fn the_estimate_follows_the_simulation_whatever_bounds_a_design() {
    let scratch = Scratch::new();
    let tiles = "--tile 16,8,16 16,64,16 32,32,32 64,16,32 --best 99";
    let mut bounds = BTreeSet::new();
    for flags in [
        "-K 128 --array-columns 1,4",
        "-K 16 --dtype-in i8",
        "-K 128 --dtype-in i8 --target npu2 --array-columns 8",
        "-K 64 --dtype-in bf16 --target npu2 --array-columns 2",
    ] {
        let sweep = format!("sweep -M 256 -N 256 {flags} {tiles} {ONCE} --cores model --json -");
        let record = scratch.run(&sweep).exits(0).record();
        for (candidate, point) in candidates(&record)
            .iter()
            .zip(record["points"].as_array().unwrap())
        {
            // One is worked out from the flags, and the other from the design's descriptors.
            assert_eq!(candidate["estimated_cycles"], point["estimated_cycles"]);
            let simulated = point["simulation"]["cycles"].as_f64().unwrap();
            let ratio = point["estimated_cycles"].as_f64().unwrap() / simulated;
            assert!((ratio - 1.0).abs() < 0.1, "{flags} {candidate}: {ratio}");
            bounds.insert(candidate["bound"].as_str().unwrap().to_owned());
        }
    }
    assert!(["A", "C", "compute"].iter().all(|it| bounds.contains(*it)));
}

#[test]
fn best_builds_only_the_first_tiles_that_the_toolchain_takes() {
    let scratch = Scratch::new();
    let sweep = "sweep -M 128 -K 32 -N 32 --tile all --array-columns 1,2";
    let all = scratch.run(&format!("{sweep} --json -")).exits(0).record();
    let (taken, refused): (Vec<_>, Vec<_>) =
        (candidates(&all).iter()).partition(|it| it["mlir_aie_refuses"].is_null());
    assert!(refused.iter().all(|it| tile_of(it).m == 32) && !refused.is_empty());

    let build = build(&scratch, "--tile $m,$k,$n --array-columns $n_aie_cols");
    let measure = format!("{sweep} --best 3 {build} {ONCE} --json -");
    let record = scratch.run(&measure).exits(0).record();
    let (mut names, mut calls) = (Vec::new(), String::new());
    for candidate in &taken[..3] {
        let (tile, columns) = (tile_of(candidate), &candidate["array_columns"]);
        let name = format!("128x32x32_{tile}_{columns}c");
        calls += &format!("{name} {} {} {} {columns}\n", tile.m, tile.k, tile.n);
        names.push(name + " pass");
    }
    assert_eq!((verdicts(&record), scratch.text("calls")), (names, calls));
    scratch.run(&measure).exits(0).tells("reusing");
    assert_eq!(scratch.text("calls").lines().count(), 3);
}

#[test]
fn a_build_that_ignores_an_axis_is_not_ranked_under_its_name() {
    let scratch = Scratch::new();
    let build = build(&scratch, "--tile 16,16,16 --array-columns 1");
    let sweep = format!("sweep --size 64 {build} {ONCE}");
    let ran = scratch.run(&format!(
        "{sweep} --tile 16,16,16 --tile 8,8,8 --array-columns 1,2"
    ));
    let ran = ran.exits(2).prints("1 passed, 3 ended in an error");
    ran.prints("tile is 16x16x16, not 8x8x8")
        .prints("columns are 1, not 2");
    scratch
        .run(&sweep)
        .exits(2)
        .tells("nothing gives {m} a value");
}

#[test]
fn a_build_keeps_its_own_variables_where_no_flag_chooses_them() {
    let scratch = Scratch::new();
    let build =
        "--build 'echo ${M} [$m] [$n_aie_cols] > seen; n=7; echo ${n} >> seen; exit 77' -x x";
    scratch.run(&format!("sweep --size 256 {build}")).exits(2);
    assert_eq!(scratch.text("seen"), "256 [] []\n7\n");
    scratch
        .run(&format!("sweep --size 256 {build} --tile 32,32,32"))
        .exits(2);
    assert_eq!(scratch.text("seen"), "256 [32] []\n7\n");
}

#[test]
fn simulated_points_are_ranked_and_plotted_by_their_cycles() {
    let scratch = Scratch::new();
    let sweep = "sweep --size 64 --family single-core --tile 8,4,8 32,32,32 24,8,8 16,16,16";
    let ran = scratch.run(&format!("{sweep} {ONCE} --json r.json --markdown r.md"));
    let (ran, record) = (ran.exits(0), scratch.json("r.json"));
    let table = rows(&scratch, "sweep-results/sweep.csv");
    let fastest_first = ["32x32x32", "16x16x16", "8x4x8"].map(|tile| {
        let row = table.iter().find(|row| row["tile"] == tile).unwrap();
        assert_eq!(row["cores"], "executed");
        (row["name"].clone(), row["cycles"].parse::<u64>().unwrap())
    });
    assert!(fastest_first.is_sorted_by_key(|it| it.1));
    let (name, cycles) = &fastest_first[0];
    assert_eq!(record["points"][1]["simulation"]["cycles"], json!(cycles));
    assert_eq!(verdicts(&record)[2], "64x64x64_24x8x8 skipped");

    let gops = 2.0 * 64f64.powi(3) / *cycles as f64;
    let ranking = ran.stdout.split("Fastest for 64x64x64").nth(1).unwrap();
    let lines: Vec<_> = ranking.lines().skip(2).take(3).collect();
    assert!(lines[0].contains(&format!(" {gops:.1} ")), "{ran}");
    assert!(
        lines
            .iter()
            .zip(&fastest_first)
            .all(|(line, it)| line.contains(&it.0))
    );
    ran.prints(&format!("pass (simulated)  {cycles} cycles\n"));
    assert!(
        scratch
            .text("r.md")
            .contains(&format!("| 1 | {} |", name.replace('_', "\\_")))
    );

    for plot in ["rate", "roofline"] {
        let texts = texts(&scratch, plot);
        let height = |name: &String| texts.iter().find(|it| it.0 == *name).unwrap().1;
        assert!(fastest_first.is_sorted_by_key(|it| height(&it.0)));
    }
    // The simulator's own time differs between two runs, and the plot does not.
    let plot = scratch.text("sweep-results/rate.svg");
    scratch.run(&format!("{sweep} {ONCE}")).exits(0);
    assert_eq!(plot, scratch.text("sweep-results/rate.svg"));
}

#[test]
fn points_from_an_npu_are_ranked_and_plotted_by_their_times() {
    let scratch = Scratch::new();
    let sweep = format!("sweep --size 32 --family single-core --tile 16,16,16 8,4,8 {ONCE}");
    let record = scratch.run(&format!("{sweep} --json -")).exits(0).record();
    // A journal in which an NPU found the small tile faster, as the simulator does not.
    let arguments: Vec<_> = sweep.split(' ').collect();
    let settings = json!({"schema": 1, "settings": {"arguments": arguments, "device": "sim"}});
    let mut journal = format!("{settings}\n");
    for (point, median) in record["points"]
        .as_array()
        .unwrap()
        .iter()
        .zip([32.768, 16.384])
    {
        let mut point = point.clone();
        point["device"] = json!({"kind": "npu", "name": "Phoenix"});
        point["simulation"] = Value::Null;
        point["results"][0]["median_us"] = json!(median);
        journal += &format!("{point}\n");
    }
    scratch.write("sweep-results/journal.jsonl", journal);
    let ran = scratch.run(&sweep).exits(0).omits("cycles");
    ran.prints("by median time")
        .prints("1  32x32x32_8x4x8 ")
        .prints("2.00x");
    let texts: Vec<_> = texts(&scratch, "rate").into_iter().map(|it| it.0).collect();
    let title = "GOP/s at the median time: Phoenix";
    assert_eq!(
        texts[..5],
        [title, "32x32x32_8x4x8", "4.0", "32x32x32_16x16x16", "2.0"]
    );
}

#[test]
fn a_failed_tile_is_repeated_alone() {
    let scratch = Scratch::new();
    let wrong = "--dtype-in bf16 --init uniform --abs-tol 0 --rel-tol 0";
    let axes = "--size 64 --tile 16,16,16 16,32,16 --array-columns 2,1 --best 1";
    let ran = scratch.run(&format!("sweep {axes} {wrong} {ONCE} --json -"));
    let point = ran.exits(1).record()["points"][0].clone();
    let command = point["reproduce"]
        .as_str()
        .unwrap()
        .strip_prefix("npu-matmul ");
    let again = scratch
        .run(&format!("{} --json -", command.unwrap()))
        .exits(1)
        .record();
    assert_eq!(verdicts(&again), ["64x64x64 fail"]);
    assert_eq!(again["points"][0]["files"], point["files"]);
}

#[test]
fn what_cannot_be_ranked_is_refused_with_the_cause() {
    let scratch = Scratch::with_design("");
    for (flags, cause) in [
        (
            "--size 100 --tile all",
            "M = 100 must be a positive multiple of 32",
        ),
        ("--tile all 32,32,32", "either `all` or tiles"),
        ("--tile all --array-columns 8", "1, 2 or 4 columns"),
        ("--tile all --array-columns 0", "1, 2 or 4 columns"),
        ("--tile all --dtype-in i32", "no kernel"),
        ("--tile 64,64,64 128,64,64", "does not fit a core"),
        ("--tile 32,32", "three positive sizes"),
        ("--size 64 --best 1", "--tile"),
        ("--tile all --best 0", "--best"),
        ("--tile all --recursive", "needs a PATH"),
        (". --tile all", "none can be chosen"),
    ] {
        scratch.run(&format!("sweep {flags}")).exits(2).tells(cause);
    }
    let ran = scratch.run("sweep --size 100,32 --tile all").exits(0);
    ran.tells("100x100x100 has no legal tile")
        .prints("Tiles for 32x32x32");
    scratch
        .run(&format!("sweep --tile 32,32,32 . {ONCE}"))
        .exits(0)
        .prints("final.xclbin");
}
