//! Toolchain-built designs: any folder of them, named by `NPU_MATMUL_DESIGNS`.
//!
//! Where `NPU_MATMUL_TEST_DATA` also holds a `designs.tsv`, a design in a folder of a row's name
//! must be what that row says.

pub(crate) mod collection;
mod cycles;
pub(crate) mod launches;
mod tampering;

use std::fs;
use std::path::{Path, PathBuf};

use designs::generate::{Family, Recipe};
use designs::registers::Register;
use designs::{
    DecodedDesign, Dtype, Encoding, Operation, Shape, Stream, StreamFormat, StreamHeader, Target,
    Xclbin,
};
use serde_json::{Value, json};

use self::collection::{Design, Row, designs};
use crate::support::{Ran, Scratch};

const BOTH_CORES: [&str; 2] = ["--cores execute", "--cores model"];

/// Runs a pair in the simulator, with `flags`, and asks for its record.
fn simulate(xclbin: &Path, stream: &Path, flags: &str) -> Ran {
    let scratch = Scratch::new();
    let mut command = scratch.command(&format!("--device sim --json - {flags}"));
    Ran::of(command.arg("-x").arg(xclbin).arg("-i").arg(stream))
}

/// [`simulate`] for a stream that is not in a file yet.
fn simulate_stream(xclbin: &Path, stream: &Stream, flags: &str) -> Ran {
    let scratch = Scratch::new();
    scratch.write("insts.bin", stream.to_bytes(Encoding::Binary));
    simulate(xclbin, &scratch.path("insts.bin"), flags)
}

/// `stream`'s format and header around other operations.
fn rewritten(stream: &Stream, operations: &[Operation]) -> Stream {
    let header = stream
        .header()
        .unwrap_or(StreamHeader::new(Target::Npu1, 4));
    Stream::encode(stream.format(), header, operations).unwrap()
}

fn sound_designs() -> impl Iterator<Item = Design> {
    let is_faulty = |row: &Row| row["expect"] == "faulty";
    (designs().into_iter()).filter(move |design| !design.row.as_ref().is_some_and(is_faulty))
}

#[test]
#[ignore = "needs NPU_MATMUL_DESIGNS"]
fn each_design_is_inspected_and_has_core_programs() {
    let scratch = Scratch::new();
    for Design {
        xclbin,
        stream,
        row,
    } in sound_designs()
    {
        println!("{}", xclbin.display());
        let mut command = scratch.command("inspect --json -");
        command.arg("-x").arg(&xclbin);
        if let Some(stream) = &stream {
            command.arg("-i").arg(stream);
            let design = DecodedDesign::open(Some(&xclbin), Some(stream), None).unwrap();
            assert!(!design.is_generated());
        }
        let record = Ran::of(&mut command).exits(0).record();
        if let Some(row) = row.filter(|row| ["run", "xclbin-only"].contains(&&*row["expect"])) {
            assert_eq!(record["problem"]["tile"], json!(recipe(&row).tile));
        }
    }
}

#[test]
#[ignore = "needs NPU_MATMUL_DESIGNS"]
fn a_sound_product_raises_no_hazard() {
    let scratch = Scratch::new();
    for design in designs() {
        let is_sound = |row: &Row| ["run", "execute"].contains(&&*row["expect"]);
        if let (Some(stream), Some(_)) = (design.stream, design.row.filter(is_sound)) {
            let mut command = scratch.command("inspect -x");
            let ran = Ran::of(command.arg(design.xclbin).arg("-i").arg(stream));
            ran.exits(0).omits("warning");
        }
    }
}

#[test]
#[ignore = "needs NPU_MATMUL_DESIGNS"]
fn each_stream_is_written_back_word_for_word() {
    let is_elf = |path: &PathBuf| fs::read(path).unwrap().starts_with(b"\x7fELF");
    let streams = sound_designs().filter_map(|design| design.stream);
    for path in streams.filter(|path| !is_elf(path)) {
        let stream = Stream::open(&path).unwrap();
        let same = rewritten(&stream, stream.operations()).words() == stream.words();
        assert!(same, "{}", path.display());
    }
}

