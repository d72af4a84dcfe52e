//! Operands unlike our own: of unequal scale, few, huge or whole. A wrong C must still fail, and a
//! right one pass.

use designs::{Dtype, Shape};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use super::device::{Device, Round};
use super::faults::{Defect, Launches};
use super::numerics::{BF16, devices, tiled};
use super::operands;
use crate::matrix::Matrix;
use crate::{CauseKind, Context, Init, Operands, Settings, diagnose, judge};

fn mapped(x: &Matrix, value: impl Fn(f64, usize, usize) -> f64) -> Matrix {
    Matrix::from_fn(x.dtype(), x.rows(), x.cols(), |row, col| {
        value(x.get(row, col), row, col)
    })
}

/// A few rows of A and columns of B outweigh all the others.
fn unequal(shape: Shape, init: Init, seed: u64) -> Operands {
    let Operands { a, b } = operands(shape, BF16, init, seed);
    let scale = |line: usize| 200.0 / (1 + line * 37 % 64) as f64;
    Operands {
        a: mapped(&a, |value, row, _| value * scale(row)),
        b: mapped(&b, |value, _, col| value * scale(col)),
    }
}

fn whole(Shape { m, k, n }: Shape, largest: i32, seed: u64) -> Operands {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let [a, b] = [(m, k), (k, n)].map(|(rows, cols)| {
        Matrix::from_fn(Dtype::Bf16, rows, cols, |_, _| {
            random.random_range(-largest..=largest).into()
        })
    });
    Operands { a, b }
}

fn stock(round: Round) -> Device {
    Device {
        round,
        ..Device::stock(Dtype::Bf16, 32)
    }
}

/// The causes of a `c` that must fail.
fn causes(operands: &Operands, c: &Matrix, settings: &Settings) -> Vec<CauseKind> {
    let judgement = judge(operands, c, settings);
    assert!(!judgement.passed(), "{:?}", judgement.findings.accuracy);
    let context = Context {
        tile: settings.tile,
        ..Context::default()
    };
    let causes = diagnose(operands, c, &judgement, &context).causes;
    causes.iter().map(|cause| cause.kind).collect()
}

/// Fails if a correct device of any kind raises an alarm on one of the operands that `make` gives.
fn assert_no_alarm(seeds: usize, make: impl Fn(u64) -> Operands + Sync) {
    let cases: Vec<_> = devices().repeat(seeds).into_iter().zip(0..).collect();
    let alarm = |(device, seed): (Device, u64)| {
        let operands = make(seed);
        let settings = Settings {
            tile: (tiled(32).tile).filter(|_| device.k_tile == 32 && seed % 5 < 2),
            bfp16: device.bfp16,
            seed,
            ..Settings::default()
        };
        let judgement = judge(&operands, &device.multiply(&operands), &settings);
        let (shape, worst, warnings) = (
            operands.shape(),
            judgement.findings.worst,
            &judgement.findings.warnings,
        );
        (!judgement.passed()).then(|| format!("{seed} {shape} {device:?} {worst:?} {warnings:?}"))
    };
    let alarms: Vec<_> = cases.into_par_iter().filter_map(alarm).collect();
    assert!(alarms.is_empty(), "{}", alarms.join("\n"));
}

const INITS: [Init; 2] = [Init::Uniform, Init::Positive];

#[test]
fn a_zero_negated_or_halved_c_fails_when_scales_are_unequal() {
    for (init, round) in INITS.into_iter().zip([Round::Nearest, Round::Floor]) {
        let operands = unequal(Shape::new(32, 4096, 32), init, 0);
        let right = stock(round).multiply(&operands);
        for factor in [1.0, 0.0, -1.0, 0.5] {
            let c = mapped(&right, |value, _, _| factor * value);
            let passed = judge(&operands, &c, &tiled(32)).passed();
            assert_eq!(passed, factor == 1.0, "{init} times {factor}");
        }
    }
}

#[test]
fn a_gross_error_fails_in_a_c_of_few_elements() {
    for (k, n, init, factor) in [
        (4096, 16, Init::Positive, 0.0),
        (4096, 16, Init::Positive, -1.0),
        (4096, 16, Init::Uniform, 0.0),
        (2048, 16, Init::Uniform, -1.0),
        (16384, 1, Init::Positive, 0.0),
    ] {
        let operands = operands(Shape::new(1, k, n), BF16, init, 0);
        let right = stock(Round::Nearest).multiply(&operands);
        let c = mapped(&right, |value, _, _| factor * value);
        let passed = judge(&operands, &c, &Settings::default()).passed();
        assert!(!passed, "1x{k}x{n}, {init} times {factor}");
    }
}

