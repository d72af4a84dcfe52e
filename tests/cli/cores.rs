//! Executed and modelled cores: which run, what they report, and how a bad program ends.

use designs::generate::{Family, Recipe};
use designs::{Encoding, Operation, Shape, Stream};
use serde_json::json;

use crate::support::Scratch;

pub(crate) fn recipe(family: Family, shape: Shape) -> Recipe {
    let mut recipe = Recipe {
        family,
        tile: Shape::new(32, 32, 16),
        ..Recipe::default()
    };
    recipe.problem.shape = shape;
    recipe
}

fn one_core() -> Recipe {
    recipe(Family::SingleCore, Shape::new(64, 96, 32))
}

/// A folder with the design of `recipe`, whose cores run what `change` makes of their program.
pub(crate) fn with_program(recipe: &Recipe, change: impl FnOnce(String) -> String) -> Scratch {
    let design = recipe.generate_with(&change(recipe.assembly().unwrap()));
    let (design, scratch) = (design.unwrap(), Scratch::new());
    scratch.write("final.xclbin", design.xclbin.bytes());
    scratch.write("insts.txt", design.stream.to_bytes(Encoding::Text));
    scratch
}

/// Changes the operations of the folder's stream.
pub(crate) fn rewrite_stream(scratch: &Scratch, change: impl FnOnce(&mut Vec<Operation>)) {
    let stream = Stream::open(&scratch.path("insts.txt")).unwrap();
    let mut operations = stream.operations().to_vec();
    change(&mut operations);
    let stream = Stream::encode(stream.format(), stream.header().unwrap(), &operations);
    scratch.write("insts.txt", stream.unwrap().to_bytes(Encoding::Text));
}

/// Puts `lines` before each product.
fn before_a_product(lines: &str) -> impl FnOnce(String) -> String {
    move |program| program.replacen("product:", &format!("product: {lines}\n"), 1)
}

#[test]
fn programs_are_executed_unless_the_model_is_asked_for() {
    let scratch = with_program(&one_core(), |same| same);
    let ran = scratch.run_design("--json -").exits(0);
    let simulation = ran.tells("Cores: executed, ").record()["simulation"].take();
    assert_eq!(simulation["cores"], "executed");
    let core = &simulation["per_core"][0];
    // Four tiles of C, each a zeroing and three products.
    assert_eq!(
        json!([core["column"], core["row"], core["calls"]]),
        json!([0, 2, 16])
    );
    let count = |key: &str| core[key].as_u64().unwrap();
    assert!(count("longest_call_bundles") >= 32 * 32 * 16 / 64);
    assert!(count("bundles") >= 12 * count("longest_call_bundles"));
    assert!(simulation["cycles"].as_u64().unwrap() > count("bundles"));

    let ran = scratch.run_design("--cores model --json -").exits(0);
    let record = ran.tells("the kernel was not checked").record();
    assert_eq!(record["simulation"]["cores"], "modelled");
    assert_eq!(record["simulation"]["per_core"], json!([]));
}

#[test]
fn auto_takes_the_model_only_where_it_must_and_execute_never() {
    let bare = with_program(&one_core(), |_| String::new());
    let ran = bare.run_design("").exits(0);
    ran.prints("not checked (the design has no core programs)");
    bare.run_design("--cores execute").exits(2);
    bare.run_design("--profile").exits(2);

    let scratch = with_program(&one_core(), |same| same);
    let ran = scratch.run_design("--inject saturate").exits(1);
    ran.prints("Cores: modelled");
    let ran = scratch.run_design("--inject saturate --cores execute");
    ran.exits(2).tells("planted in the model");

    let floats = Scratch::with_design("--dtype-in bf16");
    let nearest = "--init uniform --rounding nearest";
    floats
        .run_design(nearest)
        .exits(0)
        .prints("another rounding");
    floats
        .run_design(&format!("{nearest} --cores execute"))
        .exits(1);
}

#[test]
fn a_wrong_kernel_is_a_wrong_result_of_its_programs() {
    let scratch = with_program(&one_core(), |program| {
        program.replacen("xor r17, r17, r20", "nop", 1)
    });
    let ran = scratch.run_design("--json -").exits(1);
    let record = ran.tells("the fault is in the programs").record();
    assert!(record["failure"].as_str().unwrap().contains("a pair"));
    scratch.run_design("--cores model").exits(0);
}

