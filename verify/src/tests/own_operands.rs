//! Verdicts that once went wrong on people's own operands.

use designs::{Dtype, Rounding, Shape};

use super::device::{Device, Round, Style};
use super::kinds::Kind;
use super::numerics::tiled;
use crate::matrix::Matrix;
use crate::rounded::{Arithmetic, Narrowing, emulate};
use crate::selection::{Block, all, select};
use crate::{CauseKind, Context, Operands, Settings, diagnose, judge};

fn operands(kind: Kind, k: usize) -> Operands {
    kind.operands(Shape::new(64, k, 64), Dtype::Bf16, 0)
}

fn device(round: Round, style: Style) -> Device {
    Device {
        round,
        style,
        ..Device::stock(Dtype::Bf16, 64)
    }
}

fn passes(operands: &Operands, c: &Matrix) -> bool {
    judge(operands, c, &tiled(64)).passed()
}

fn zeroed(c: &Matrix, is_zeroed: impl Fn(usize, usize) -> bool) -> Matrix {
    Matrix::from_fn(c.dtype(), c.rows(), c.cols(), |row, col| {
        c.get(row, col) * f64::from(!is_zeroed(row, col))
    })
}

#[test]
fn ones_show_a_lost_k_tile_and_half_a_sum() {
    for (k, sum) in [
        (1024, 960.0),
        (4096, 4032.0),
        (8192, 8128.0),
        (8192, 4096.0),
    ] {
        let all = |value| Matrix::from_fn(Dtype::Bf16, 64, 64, |_, _| value);
        let ones = operands(Kind::Ones, k);
        assert!(
            passes(&ones, &all(k as f64)) && !passes(&ones, &all(sum)),
            "{sum}"
        );
        // Not knowing the k-tile, a device of 16 must be allowed for, and that one stalls at 4096.
        let judgement = judge(&ones, &all(sum), &Settings::default());
        let is_warned =
            (judgement.findings.warnings.iter()).any(|text| text.contains("cannot show"));
        assert!(!judgement.passed() || (k == 8192 && is_warned), "{sum}");
    }
}

/// mlir-aie pull request 2910, among others.
#[test]
fn sound_devices_pass_on_the_operands_that_tripped_them() {
    for (kind, k, device) in [
        (
            Kind::ZeroPadded,
            4096,
            Device {
                k_tile: 4096,
                ..device(Round::Nearest, Style::Stock)
            },
        ),
        (Kind::SmallWhole, 512, device(Round::TiesUp, Style::Stock)),
        (
            Kind::SmallWhole,
            4096,
            device(Round::TiesAway, Style::Stock),
        ),
        (Kind::Softmax, 4096, device(Round::Floor, Style::FallingK)),
        (Kind::Huge, 4096, device(Round::Nearest, Style::FallingK)),
        (
            Kind::Subnormal,
            512,
            Device {
                flushes: true,
                ..Device::stock(Dtype::F32, 64)
            },
        ),
    ] {
        let operands = operands(kind, k);
        assert!(passes(&operands, &device.multiply(&operands)), "{kind:?}");
    }
    assert!(passes(
        &operands(Kind::Cancelling, 4096),
        &Matrix::zeros(Dtype::Bf16, 64, 64)
    ));
}

#[test]
fn zeros_fail_in_any_order_of_k_and_on_tiny_operands() {
    for kind in [Kind::Normal, Kind::Tiny] {
        for style in [Style::FallingK, Style::Shuffled] {
            let operands = operands(kind, if kind == Kind::Tiny { 1024 } else { 4096 });
            let c = device(Round::Nearest, style).multiply(&operands);
            assert!(
                !passes(&operands, &zeroed(&c, |row, _| row == 5)),
                "{kind:?} {style:?}"
            );
            // Two tiles of the four are too many for the rest to vouch for a model.
            for width in [32, 64] {
                let wrong = zeroed(&c, |row, col| row < 32 && col < width);
                assert!(!passes(&operands, &wrong), "{kind:?} {style:?} {width}");
            }
        }
    }
}