#[test]
fn few_or_unequal_elements_raise_no_alarm() {
    let sides = [(1, 16), (3, 8), (16, 16), (1, 64), (2, 2), (24, 8), (1, 1)];
    assert_no_alarm(7, |seed| {
        let ((m, n), k) = (sides[seed as usize % 7], 256 << (seed % 3 * 2));
        unequal(Shape::new(m, k, n), INITS[seed as usize % 2], seed)
    });
}

#[test]
fn magnitudes_that_overflow_pass_only_the_product() {
    let Operands { a, b } = operands(Shape::new(16, 512, 16), BF16, Init::Uniform, 0);
    let [a, b] = [a, b].map(|x| mapped(&x, |value, _, _| value * 2f64.powi(61)));
    let operands = Operands { a, b };
    for dtype_out in [Dtype::F32, Dtype::Bf16] {
        for bfp16 in [false, true] {
            let device = Device {
                bfp16,
                ..Device::stock(dtype_out, 32)
            };
            let (right, settings) = (device.multiply(&operands), Settings { bfp16, ..tiled(32) });
            for factor in [1.0, 0.0, 0.5] {
                let c = mapped(&right, |value, _, _| factor * value);
                let passed = judge(&operands, &c, &settings).passed();
                assert_eq!(passed, factor == 1.0, "{device:?} times {factor}");
            }
        }
    }
}

#[test]
fn whole_numbers_that_seldom_round_raise_no_alarm() {
    let kinds = [(64, 64, 8), (96, 128, 5), (48, 512, 3), (24, 4096, 2)];
    assert_no_alarm(2, |seed| {
        let (side, k, largest) = kinds[seed as usize % 4];
        whole(Shape::new(side, k, side), largest, seed)
    });
    let operands = whole(Shape::new(64, 64, 64), 8, 0);
    for round in [Round::Floor, Round::Nearest] {
        let judgement = judge(
            &operands,
            &stock(round).multiply(&operands),
            &Settings::default(),
        );
        assert!(judgement.passed());
        let arithmetic = judgement.findings.accuracy.unwrap().arithmetic.unwrap();
        assert!(arithmetic.ends_with("every 32 terms"), "{arithmetic}");
    }
}

fn positive_launches(device: Device, k: usize) -> Launches {
    let operands = operands(Shape::new(64, k, 64), BF16, Init::Positive, 1);
    Launches::new(device, Shape::new(32, 32, 32), operands.clone(), operands)
}

#[test]
fn a_k_tile_that_weighs_less_than_the_rounding_is_caught_and_named() {
    let launches = positive_launches(stock(Round::Floor), 2048);
    for (fault, settings) in [
        (Defect::DropInTile, tiled(32)),
        (Defect::DoubleInTile, tiled(32)),
        (Defect::DropEverywhere, tiled(32)),
        (Defect::DropEverywhere, Settings::default()),
        (Defect::Scale, tiled(32)),
    ] {
        let c = launches.with(fault, 0).unwrap();
        let named = causes(&launches.operands, &c, &settings);
        assert_eq!(named, Vec::from_iter(fault.cause()), "{fault:?}");
    }
}

#[test]
fn a_repeated_row_or_column_fails_under_bfp16() {
    let bfp16 = true;
    let device = Device {
        bfp16,
        ..stock(Round::Nearest)
    };
    let (launches, settings) = (
        positive_launches(device, 512),
        Settings { bfp16, ..tiled(32) },
    );
    for fault in [Defect::RepeatedRow, Defect::RepeatedColumn] {
        let c = launches.with(fault, 0).unwrap();
        let named = causes(&launches.operands, &c, &settings);
        assert_eq!(named, Vec::from_iter(fault.cause()), "{fault:?}");
    }
}

#[test]
fn an_offset_is_not_called_a_scale() {
    for (pair, init, offset) in [
        ((Dtype::I8, Dtype::I8), Init::Exact, 1.0),
        ((Dtype::I8, Dtype::I8), Init::Exact, -1.0),
        ((Dtype::Bf16, Dtype::F32), Init::Positive, 100.0),
        (BF16, Init::Positive, 400.0),
    ] {
        let operands = operands(Shape::new(64, 512, 64), pair, init, 0);
        let right = Device::stock(pair.1, 32).multiply(&operands);
        let c = mapped(&right, |value, _, _| value + offset);
        for settings in [tiled(32), Settings::default()] {
            let named = causes(&operands, &c, &settings);
            assert!(!named.contains(&CauseKind::Scaled), "{pair:?} {offset}");
        }
    }
}
