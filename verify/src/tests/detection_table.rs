//! Prints the detection and false-alarm figures of docs/verification.md.

use designs::{Dtype, Shape};
use rayon::prelude::*;

use super::device::Device;
use super::faults::{Defect, Launches};
use super::numerics::{devices, false_alarm};
use super::operands;
use super::property::assert_verdicts;
use crate::{Init, Mode, Settings, judge};

const TILE: Shape = Shape::new(64, 64, 64);

/// Each fault, and at how many random places it is planted.
const FAULTS: [(Defect, u64); 13] = [
    (Defect::Transpose, 1),
    (Defect::BByColumns, 1),
    (Defect::Mean, 1),
    (Defect::RepeatedRow, 1),
    (Defect::Swap, 20),
    (Defect::DropInTile, 20),
    (Defect::DoubleInTile, 20),
    (Defect::StaleTile, 20),
    (Defect::ZeroTile, 20),
    (Defect::SignBit, 20),
    (Defect::SecondBit, 20),
    (Defect::LowestBit, 20),
    (Defect::Nan, 20),
];

#[test]
#[ignore = "needs a release build and a few minutes"]
fn faults_caught() {
    let exact =
        [(512, Mode::Full), (2048, Mode::Stochastic)].map(|(size, mode)| (size, mode, Init::Exact));
    for (size, mode, init) in exact.into_iter().chain([(512, Mode::Full, Init::Positive)]) {
        for pair in [
            (Dtype::I16, Dtype::I32),
            (Dtype::Bf16, Dtype::F32),
            (Dtype::Bf16, Dtype::Bf16),
        ] {
            if init != Init::Exact && pair.1 != Dtype::Bf16 {
                continue;
            }
            let [previous, now] =
                [0, 1].map(|seed| operands(Shape::new(size, size, size), pair, init, seed));
            let launches = Launches::new(Device::stock(pair.1, TILE.k), TILE, previous, now);
            let passes = |c: &_, seed| {
                judge(
                    &launches.operands,
                    c,
                    &Settings {
                        mode,
                        tile: Some(TILE),
                        seed,
                        ..Settings::default()
                    },
                )
                .passed()
            };
            assert!(passes(&launches.right, 0));
            print!("{size} cubed, {mode}, {init}, {pair:?}:");
            for (fault, places) in FAULTS {
                let outcomes: Vec<bool> = (0..places)
                    .filter_map(|seed| Some(passes(&launches.with(fault, seed)?, seed)))
                    .collect();
                let caught = outcomes.iter().filter(|&&passed| !passed).count();
                print!(" {fault:?} {caught}/{}", outcomes.len());
                assert!(init != Init::Exact || caught == outcomes.len());
            }
            println!();
        }
    }
}

#[test]
#[ignore = "needs a release build and a few minutes"]
fn false_alarms() {
    let mut cases = Vec::new();
    for (k, side, seeds) in [
        (64, 128, 24),
        (256, 96, 24),
        (1024, 64, 12),
        (4096, 64, 8),
        (16384, 32, 4),
    ] {
        for device in devices()
            .into_iter()
            .flat_map(|device| [device].repeat(seeds))
        {
            cases.push((device, Shape::new(side, k, side), cases.len() as u64));
        }
    }
    let alarms: Vec<_> = cases
        .par_iter()
        .filter_map(|&(device, shape, seed)| false_alarm(device, shape, seed))
        .collect();
    println!(
        "{} false alarms in {} launches of {} devices",
        alarms.len(),
        cases.len(),
        devices().len()
    );
    assert!(alarms.is_empty(), "{}", alarms.join("\n"));
}

#[test]
#[ignore = "needs a release build and a few minutes"]
fn own_operands() {
    const LAUNCHES: u64 = 1000;
    let faults = assert_verdicts(0..LAUNCHES);
    println!("{LAUNCHES} sound launches passed, and {faults} faults in them failed");
}