#[test]
#[ignore = "needs NPU_MATMUL_DESIGNS"]
fn each_design_gives_the_exact_product_or_is_declined_with_a_reason() {
    for Design {
        xclbin,
        stream,
        row,
    } in designs()
    {
        let expect = row.as_ref().map(|row| row["expect"].as_str());
        println!(
            "{}: expect {}",
            xclbin.display(),
            expect.unwrap_or("either")
        );
        match (expect, &stream, &row) {
            (Some("run"), Some(stream), Some(row)) => {
                for cores in BOTH_CORES {
                    check_against(row, simulate(&xclbin, stream, cores).exits(0).record());
                }
                check_our_stream(row, &xclbin, &Stream::open(stream).unwrap());
            }
            // No stream of these is public, so M, K and N are ours. The programs, the routes and
            // the locks are the toolchain's.
            (Some("xclbin-only"), None, Some(row)) => {
                let stream = stream_with_parameters(row, &xclbin);
                for cores in BOTH_CORES {
                    let ran = simulate_stream(&xclbin, &stream, &format!("{cores} --iters 2"));
                    check_against(row, ran.exits(0).record());
                }
            }
            (Some("execute"), Some(stream), Some(row)) => {
                let (input, output) = (&row["dtype_in"], &row["dtype_out"]);
                let types = format!("--dtype-in {input} --dtype-out {output}");
                let record = simulate(&xclbin, stream, &types).exits(0).record();
                assert_eq!(record["simulation"]["cores"], "executed");
                check_against(row, record);
                if input.parse::<Dtype>().unwrap().is_float() {
                    simulate(&xclbin, stream, &format!("{types} --init uniform")).exits(0);
                }
            }
            (Some("launch"), Some(stream), _) => {
                let ran = simulate(&xclbin, stream, "").exits(2);
                ran.tells("npu-matmul launch");
            }
            (Some("faulty"), Some(stream), _) => {
                let ran = simulate(&xclbin, stream, "");
                assert!(matches!(ran.code, Some(1 | 2 | 4)), "{ran}");
                ran.omits("PASS").omits("panicked");
            }
            (None | Some("unmodelled"), Some(stream), _) => {
                let ran = simulate(&xclbin, stream, "--cores execute");
                match ran.code {
                    Some(0) => ran.tells("PASS (simulated)"),
                    Some(2) => ran.tells("error: "),
                    // Files that lie side by side need not belong together.
                    _ => ran.tells("may not be a pair"),
                };
            }
            (None, None, _) => {}
            _ => panic!("the files are not those that designs.tsv describes"),
        }
    }
}

/// The design that a row describes.
fn recipe(row: &Row) -> Recipe {
    let shape = |keys: [&str; 3]| {
        let [m, k, n] = keys.map(|key| row[key].parse().unwrap());
        Shape::new(m, k, n)
    };
    let mut recipe = Recipe::default();
    (recipe.problem.shape, recipe.tile) = (shape(["M", "K", "N"]), shape(["m", "k", "n"]));
    recipe.problem.dtype_in = row["dtype_in"].parse().unwrap();
    recipe.problem.dtype_out = row["dtype_out"].parse().unwrap();
    recipe.target = row["device"].parse().unwrap();
    if row["family"] == "single_core" {
        recipe.family = Family::SingleCore;
    }
    recipe
}

fn check_against(row: &Row, record: Value) {
    let Recipe {
        problem,
        tile,
        target,
        ..
    } = recipe(row);
    let Shape { m, k, n } = problem.shape;
    let inferred =
        ["m", "k", "n", "dtype_in", "dtype_out", "tile"].map(|key| &record["problem"][key]);
    assert_eq!(
        json!(inferred),
        json!([m, k, n, problem.dtype_in, problem.dtype_out, tile])
    );
    assert_eq!(record["design"]["target"], target.name());
    assert_eq!(
        (&record["verdict"], &record["verify"]["errors"]),
        (&json!("pass"), &json!(0))
    );
}

/// Our writer's stream must drive a stock xclbin as the toolchain's does. The untraced streams
/// in format 1.0 come from the scripts that it follows, so there it must be the same stream.
fn check_our_stream(row: &Row, xclbin: &Path, theirs: &Stream) {
    if row["family"].starts_with("custom") {
        return;
    }
    let recipe = Recipe {
        format: theirs.format(),
        ..recipe(row)
    };
    let ours = recipe.stream_for(&Xclbin::open(xclbin).unwrap()).unwrap();
    if theirs.format() == StreamFormat::V1_0 && !row["notes"].contains("trace on") {
        assert!(ours.operations() == theirs.operations());
    } else {
        check_against(row, simulate_stream(xclbin, &ours, "").exits(0).record());
    }
}

/// Our stream for an xclbin, after the run-time parameters that the `design.mlir` beside it sets.
///
/// IRON's cores read their loop counts from a buffer, which the configuration clears, once the
/// stream has set their lock 0.
fn stream_with_parameters(row: &Row, path: &Path) -> Stream {
    let xclbin = Xclbin::open(path).unwrap();
    let stream = recipe(row).stream_for(&xclbin).unwrap();
    let source = fs::read_to_string(path.with_file_name("design.mlir")).unwrap_or_default();
    let value = |line: &str| {
        let arguments = line.trim().strip_prefix("aiex.npu.rtp_write(@rtp0_0, ")?;
        arguments
            .trim_end_matches(')')
            .split(", ")
            .nth(1)?
            .parse()
            .ok()
    };
    let parameters: Vec<u32> = source.lines().filter_map(value).collect();

    let mut operations = Vec::new();
    for operation in xclbin.configuration(&xclbin.kernels[0]).unwrap().operations {
        if let Operation::BlockWrite { address, data } = operation
            && data == vec![0; parameters.len()]
            && matches!(Register::at(address), Some(Register::Memory(_)))
        {
            let data = parameters.clone();
            operations.push(Operation::BlockWrite { address, data });
            let address = Register::Lock(0).address(address.tile());
            operations.push(Operation::Write { address, value: 1 });
        }
    }
    assert_eq!(operations.is_empty(), parameters.is_empty());
    operations.extend_from_slice(stream.operations());
    rewritten(&stream, &operations)
}
