//! The cores' programs, for `--disassemble`: as text and as a key of the record.

use designs::program::{Line, Program};
use designs::{DecodedDesign, Dtype, Rounding, Shape};
use serde::Serialize;

use crate::console::{Console, say};

#[derive(Serialize)]
pub(super) struct ProgramKeys {
    cores: Vec<[u8; 2]>,
    bytes: usize,
    dtype_in: Option<Dtype>,
    dtype_out: Option<Dtype>,
    micro_tile: Option<Shape>,
    bfp16: bool,
    rounding: Option<Rounding>,
    bundles: Vec<BundleKeys>,
}

#[derive(Serialize)]
struct BundleKeys {
    address: u32,
    bytes: String,
    text: String,
    reached: bool,
}

pub(super) fn describe(design: &DecodedDesign) -> Vec<ProgramKeys> {
    let bundle = |line: &Line| BundleKeys {
        address: line.address,
        bytes: line.hex(),
        text: line.text(),
        reached: line.reached,
    };
    let keys = |program: &Program| {
        let arithmetic = program.arithmetic();
        ProgramKeys {
            cores: program.cores.iter().map(|it| [it.column, it.row]).collect(),
            bytes: program.size(),
            dtype_in: arithmetic.dtype_in,
            dtype_out: arithmetic.dtype_out,
            micro_tile: arithmetic.micro_tile,
            bfp16: arithmetic.bfp16,
            rounding: arithmetic.rounding,
            bundles: program.listing().iter().map(bundle).collect(),
        }
    };
    design.programs().iter().map(keys).collect()
}

/// A warning for each program that can reach something outside the instruction set.
pub(super) fn damage(design: &DecodedDesign) -> Vec<String> {
    let warning = |program: &Program| {
        let (line, core) = (program.first_unknown()?, program.cores[0]);
        Some(format!("the program of {core} may be damaged: {line}"))
    };
    design.programs().iter().filter_map(warning).collect()
}

pub(super) fn print(programs: &[ProgramKeys], console: &Console) {
    if programs.is_empty() {
        say!(
            console,
            "{:<10} none is loaded before data moves",
            "program"
        );
    }
    for program in programs {
        let cores = (program.cores.iter()).map(|[column, row]| format!(" ({column},{row})"));
        let cores: String = cores.collect();
        say!(
            console,
            "\n{:<10} {} bytes in{cores}",
            "program",
            program.bytes
        );
        if let Some(arithmetic) = arithmetic(program) {
            say!(console, "{:<10} {arithmetic}", "");
        }
        for bundle in &program.bundles {
            let BundleKeys {
                address,
                bytes,
                text,
                ..
            } = bundle;
            let mark = if bundle.reached { ' ' } else { '?' };
            say!(console, "{mark} {address:>5}  {bytes:<32}  {text}");
        }
    }
}

fn arithmetic(program: &ProgramKeys) -> Option<String> {
    let parts = [
        program.dtype_in.map(|dtype| format!("multiplies {dtype}")),
        program.bfp16.then(|| "through bfp16".into()),
        program
            .micro_tile
            .map(|shape| format!("micro-tile {shape}")),
        program.dtype_out.map(|dtype| format!("stores {dtype}")),
        program.rounding.map(|mode| format!("rounding {mode}")),
    ];
    let parts = parts.into_iter().flatten();
    parts.reduce(|all, part| format!("{all}, {part}"))
}
