//! Faults planted in the simulator turn a run red and are named; legitimate numerics do not.

use designs::Dtype;
use serde_json::Value;

use crate::support::Scratch;

/// Each fault that gives a wrong result, and the cause that it should get.
const CAUSES: [(&str, &str); 20] = [
    ("never-written", "never-written"),
    ("unwritten-tile", "never-written"),
    ("zeros", "zeros"),
    ("zero-tile", "zeros"),
    ("transposed", "transposed"),
    ("b-layout", "b-layout"),
    ("tiles-swapped", "tiles-swapped"),
    ("tiles-shifted", "tiles-shifted"),
    ("wrong-rows", "wrong-rows"),
    ("k-dropped", "k-dropped"),
    ("k-doubled", "k-doubled"),
    ("previous-result", "previous-result"),
    ("unsigned", "unsigned"),
    ("saturate", "saturation"),
    ("i16-as-bf16", "wrong-type"),
    ("stale-read", "stale-read"),
    ("bit-flip", "bit-flip"),
    ("nan", "not-finite"),
    ("constant", "constant"),
    ("scaled", "scaled"),
];

const BF16: &str = "--dtype-in bf16 --dtype-out bf16";

fn applies(fault: &str, (input, output): (Dtype, Dtype)) -> bool {
    match fault {
        "unsigned" => !input.is_float() && input != output,
        "saturate" => !input.is_float() && (input, output) != (Dtype::I8, Dtype::I32),
        "i16-as-bf16" => input != Dtype::I8,
        "nan" => output.is_float(),
        _ => true,
    }
}

/// Runs every fault that applies, and describes those that pass or get another cause.
fn misses(scratch: &Scratch, pair: (Dtype, Dtype), flags: &str) -> Vec<String> {
    scratch.run_design(flags).exits(0);
    let miss = |(seed, &(fault, cause)): (usize, &(&str, &str))| {
        let ran = scratch.run_design(&format!("{flags} --inject {fault} --seed {seed} --json -"));
        let diagnosis = &ran.record()["diagnosis"];
        let causes = diagnosis["causes"]
            .as_array()
            .map_or(&[][..], Vec::as_slice);
        let is_named =
            causes.len() == 1 && causes[0]["kind"] == cause && diagnosis["unexplained"] == 0;
        (ran.code != Some(1) || !is_named).then(|| {
            format!(
                "{fault} on {pair:?} with {flags}: exit {:?}, {diagnosis}",
                ran.code
            )
        })
    };
    CAUSES
        .iter()
        .enumerate()
        .filter(|(_, (fault, _))| applies(fault, pair))
        .filter_map(miss)
        .collect()
}

