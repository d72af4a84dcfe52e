//! Every fault, on every pair of types and in both modes: caught, and named for what it is.

use designs::{Dtype, Shape};

use super::device::{Device, Round};
use super::faults::{Defect, Launches};
use super::{MODES, operands, pairs};
use crate::matrix::Matrix;
use crate::{
    CauseKind, Context, Diagnosis, Init, Mode, Settings, arrival, diagnose, judge, poison,
};

const SHAPE: Shape = Shape::new(64, 320, 96);
const TILE: Shape = Shape::new(32, 32, 32);

fn launches(device: Device, dtype_in: Dtype, init: Init, seed: u64) -> Launches {
    let [previous, now] =
        [1000 + seed, seed].map(|seed| operands(SHAPE, (dtype_in, device.dtype_out), init, seed));
    Launches::new(device, TILE, previous, now)
}

/// `None` if `c` passes.
fn examine(
    launches: &Launches,
    c: &Matrix,
    settings: &Settings,
    rereads_right: bool,
) -> Option<Diagnosis> {
    let judgement = judge(&launches.operands, c, settings);
    let context = Context {
        tile: settings.tile,
        previous: Some((&launches.previous.0, &launches.previous.1)),
        second_read: Some(if rereads_right { &launches.right } else { c }),
        flaw: None,
        core: Some(&|row, col| {
            Some(designs::Tile {
                column: (col / TILE.n) as u8,
                row: 2 + (row / TILE.m) as u8,
            })
        }),
    };
    (!judgement.passed()).then(|| diagnose(&launches.operands, c, &judgement, &context))
}

/// Tries each of `faults`, and describes those that pass or get another cause than their own.
fn misses(launches: &Launches, faults: &[Defect], settings: &Settings) -> Vec<String> {
    assert!(judge(&launches.operands, &launches.right, settings).passed());
    let miss = |&fault: &Defect| {
        let c = launches.with(fault, settings.seed)?;
        let outcome = match examine(launches, &c, settings, fault == Defect::StaleLine) {
            None => "passed".into(),
            Some(diagnosis) => {
                let named: Vec<CauseKind> =
                    diagnosis.causes.iter().map(|cause| cause.kind).collect();
                if named == Vec::from_iter(fault.cause())
                    && (named.is_empty() || diagnosis.unexplained == 0)
                {
                    return None;
                }
                format!(
                    "{:?}, {} unexplained",
                    diagnosis.causes, diagnosis.unexplained
                )
            }
        };
        Some(format!(
            "{fault:?}, {}, {:?}, {settings:?}: {outcome}",
            launches.operands.a.dtype(),
            launches.device
        ))
    };
    faults.iter().filter_map(miss).collect()
}

