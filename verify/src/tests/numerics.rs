//! Legitimate rounding raises no alarm, and does not cover for a wrong result.

use designs::{Dtype, Rounding, Shape};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use super::device::{Device, Round, Style};
use super::faults::{Defect, Launches};
use super::operands;
use crate::matrix::Matrix;
use crate::{
    CauseKind, Context, Init, Judgement, Mode, Operands, Settings, Tolerance, diagnose, judge,
};

pub(super) const BF16: (Dtype, Dtype) = (Dtype::Bf16, Dtype::Bf16);

pub(super) fn tiled(k_tile: usize) -> Settings {
    Settings {
        tile: Some(Shape::new(32, k_tile, 32)),
        ..Settings::default()
    }
}

fn warns(judgement: &Judgement, text: &str) -> bool {
    judgement
        .findings
        .warnings
        .iter()
        .any(|warning| warning.contains(text))
}

/// Correct devices of every kind.
pub(super) fn devices() -> Vec<Device> {
    let mut devices = Vec::new();
    for (round, bfp16) in [Round::Floor, Round::Nearest]
        .into_iter()
        .flat_map(|round| [(round, false), (round, true)])
    {
        let device = |dtype_out, k_tile, style| Device {
            round,
            bfp16,
            style,
            ..Device::stock(dtype_out, k_tile)
        };
        devices.extend(
            [32, 64, 40, usize::MAX].map(|k_tile| device(Dtype::Bf16, k_tile, Style::Stock)),
        );
        for style in [
            Style::FlooredAccumulator,
            Style::NarrowedTerms,
            Style::FallingK,
            Style::SplitK,
        ] {
            devices.extend([Dtype::Bf16, Dtype::F32].map(|dtype_out| device(dtype_out, 32, style)));
        }
        if !bfp16 {
            devices.extend(
                [Style::Stock, Style::NarrowedTerms].map(|style| device(Dtype::Bf16, 1, style)),
            );
        }
    }
    devices.push(Device {
        round: Round::Truncate,
        ..Device::stock(Dtype::Bf16, 64)
    });
    devices
}

/// Real-valued operands of four kinds, by the seed; the last two are unlike any that we make.
fn varied_operands(shape: Shape, seed: u64) -> Operands {
    let [uniform, positive] =
        [Init::Uniform, Init::Positive].map(|init| operands(shape, BF16, init, seed));
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut spread = |x: &Matrix| {
        Matrix::from_fn(x.dtype(), x.rows(), x.cols(), |row, col| {
            match random.random_range(0..24u32) {
                power @ ..16 => x.get(row, col) / f64::from(1 << power),
                _ => 0.0,
            }
        })
    };
    match seed % 4 {
        0 => uniform,
        1 => positive,
        2 => Operands {
            a: uniform.a,
            b: positive.b,
        },
        _ => Operands {
            a: spread(&positive.a),
            b: spread(&uniform.b),
        },
    }
}

/// Describes the false alarm that a correct launch raises, if it does. The seed also decides the
/// mode, and whether the tile and the rounding are told.
pub(super) fn false_alarm(device: Device, shape: Shape, seed: u64) -> Option<String> {
    let operands = varied_operands(shape, seed);
    let declared = [
        (Round::Floor, Rounding::Floor),
        (Round::Nearest, Rounding::Nearest),
    ];
    let k_tile = if (8..=64).contains(&device.k_tile) {
        device.k_tile
    } else {
        32
    };
    let settings = Settings {
        mode: if seed % 7 < 5 {
            Mode::Full
        } else {
            Mode::Stochastic
        },
        tile: tiled(k_tile).tile.filter(|_| !seed.is_multiple_of(3)),
        rounding: declared
            .iter()
            .find(|pair| pair.0 == device.round && seed % 5 < 2)
            .map(|pair| pair.1),
        bfp16: device.bfp16,
        seed,
        ..Settings::default()
    };
    let judgement = judge(&operands, &device.multiply(&operands), &settings);
    let (errors, findings) = (judgement.errors, judgement.findings);
    (errors > 0).then(|| format!("{shape} {device:?} {settings:?}: {errors} errors, {findings:?}"))
}

#[test]
fn correct_devices_raise_no_alarm_at_any_k() {
    let mut cases = Vec::new();
    for (k, side, seeds) in [
        (64, 40, 4),
        (200, 24, 4),
        (1024, 24, 2),
        (4096, 16, 1),
        (16384, 12, 1),
    ] {
        for device in devices()
            .into_iter()
            .flat_map(|device| [device].repeat(seeds))
        {
            cases.push((device, Shape::new(side, k, side), cases.len() as u64));
        }
    }
    let alarms: Vec<_> = cases
        .into_par_iter()
        .filter_map(|(device, shape, seed)| false_alarm(device, shape, seed))
        .collect();
    assert!(alarms.is_empty(), "{}", alarms.join("\n"));
}

