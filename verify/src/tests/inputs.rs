//! What the generated operands promise.

use std::collections::HashSet;

use designs::{Dtype, Shape};

use super::device::{Device, Round};
use super::{pairs, problem};
use crate::matrix::Matrix;
use crate::{
    CauseKind, Comparison, Context, Extra, Init, Inputs, Operands, Settings, diagnose, judge,
};

const BF16: (Dtype, Dtype) = (Dtype::Bf16, Dtype::Bf16);

fn distinct_rows(matrix: &Matrix) -> usize {
    HashSet::<&[u8]>::from_iter(
        matrix
            .bytes()
            .chunks(matrix.cols() * matrix.dtype().bytes()),
    )
    .len()
}

/// mlir-aie issue 1090.
#[test]
fn all_rows_columns_launches_and_seeds_differ() {
    for pair in pairs() {
        let inputs = |seed| {
            Inputs::new(
                &problem(Shape::new(64, 512, 64), pair),
                Init::Exact,
                &Settings {
                    seed,
                    ..Settings::default()
                },
            )
        };
        let first = inputs(1).operands(0);
        assert_eq!(first, inputs(1).operands(0));
        assert_eq!(
            [
                distinct_rows(&first.a),
                distinct_rows(&first.b.transposed())
            ],
            [64; 2]
        );
        for other in [
            inputs(1).operands(1),
            inputs(0).operands(1),
            inputs(2).operands(0),
        ] {
            assert!(first.a != other.a && first.b != other.b);
        }
    }
}

#[test]
fn exact_inputs_are_never_rounded() {
    for (k, dtype_out) in [64, 300, 4096, 16384]
        .into_iter()
        .flat_map(|k| [(k, Dtype::Bf16), (k, Dtype::F32)])
    {
        for (round, bfp16, k_tile) in [
            (Round::Floor, true, 32),
            (Round::Nearest, true, 64),
            (Round::Truncate, false, 1),
        ] {
            let settings = Settings {
                bfp16,
                ..Settings::default()
            };
            let inputs = Inputs::new(
                &problem(Shape::new(6, k, 6), (Dtype::Bf16, dtype_out)),
                Init::Exact,
                &settings,
            );
            for operands in [inputs.operands(3), inputs.extra(Extra::LowBits)] {
                let c = Device {
                    round,
                    bfp16,
                    ..Device::stock(dtype_out, k_tile)
                }
                .multiply(&operands);
                let judgement = judge(&operands, &c, &settings);
                assert!(
                    judgement.passed() && judgement.findings.comparison == Comparison::Exact,
                    "K = {k}, {dtype_out}"
                );
            }
        }
    }
}

#[test]
fn the_rounds_cover_every_k_in_every_tile() {
    for (m, k, height, rounds) in [
        (1, 2048, 1, 8),
        (128, 16384, 64, 1),
        (32, 40_000, 16, 10),
        (35, 1000, 32, 2),
    ] {
        let settings = Settings {
            tile: Some(Shape::new(height, 8, 1)),
            ..Settings::default()
        };
        let inputs = Inputs::new(&problem(Shape::new(m, k, 1), BF16), Init::Exact, &settings);
        assert_eq!(inputs.rounds(), rounds);
        let mut counted = vec![false; m.div_ceil(height) * k];
        for a in (5..5 + rounds).map(|round| inputs.operands(round).a) {
            (0..m).for_each(|row| {
                (0..k).for_each(|col| counted[row / height * k + col] |= a.get(row, col) != 0.0)
            });
        }
        assert!(!counted.contains(&false), "M = {m}, K = {k}");
    }
}

#[test]
fn a_very_long_k_needs_few_rounds_and_each_is_exact() {
    let (shape, tile) = (Shape::new(4, 51_200, 40), Shape::new(4, 64, 20));
    let settings = Settings {
        tile: Some(tile),
        ..Settings::default()
    };
    let inputs = Inputs::new(&problem(shape, BF16), Init::Exact, &settings);
    assert_eq!(inputs.rounds(), 5);
    let mut counted = vec![[false; 2]; shape.k];
    for operands in (0..5).map(|round| inputs.operands(round)) {
        for (k, tiles) in counted.iter_mut().enumerate() {
            let is_met = (0..shape.m).any(|row| operands.a.get(row, k) != 0.0);
            (0..shape.n).for_each(|col| tiles[col / 20] |= is_met && operands.b.get(k, col) != 0.0);
        }
        let c = Device::stock(Dtype::Bf16, 1).multiply(&operands);
        let judgement = judge(&operands, &c, &settings);
        assert!(judgement.passed() && judgement.findings.comparison == Comparison::Exact);
    }
    assert!(!counted.as_flattened().contains(&false));
}

#[test]
fn an_extra_launch_shows_a_lost_low_bit_that_exact_inputs_hide() {
    for (dtype_out, extra) in [
        (Dtype::Bf16, Extra::LowBits),
        (Dtype::F32, Extra::RealValued),
    ] {
        let settings = Settings::default();
        let inputs = Inputs::new(
            &problem(Shape::new(32, 2048, 32), (Dtype::Bf16, dtype_out)),
            Init::Exact,
            &settings,
        );
        assert!(inputs.extras().contains(&extra));
        let lossy = |operands: &Operands| {
            let mut cut = operands.clone();
            cut.b
                .bytes_mut()
                .iter_mut()
                .step_by(2)
                .for_each(|byte| *byte &= !1);
            Device::stock(dtype_out, 32).multiply(&cut)
        };
        let exact = inputs.operands(0);
        assert!(judge(&exact, &lossy(&exact), &settings).passed());
        let operands = inputs.extra(extra);
        let c = lossy(&operands);
        let diagnosis = diagnose(
            &operands,
            &c,
            &judge(&operands, &c, &settings),
            &Context::default(),
        );
        assert_eq!(
            diagnosis.causes[0].kind,
            CauseKind::LowBitsLost,
            "{dtype_out}"
        );
    }
}