#[test]
fn exact_inputs_catch_and_name_every_fault() {
    let mut missed = Vec::new();
    for ((dtype_in, dtype_out), seed) in
        pairs().flat_map(|pair| (0..2).map(move |seed| (pair, seed)))
    {
        let launches = launches(
            Device::stock(dtype_out, TILE.k),
            dtype_in,
            Init::Exact,
            seed,
        );
        for mode in MODES {
            let tile = (seed > 0).then_some(TILE);
            missed.extend(misses(
                &launches,
                Defect::ALL,
                &Settings {
                    mode,
                    tile,
                    seed,
                    ..Settings::default()
                },
            ));
        }
    }
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

#[test]
fn rounded_inputs_catch_and_name_every_fault_above_the_rounding() {
    let one_element = [Defect::SignBit, Defect::SecondBit];
    let mut turn = 0;
    let mut missed = Vec::new();
    for (seed, init) in [Init::Uniform, Init::Positive].into_iter().enumerate() {
        for (dtype_out, round, bfp16) in [
            (Dtype::F32, Round::Floor, false),
            (Dtype::F32, Round::Floor, true),
            (Dtype::Bf16, Round::Floor, false),
            (Dtype::Bf16, Round::Nearest, false),
            (Dtype::Bf16, Round::Nearest, true),
        ] {
            let seed = seed as u64;
            let launches = launches(
                Device {
                    round,
                    bfp16,
                    ..Device::stock(dtype_out, TILE.k)
                },
                Dtype::Bf16,
                init,
                seed,
            );
            turn += 1;
            let (mode, tile) = [(Mode::Full, None), (Mode::Stochastic, Some(TILE))][turn % 2];

            let mut faults = Defect::ALL.to_vec();
            faults.retain(|fault| {
                *fault != Defect::LowestBit && (mode == Mode::Full || !one_element.contains(fault))
            });
            let samples = Some(SHAPE.m * SHAPE.n / 4);
            missed.extend(misses(
                &launches,
                &faults,
                &Settings {
                    mode,
                    samples,
                    tile,
                    bfp16,
                    seed,
                    ..Settings::default()
                },
            ));
        }
    }
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

fn integer_launches() -> (Launches, Settings) {
    let settings = Settings {
        tile: Some(TILE),
        ..Settings::default()
    };
    (
        launches(
            Device::stock(Dtype::I32, TILE.k),
            Dtype::I16,
            Init::Exact,
            0,
        ),
        settings,
    )
}

#[test]
fn the_map_shows_the_wrong_tiles_and_names_their_cores() {
    let (launches, settings) = integer_launches();
    let mut c = launches.right.clone();
    (32..64).for_each(|row| (64..96).for_each(|col| c.set(row, col, 0.0)));
    c.set(5, 40, 12345.0);
    let text = examine(&launches, &c, &settings, false)
        .unwrap()
        .to_string();
    let expected = "The errors lie in 33 rows and 33 columns of C.
Tiles of 32 x 32: 2 of 6 wrong, at [0, 1], [1, 2]
  (# half or more wrong, x some, . none)
  .x.
  ..#
Cores (column, row): (1, 2), (2, 3)
Cause: zeros were written in place of the product (explains 1024 of 1025 errors)
No known cause explains the other 1 error.";
    assert_eq!(text, expected);
}

#[test]
fn two_faults_at_once_are_both_named() {
    let (launches, settings) = integer_launches();
    let mut c = launches.with(Defect::DropEverywhere, 0).unwrap();
    let half = c.bytes().len() / 2;
    c.bytes_mut()[half..]
        .copy_from_slice(&launches.with(Defect::BByColumns, 0).unwrap().bytes()[half..]);
    let diagnosis = examine(&launches, &c, &settings, false).unwrap();
    let named: Vec<_> = diagnosis.causes.iter().map(|cause| cause.kind).collect();
    assert_eq!(
        (named, diagnosis.unexplained),
        (vec![CauseKind::KDropped, CauseKind::BLayout], 0)
    );
}

#[test]
fn arrival_counts_what_replaced_the_poison() {
    for (dtype_in, dtype_out) in pairs() {
        let right = launches(Device::stock(dtype_out, TILE.k), dtype_in, Init::Exact, 0).right;
        let context = Context {
            tile: Some(TILE),
            ..Context::default()
        };
        let mut c = poison(dtype_out, SHAPE.m, SHAPE.n);
        assert_eq!(arrival(&c, &context).to_string(), "None of C arrived.");
        assert_eq!(arrival(&right, &context).to_string(), "All of C arrived.");
        let quarter = c.bytes().len() / 4;
        c.bytes_mut()[..quarter].copy_from_slice(&right.bytes()[..quarter]);
        assert_eq!(arrival(&c, &context).share, 0.25, "{dtype_out}");
        c.bytes_mut()[..2 * quarter].copy_from_slice(&right.bytes()[..2 * quarter]);
        assert_eq!(
            arrival(&c, &context).missing.map,
            ["...", "###"],
            "{dtype_out}"
        );
    }
}
