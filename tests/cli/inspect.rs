//! `inspect`.

use designs::generate::Recipe;
use serde_json::json;

use crate::support::Scratch;

const PAIR: &str = "inspect -x final.xclbin -i insts.txt";

fn generated(arguments: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch
        .run(&format!("generate --out . {arguments}"))
        .exits(0);
    scratch
}

#[test]
fn prints_what_the_pair_holds() {
    generated("-M 512 -K 192 -N 256")
        .run(PAIR)
        .exits(0)
        .prints("512x192x256 (M x K x N)")
        .prints("i16 to i32, tile 64x64x32, micro-tile 4x4x4, B row-major, C row-major")
        .prints("2 (C): 524288 bytes; 524288 written")
        .prints("16 enabled (0,2) (0,3)")
        .prints("shim (0,0) MM2S 0 -> memory tile (0,1) S2MM 0: 24576 words")
        .prints("can run this design")
        .prints("compute floor");
}

#[test]
fn the_record_holds_the_problem_and_the_trace() {
    let arguments = "--target npu2 --array-columns 8 --dtype-in bf16 --dtype-out f32 --bfp16 true";
    let scratch = generated(&format!(
        "-M 256 -K 128 -N 512 --b-col-maj 1 -t 8192 {arguments}"
    ));
    let record = scratch.run(&format!("{PAIR} --json -")).exits(0).record();
    let problem = json!({
        "m": 256, "k": 128, "n": 512, "dtype_in": "bf16", "dtype_out": "f32",
        "tile": [64, 64, 32], "micro_tile": [8, 8, 8],
        "b_layout": "column-major", "c_layout": "row-major", "bfp16": true,
    });
    assert_eq!(record["schema"], 1);
    assert_eq!(record["problem"], problem);
    assert_eq!(record["target"], "npu2");
    assert_eq!(record["cores"].as_array().unwrap().len(), 32);
    assert_eq!(
        record["trace"],
        json!([{ "argument": 4, "offset": 0, "bytes": 8192 }])
    );
    assert_eq!(record["unmodelled"], json!(null));
}

#[test]
fn an_xclbin_alone_shows_the_kernel_but_not_the_sizes() {
    let scratch = generated("--dtype-in i8 --dtype-out i16 --tile 32,64,16");
    let ran = scratch.run("inspect -x final.xclbin --json -").exits(0);
    let problem = &ran.record()["problem"];
    assert_eq!(problem["tile"], json!([32, 64, 16]));
    assert_eq!(problem["dtype_out"], "i16");
    assert_eq!(problem["m"], json!(null));
    ran.tells("M, K and N are in the instruction stream");
}

#[test]
fn a_pair_that_does_not_belong_together_is_described_with_the_reason() {
    let scratch = generated("--tile 64,64,32");
    scratch.run("generate --out other --tile 32,32,16").exits(0);
    scratch
        .run("inspect -x final.xclbin -i other/insts.txt")
        .exits(0)
        .prints("tile 64x64x32")
        .prints("cannot model this design: the shims' descriptors do not cut A");
}

#[test]
fn files_that_cannot_be_read_are_named() {
    let scratch = generated("");
    scratch
        .run("inspect -x insts.txt -i final.xclbin")
        .exits(2)
        .tells("swapped");
    scratch
        .run("inspect -x final.xclbin -i absent.txt")
        .exits(2)
        .tells("absent.txt");
    scratch
        .run(&format!("{PAIR} -k other"))
        .exits(2)
        .tells("MLIR_AIE");
}

#[test]
fn programs_are_listed_on_request() {
    let scratch = generated("--target npu2 --array-columns 1 --dtype-in i8 --dtype-out i16");
    scratch
        .run("inspect -x final.xclbin --disassemble")
        .exits(0)
        .prints("bytes in (0,2) (0,3) (0,4) (0,5)")
        .prints("multiplies i8, micro-tile 8x8x8, stores i16")
        .prints("vmac dm3, dm3, x1, x3, r8");
    let record = |flag| {
        scratch
            .run(&format!("{PAIR} {flag} --json -"))
            .exits(0)
            .record()
    };
    assert_eq!(record("").get("programs"), None);
    let program = &record("--disassemble")["programs"][0];
    let bundles = program["bundles"].as_array().unwrap();
    assert_eq!(program["bytes"], 16 * bundles.len());
    assert_eq!(program["dtype_out"], "i16");
    assert_eq!(bundles[0]["text"], "movxm r8, #776");
    assert!(bundles.iter().all(|bundle| bundle["reached"] == true));

    generated("--c-col-maj 1")
        .run(&format!("{PAIR} --disassemble"))
        .exits(0)
        .prints("none is loaded");
}

#[test]
fn a_program_that_can_reach_no_instruction_is_warned_of() {
    let scratch = Scratch::new();
    let design = Recipe::default().generate_with("nop\n.bytes 19 00 00 20");
    scratch.write("final.xclbin", design.unwrap().xclbin.bytes());
    scratch
        .run("inspect -x final.xclbin")
        .exits(0)
        .tells("core (0,2) may be damaged: 4 bytes that fit no bundle format at 16");
}