#[test]
fn an_element_that_no_device_rounds_is_held_to_its_value() {
    // The sum of ones, a single term and a zero, among elements that do round.
    let mut operands = operands(Kind::Mixed, 2048);
    (0..2048).for_each(|k| operands.a.set(3, k, 0.0));
    for (dtype_out, style) in [
        (Dtype::Bf16, Style::Stock),
        (Dtype::Bf16, Style::Shuffled),
        (Dtype::F32, Style::Stock),
    ] {
        let right = Device {
            dtype_out,
            ..device(Round::Floor, style)
        }
        .multiply(&operands);
        assert!(passes(&operands, &right));
        for (row, col) in [(0, 0), (1, 5), (3, 9)] {
            let mut c = right.clone();
            c.bytes_mut()[(row * 64 + col) * dtype_out.bytes()] ^= 1;
            assert_eq!(
                judge(&operands, &c, &tiled(64)).errors,
                1,
                "{dtype_out} {style:?} {row}"
            );
        }
    }
}

#[test]
fn a_declared_nearest_is_enforced_at_every_stage_and_floor_accepts_it() {
    for (kind, style) in [
        (Kind::Normal, Style::Stock),
        (Kind::Weights, Style::FallingK),
        (Kind::Positive, Style::Stock),
    ] {
        let operands = operands(kind, 512);
        let nearest = Device {
            bfp16: true,
            ..device(Round::TiesAway, style)
        };
        let settings = |rounding| Settings {
            rounding: Some(rounding),
            bfp16: true,
            ..tiled(64)
        };
        let right = nearest.multiply(&operands);
        for rounding in [Rounding::Nearest, Rounding::Floor] {
            assert!(judge(&operands, &right, &settings(rounding)).passed());
        }
        for other in [Round::Floor, Round::Truncate, Round::Ceiling] {
            let others = Some(nearest.round);
            for device in [
                Device {
                    inputs: Some(other),
                    ..nearest
                },
                Device {
                    output: Some(other),
                    ..nearest
                },
                Device {
                    round: other,
                    inputs: others,
                    output: others,
                    ..nearest
                },
            ] {
                let c = device.multiply(&operands);
                assert!(judge(&operands, &c, &settings(Rounding::Floor)).passed());
                let judgement = judge(&operands, &c, &settings(Rounding::Nearest));
                assert!(!judgement.passed(), "{kind:?} {device:?}");
                let causes = diagnose(&operands, &c, &judgement, &Context::default()).causes;
                assert_eq!(causes[0].kind, CauseKind::Rounding, "{kind:?} {device:?}");
            }
        }
    }
}

#[test]
fn a_product_summed_from_blocks_of_k_is_followed_and_shows_a_lost_k_tile() {
    let settings = Settings {
        k_block: Some(Style::BLOCK),
        ..tiled(64)
    };
    let device = device(Round::Floor, Style::Blocks);
    for m in [1, 7, 64] {
        let whole = Kind::Positive.operands(Shape::new(m, 3000, 100), Dtype::Bf16, 0);
        let c = device.multiply(&whole);
        let judgement = judge(&whole, &c, &settings);
        assert!(judgement.passed() && judgement.findings.accuracy.unwrap().arithmetic.is_some());
        assert!(judge(&whole, &c, &Settings::default()).passed());
        let mut lacking = whole.clone();
        (0..64).for_each(|k| (0..16).for_each(|col| lacking.b.set(k, col, 0.0)));
        assert!(
            !judge(&whole, &device.multiply(&lacking), &settings).passed(),
            "M = {m}"
        );
    }
}