#[test]
fn an_odd_k_tile_or_a_floored_accumulator_raises_no_alarm() {
    let odd = |round| Device {
        round,
        ..Device::stock(Dtype::Bf16, 40)
    };
    let floored = Device {
        style: Style::FlooredAccumulator,
        ..Device::stock(Dtype::Bf16, 32)
    };
    for (device, side, k, seed) in [
        (odd(Round::Floor), 128, 64, 51),
        (odd(Round::Floor), 128, 64, 63),
        (odd(Round::Nearest), 128, 64, 675),
        (odd(Round::Nearest), 32, 16384, 3717),
        (floored, 32, 16384, 3620),
        (floored, 32, 16384, 3623),
    ] {
        assert_eq!(false_alarm(device, Shape::new(side, k, side), seed), None);
    }
}

#[test]
fn two_cores_may_share_an_odd_number_of_k_tiles() {
    let device = Device::stock(Dtype::Bf16, 64);
    for (k, cut) in [(1000, 512), (960, 448), (520, 256), (448, 256), (192, 128)] {
        let Operands { a, b } = operands(Shape::new(64, k, 64), BF16, Init::Positive, 1);
        let part = |ks: std::ops::Range<usize>| {
            let weight =
                |at: usize| 0.97f64.powi((k - at) as i32 / 4) * f64::from(ks.contains(&at));
            let a = Matrix::from_fn(Dtype::Bf16, 64, k, |row, at| a.get(row, at) * weight(at));
            Operands { a, b: b.clone() }
        };
        // The cores floor, and their sums are added to the nearest.
        let [first, second] = [0..cut, cut..k].map(|ks| device.multiply(&part(ks)));
        let sum = |row, col| first.get(row, col) + second.get(row, col);
        let c = Matrix::from_fn(Dtype::Bf16, 64, 64, sum);
        let judgement = judge(&part(0..k), &c, &tiled(64));
        let model = format!("separate sums of {cut} terms, with nearest rounding at the end");
        let is_known = judgement.to_string().contains(&model);
        assert!(judgement.passed() && is_known, "{cut} of {k}: {judgement}");
    }
}

/// mlir-aie pull request 1608.
#[test]
fn floor_at_k_2048_passes_on_a_hundred_seeds() {
    for seed in 0..100 {
        let operands = operands(Shape::new(16, 2048, 16), BF16, Init::Positive, seed);
        let c = Device::stock(Dtype::Bf16, 32).multiply(&operands);
        assert!(
            judge(&operands, &c, &Settings { seed, ..tiled(32) }).passed(),
            "seed {seed}"
        );
    }
}

/// mlir-aie issue 1589.
#[test]
fn floor_at_k_4096_passes_with_a_warning_unless_nearest_was_declared() {
    let operands = operands(Shape::new(32, 4096, 32), BF16, Init::Positive, 0);
    let c = Device::stock(Dtype::Bf16, 32).multiply(&operands);
    for settings in [tiled(32), Settings::default()] {
        let judgement = judge(&operands, &c, &settings);
        assert!(
            judgement.passed()
                && warns(&judgement, "poor accuracy")
                && warns(&judgement, "too loose")
        );
        let accuracy = judgement.findings.accuracy.unwrap();
        assert!(
            (-0.17..-0.15).contains(&accuracy.relative_bias),
            "{accuracy:?}"
        );
        assert_eq!(
            accuracy.arithmetic.unwrap(),
            "floor rounding after every 32 terms"
        );

        let judgement = judge(
            &operands,
            &c,
            &Settings {
                rounding: Some(Rounding::Nearest),
                ..settings
            },
        );
        let diagnosis = diagnose(&operands, &c, &judgement, &Context::default());
        assert_eq!(
            (diagnosis.causes[0].kind, diagnosis.unexplained),
            (CauseKind::Rounding, 0)
        );
    }
}