#[test]
fn every_fault_is_caught_and_named_for_every_pair_in_both_modes() {
    let mut missed = Vec::new();
    for &(input, output) in Dtype::PAIRS {
        let types = format!("--dtype-in {input} --dtype-out {output}");
        let scratch = Scratch::with_design(&types);
        for mode in ["full", "stochastic"] {
            missed.extend(misses(
                &scratch,
                (input, output),
                &format!("{types} --verify-mode {mode}"),
            ));
        }
    }
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

#[test]
fn every_fault_is_named_with_column_major_buffers_and_with_real_values() {
    let columns = Scratch::with_design("--b-col-maj 1 --c-col-maj 1");
    let mut missed = misses(&columns, (Dtype::I16, Dtype::I32), "");
    // Rounding may hide a flipped low bit, which only exact inputs are sure to show.
    let rounded = misses(
        &Scratch::with_design(BF16),
        (Dtype::Bf16, Dtype::Bf16),
        &format!("{BF16} --init uniform"),
    );
    missed.extend(
        rounded
            .into_iter()
            .filter(|miss| !miss.starts_with("bit-flip")),
    );
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

/// The accuracy of the last launch that the record describes.
fn accuracy(record: &Value) -> &Value {
    &record["verify"]["judgements"]
        .as_array()
        .unwrap()
        .last()
        .unwrap()["accuracy"]
}

/// mlir-aie issue 1090.
#[test]
fn swapped_tiles_are_both_named_with_their_cores() {
    let scratch = Scratch::with_design("--family whole-array -M 128 -K 32 -N 128");
    let ran = scratch
        .run_design("--inject tiles-swapped --json r.json")
        .exits(1);
    let tiles = &scratch.json("r.json")["diagnosis"]["wrong_tiles"];
    let [[top, left], [bottom, right]]: [[u8; 2]; 2] =
        serde_json::from_value(tiles["positions"].clone()).unwrap();
    // In a whole-array design, tile [y, x] comes from the core in column x and row 2 + y.
    let mut cores = [(left, 2 + top), (right, 2 + bottom)];
    cores.sort_unstable();
    ran.prints(&format!(
        "Cause: tiles are swapped: [{top}, {left}] with [{bottom}, {right}]\n"
    ))
    .prints(&format!(
        "Cores (column, row): {:?}, {:?}\n",
        cores[0], cores[1]
    ))
    .prints("...and 2016 further errors.\nMaximum relative error: ")
    .prints("\nError count: 2048\n\n\nFailed.\n");
}

/// mlir-aie pull request 1480.
#[test]
fn a_transposed_or_constant_c_fails_at_k_4096() {
    let scratch = Scratch::with_design(&format!("{BF16} -M 64 -K 4096 -N 64"));
    for flags in [
        "transposed",
        "constant",
        "transposed --init positive",
        "constant --init positive",
    ] {
        scratch
            .run_design(&format!("{BF16} --inject {flags}"))
            .exits(1);
    }
}

/// mlir-aie issue 1554.
#[test]
fn a_c_that_is_8_percent_high_fails_with_its_bias() {
    let scratch = Scratch::with_design(&format!("{BF16} -K 512"));
    let ran = scratch.run_design(&format!(
        "{BF16} --init positive --rounding nearest --inject scaled --json r.json"
    ));
    ran.exits(1).prints("; bias +1").prints("scaled by 1.0");
    let bias = accuracy(&scratch.json("r.json"))["relative_bias"]
        .as_f64()
        .unwrap();
    assert!((0.07..0.09).contains(&bias), "{bias}");
    scratch
        .run_design(&format!("{BF16} --init positive --inject scaled"))
        .exits(1);
}

/// mlir-aie pull request 1608 and issue 1589.
#[test]
fn floor_at_a_large_k_passes_with_a_warning_unless_nearest_is_declared() {
    let scratch = Scratch::with_design(&format!("{BF16} -M 64 -K 4096 -N 32"));
    let ran = scratch.run_design(&format!("{BF16} --init positive --seed 77 --save out"));
    ran.exits(0)
        .prints("77")
        .prints("fit floor rounding after every 32 terms")
        .tells("poor accuracy");
    let check = "check --a out/a.npy --b out/b.npy --c out/c.npy";
    scratch.run(check).exits(0).tells("poor accuracy");
    let ran = scratch.run(&format!("{check} --rounding nearest"));
    ran.exits(1)
        .prints("Cause: nearest rounding was declared, but C fits floor");
}

/// mlir-aie issue 2676.
#[test]
fn signed_bf16_passes_and_a_wrong_output_type_is_refused() {
    let scratch = Scratch::with_design(&format!("{BF16} -K 1024"));
    scratch
        .run_design("--dtype-in bf16 --dtype-out f32")
        .exits(2)
        .omits("=!=");
    scratch
        .run_design(&format!("{BF16} --init uniform"))
        .exits(0);
}

/// mlir-aie issue 2983.
#[test]
fn the_bias_of_bfp16_is_put_down_to_floor_rounding() {
    let types = "--dtype-in bf16 --dtype-out f32";
    let scratch = Scratch::with_design(&format!("{types} --target npu2 --bfp16 true -K 512"));
    let ran = scratch.run_design(&format!("{types} --init positive --json r.json"));
    ran.exits(0)
        .prints("; bias -")
        .prints("fit floor rounding of bfp16 inputs");
    assert_eq!(accuracy(&scratch.json("r.json"))["rounding"], "floor");
    let ran = scratch.run_design(&format!("{types} --rounding nearest"));
    ran.exits(0).prints("fit nearest rounding of bfp16 inputs");
}

/// mlir-aie issue 2793.
#[test]
fn zeros_written_are_told_from_nothing_written() {
    let scratch = Scratch::with_design("-M 16 -K 64 -N 16 --tile 16,64,16");
    scratch
        .run_design("--inject zeros")
        .exits(1)
        .prints("Cause: zeros were written")
        .omits("never written");
    scratch
        .run_design("--inject never-written")
        .exits(1)
        .prints("Cause: never written")
        .omits("zeros were");
}

/// mlir-aie pull request 3320.
#[test]
fn a_stale_read_prints_the_values_that_were_compared() {
    let ran = Scratch::with_design("")
        .run_design("--inject stale-read")
        .exits(1)
        .prints("Cause: a stale read");
    let mismatches: Vec<_> = ran
        .stdout
        .lines()
        .filter_map(|line| line.split_once("] ")?.1.split_once(" =!= "))
        .collect();
    assert_eq!(mismatches.len(), 16);
    assert!(
        mismatches
            .iter()
            .all(|(actual, expected)| actual != expected)
    );
}

/// amd/IRON issue 181.
#[test]
fn a_result_left_from_the_launch_before_fails_with_or_without_a_warm_up() {
    let scratch = Scratch::with_design("");
    for flags in ["", "--warmup 2", "--iters 3"] {
        let ran = scratch.run_design(&format!("--inject previous-result {flags}"));
        ran.exits(1)
            .prints("Cause: C holds the previous launch's result");
    }
}

/// mlir-aie issue 1751.
#[test]
fn a_hang_shows_which_tiles_arrived() {
    let ran = Scratch::with_design("").run_design("--inject hang");
    ran.exits(4)
        .prints("25% of C arrived.")
        .prints("\n  ..##\n  ####\n");
}