#[test]
fn a_stream_from_another_build_is_called_that() {
    for k in [32, 192] {
        let scratch = with_program(&one_core(), |same| same);
        let other = recipe(Family::SingleCore, Shape::new(64, k, 32));
        let stream = other.generate().unwrap().stream;
        scratch.write("insts.txt", stream.to_bytes(Encoding::Text));
        let ran = scratch.run_design("");
        assert!(matches!(ran.code, Some(1 | 4)), "{ran}");
        ran.prints("may not be a pair");
    }
}

#[test]
fn a_program_that_cannot_go_on_is_named_with_its_core_and_address() {
    for (lines, words) in [
        ("j #product\nnop 5", "spins at 0x"),
        ("movxm p0, #0x1000\nnop\nlda r0, [p0, #0]\nnop 7", "lda r0"),
        ("j #0x3ff0\nnop 5", "0x3ff0"),
        ("acq #63, r22", "acq"),
    ] {
        let scratch = with_program(&one_core(), before_a_product(lines));
        let ran = scratch.run_design("").exits(4);
        let said = ran.omits("PASS").to_string();
        assert!(
            said.contains("core (0,2)") && said.contains(words),
            "{said}"
        );
    }
}

#[test]
fn a_long_launch_obeys_its_time_out() {
    let scratch = Scratch::with_design("-M 1024 -K 1024 -N 2048");
    let ran = scratch
        .run_design("--cores execute --timeout 0.01")
        .exits(4);
    ran.tells("deadline").tells("--timeout");
}

#[test]
fn cycles_are_gated_and_need_no_samples() {
    let fast = with_program(&one_core(), |same| same);
    fast.run_design("--json old.json").exits(0);
    let ran = fast.run_design("--baseline old.json --threshold 0 --json -");
    let record = ran.exits(0).omits("too few samples").record();
    let comparison = &record["baseline"][0];
    assert_eq!(comparison["gated_on"], "cycles");
    assert_eq!(comparison["cycles"], comparison["baseline_cycles"]);

    let slow = with_program(&one_core(), before_a_product("nop 200"));
    slow.write("old.json", fast.read("old.json"));
    let ran = slow.run_design("--baseline old.json").exits(5);
    ran.prints("predicted cycles then").prints("SLOWER");
    let ran = slow.run_design("--baseline old.json --cores model");
    ran.exits(0).tells("not gated");

    let sweep = |scratch: &Scratch, flags: &str| scratch.run(&format!("sweep . {flags}"));
    sweep(&fast, "--json sweep.json").exits(0);
    slow.write("sweep.json", fast.read("sweep.json"));
    sweep(&fast, "--baseline sweep.json --threshold 0").exits(0);
    sweep(&slow, "--baseline sweep.json").exits(5);
}

#[test]
fn cycles_do_not_depend_on_the_threads() {
    let recipe = recipe(Family::WholeArray, Shape::new(256, 96, 128));
    let scratch = with_program(&recipe, |same| same);
    let simulation = |threads: &str| {
        let mut command = scratch.command("-x final.xclbin -i insts.txt --iters 2 --json -");
        let ran = crate::support::Ran::of(command.env("RAYON_NUM_THREADS", threads));
        ran.exits(0).record()["simulation"].take()
    };
    let one = simulation("1");
    assert_eq!(one["per_core"].as_array().unwrap().len(), 16);
    assert_eq!([simulation("2"), simulation("7")], [one.clone(), one]);
}

#[test]
fn a_profile_finds_the_hot_loop_and_counts_every_multiply() {
    let delay = "movxm r27, #100\nwait: add r27, r27, #-1\njnz r27, #wait\nnop 5";
    let scratch = with_program(&one_core(), before_a_product(delay));
    let ran = scratch.run_design("--profile --json -").exits(0);
    let record = ran.tells("Profile of core (0,2)").tells("vmac").record();
    let profile = &record["simulation"]["profile"];
    assert_eq!(profile["multiplies"], 64 * 96 * 32 / 64);
    let hottest = &profile["loops"][0];
    assert_eq!(
        json!([hottest["runs"], hottest["bundles"], hottest["multiplies"]]),
        json!([12 * 100, 12 * 100 * 7, 0])
    );
    let line = hottest["listing"][1]["instruction"].as_str().unwrap();
    assert!(line.starts_with("jnz r27"), "{line}");
}