/// mlir-aie pull request 1480 and issue 1554: each lies within the worst-case bound.
#[test]
fn a_transposed_constant_or_scaled_c_fails_on_positive_inputs() {
    for (k, round, settings) in [
        (512, Round::Floor, Settings::default()),
        (512, Round::Nearest, tiled(32)),
        (2048, Round::Floor, tiled(32)),
        (4096, Round::Floor, Settings::default()),
    ] {
        let operands = operands(Shape::new(64, k, 64), BF16, Init::Positive, k as u64);
        let device = Device {
            round,
            ..Device::stock(Dtype::Bf16, 32)
        };
        let launches = Launches::new(device, Shape::new(32, 32, 32), operands.clone(), operands);
        let mut wrong = [Defect::Transpose, Defect::Mean, Defect::Scale]
            .map(|fault| launches.with(fault, 0).unwrap())
            .to_vec();
        wrong.push(Matrix::from_fn(Dtype::Bf16, 64, 64, |_, _| 4.0 * k as f64));
        for (index, c) in wrong.iter().enumerate() {
            let judgement = judge(&launches.operands, c, &settings);
            assert!(
                !judgement.passed(),
                "result {index}, K = {k}, {round:?}, {:?}",
                settings.tile
            );
        }
    }
}

/// mlir-aie issue 2983.
#[test]
fn the_bias_of_floored_bfp16_is_reported_and_undeclared_bfp16_is_named() {
    let shape = Shape::new(64, 512, 64);
    let (uniform, b) = (
        operands(shape, BF16, Init::Uniform, 0).a,
        operands(shape, BF16, Init::Positive, 1).b,
    );
    let operands = Operands {
        a: Matrix::from_fn(Dtype::Bf16, 64, 512, |row, col| 7.0 * uniform.get(row, col)),
        b,
    };
    let c = Device {
        bfp16: true,
        ..Device::stock(Dtype::F32, 64)
    }
    .multiply(&operands);
    let judgement = judge(
        &operands,
        &c,
        &Settings {
            bfp16: true,
            ..tiled(64)
        },
    );
    let accuracy = judgement.findings.accuracy.as_ref().unwrap();
    assert!(
        judgement.passed() && accuracy.bias < -15.0 && accuracy.fits(Rounding::Floor),
        "{accuracy:?}"
    );

    let judgement = judge(&operands, &c, &tiled(64));
    assert_eq!(
        diagnose(&operands, &c, &judgement, &Context::default()).causes[0].kind,
        CauseKind::Bfp16
    );
}

#[test]
fn tolerances_replace_the_bound_but_never_admit_nan() {
    let operands = operands(Shape::new(32, 512, 32), BF16, Init::Positive, 0);
    let mut c = Device::stock(Dtype::Bf16, 32).multiply(&operands);
    let passes = |c: &Matrix, absolute, relative| {
        let settings = Settings {
            mode: Mode::Stochastic,
            tolerance: Some(Tolerance { absolute, relative }),
            ..tiled(32)
        };
        judge(&operands, c, &settings).passed()
    };
    assert!(passes(&c, 0.0, 0.05) && passes(&c, 100.0, 0.0) && !passes(&c, 1.0, 0.005));
    c.set(7, 9, f64::NAN);
    assert!(!passes(&c, 1e30, 1e30));
}

#[test]
fn operands_that_are_not_finite_fail_and_say_so() {
    let mut operands = operands(Shape::new(8, 16, 8), BF16, Init::Uniform, 0);
    operands.a.set(2, 3, f64::INFINITY);
    let c = Device::stock(Dtype::F32, 16).multiply(&operands);
    let judgement = judge(&operands, &c, &Settings::default());
    assert!(judgement.errors == 8 && warns(&judgement, "not finite"));
}

#[test]
fn samples_reach_every_tile_and_are_counted() {
    let operands = operands(Shape::new(100, 64, 70), BF16, Init::Uniform, 0);
    let right = Device::stock(Dtype::Bf16, 32).multiply(&operands);
    for samples in [None, Some(1), Some(1000), Some(6999), Some(usize::MAX)] {
        let settings = Settings {
            mode: Mode::Stochastic,
            samples,
            ..tiled(32)
        };
        let judgement = judge(&operands, &right, &settings);
        assert!(
            judgement.passed()
                && judgement.findings.checked as usize >= samples.unwrap_or(100).min(7000)
        );
        assert_eq!(
            judgement.findings.coverage,
            judgement.findings.checked as f64 / 7000.0
        );
        assert!(samples > Some(1000) || judgement.findings.coverage < 0.2);
        for (top, left) in (0..100)
            .step_by(32)
            .flat_map(|top| (0..70).step_by(32).map(move |left| (top, left)))
        {
            let is_inside = |row: usize, col: usize| (row / 32, col / 32) == (top / 32, left / 32);
            let c = Matrix::from_fn(Dtype::Bf16, 100, 70, |row, col| {
                if is_inside(row, col) {
                    99.0
                } else {
                    right.get(row, col)
                }
            });
            let wrong = (100 - top).min(32) * (70 - left).min(32);
            assert_eq!(judge(&operands, &c, &settings).errors, wrong as u64);
        }
    }
}