#[test]
fn a_device_that_rounds_once_is_not_allowed_the_errors_of_k_tiles() {
    // The second half of each sum nearly cancels the first, so C is small beside its partial sums.
    let mut operands = operands(Kind::Cancelling, 1024);
    (0..64).for_each(|col| operands.b.set(0, col, operands.b.get(0, col) + 0.25));
    let once = Device::stock(Dtype::Bf16, 1024).multiply(&operands);
    assert!(passes(&operands, &once));
    assert!(!passes(&operands, &zeroed(&once, |row, _| row == 5)));
}

#[test]
fn a_wrong_row_among_few_does_not_excuse_itself() {
    let operands = Kind::Decaying.operands(Shape::new(7, 2048, 128), Dtype::Bf16, 0);
    let c = device(Round::Nearest, Style::Shuffled).multiply(&operands);
    assert!(judge(&operands, &c, &Settings::default()).passed());
    let wrong = zeroed(&c, |row, _| row == 5);
    assert!(!judge(&operands, &wrong, &Settings::default()).passed());
}

#[test]
fn a_pass_that_no_model_vouches_for_says_so() {
    let operands = operands(Kind::Normal, 512);
    for (style, warnings) in [(Style::Stock, 0), (Style::Rotated, 1)] {
        let c = device(Round::Nearest, style).multiply(&operands);
        let judgement = judge(&operands, &c, &tiled(64));
        let doubts = (judgement.findings.warnings.iter()).filter(|it| it.contains("could hide"));
        assert_eq!((judgement.errors, doubts.count()), (0, warnings));
    }
}

/// The rule that was measured on an npu2, on values worked out by the format's definition.
#[test]
fn a_bfp16_mantissa_of_plus_128_raises_its_blocks_exponent() {
    // 255/128 is 127.5 units of 1/64, and 3/64 is one and a half units of 1/32.
    let block = |top: f64| move |_, k: usize| [top, 3.0 / 64.0, 1e-39, 0.0][k.min(3)];
    for (narrowing, top, expected) in [
        (Narrowing::Nearest, 255.0 / 128.0, [2.0, 1.0 / 16.0, 0.0]),
        (Narrowing::Nearest, -255.0 / 128.0, [-2.0, 3.0 / 64.0, 0.0]),
        (
            Narrowing::Floor,
            255.0 / 128.0,
            [127.0 / 64.0, 3.0 / 64.0, 0.0],
        ),
        (Narrowing::Ceiling, 255.0 / 128.0, [2.0, 1.0 / 16.0, 0.0]),
    ] {
        let a = Matrix::from_fn(Dtype::Bf16, 1, 8, block(top));
        let b = Matrix::from_fn(Dtype::Bf16, 8, 3, |k, col| f64::from(k == col));
        let model = Arithmetic {
            bfp16: Some(narrowing),
            ..Arithmetic::IDEAL
        };
        let c = emulate(
            &Operands { a, b },
            &Block::spanning(0..1, 0..3),
            model,
            Dtype::F32,
        );
        assert_eq!([0, 1, 2].map(|col| c.get(0, col)), expected, "{narrowing}");
    }
}

#[test]
fn one_tipped_rounding_is_no_fault_however_often_the_operands_repeat_it() {
    let mut operands = operands(Kind::Positive, 512);
    operands.a = select(&operands.a, &[0; 64], &all(512));
    let mut c = device(Round::Floor, Style::Stock).multiply(&operands);
    for (bit, is_sound) in [(0x01, true), (0x40, false)] {
        (0..64).for_each(|row| c.bytes_mut()[(row * 64 + 60) * 2] ^= bit);
        assert_eq!(passes(&operands, &c), is_sound);
    }
}

#[test]
fn one_element_is_held_closely_under_bfp16() {
    let (operands, bfp16) = (operands(Kind::Normal, 4096), true);
    let mut c = Device {
        bfp16,
        ..Device::stock(Dtype::F32, 64)
    }
    .multiply(&operands);
    // The elements' standard deviation is 64.
    c.set(9, 9, c.get(9, 9) + 24.0);
    assert_eq!(
        judge(&operands, &c, &Settings { bfp16, ..tiled(64) }).errors,
        1
    );
}
