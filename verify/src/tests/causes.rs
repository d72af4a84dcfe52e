//! Faults whose data can be read in more than one way, and the cause that each must get.

use designs::{Dtype, Shape};

use super::device::Device;
use super::operands;
use crate::matrix::Matrix;
use crate::selection::Block;
use crate::{CauseKind, Context, Init, Operands, Settings, diagnose, judge, poison};

const SHAPE: Shape = Shape::new(96, 1024, 128);
const TILE: Shape = Shape::new(32, 64, 32);

fn product(operands: &Operands, dtype_out: Dtype) -> Matrix {
    Device::stock(dtype_out, TILE.k).multiply(operands)
}

fn changed(c: &Matrix, value: impl Fn(usize, usize) -> f64 + Sync) -> Matrix {
    Matrix::from_fn(c.dtype(), c.rows(), c.cols(), value)
}

/// The kinds of the causes, which must explain every error, and the words of the first.
#[track_caller]
fn causes(operands: &Operands, c: &Matrix) -> (Vec<CauseKind>, String) {
    let tile = Some(TILE);
    let judgement = judge(
        operands,
        c,
        &Settings {
            tile,
            ..Settings::default()
        },
    );
    let diagnosis = diagnose(
        operands,
        c,
        &judgement,
        &Context {
            tile,
            ..Context::default()
        },
    );
    assert!(
        !judgement.passed() && diagnosis.unexplained == 0,
        "{diagnosis}"
    );
    let kinds = diagnosis.causes.iter().map(|cause| cause.kind).collect();
    (kinds, diagnosis.causes[0].description.clone())
}

/// Exact integers, and rounded floats.
fn ordinary() -> [(Operands, Matrix); 2] {
    [
        ((Dtype::I16, Dtype::I32), Init::Exact),
        ((Dtype::Bf16, Dtype::Bf16), Init::Uniform),
    ]
    .map(|(pair, init)| {
        let operands = operands(SHAPE, pair, init, 3);
        let c = product(&operands, pair.1);
        (operands, c)
    })
}

fn of_rank_one(factor: fn(usize) -> f64) -> Operands {
    Operands {
        a: Matrix::from_fn(Dtype::Bf16, SHAPE.m, SHAPE.k, |row, k| {
            factor(row) * factor(k + 1)
        }),
        b: Matrix::from_fn(Dtype::Bf16, SHAPE.k, SHAPE.n, |k, col| {
            factor(k + 2) * factor(col + 3)
        }),
    }
}

#[test]
fn on_operands_of_rank_one_a_scale_and_a_lost_k_tile_are_told_apart() {
    let varied = of_rank_one(|at| 1.0 + (at * at % 37) as f64 / 41.0);
    for dtype_out in [Dtype::Bf16, Dtype::F32] {
        let c = product(&varied, dtype_out);
        let scaled = changed(&c, |row, col| 1.05 * c.get(row, col));
        assert_eq!(causes(&varied, &scaled).0, [CauseKind::Scaled]);

        let ones = of_rank_one(|_| 1.0);
        let (kinds, words) = causes(&ones, &changed(&c, |_, _| 960.0));
        assert!(
            kinds == [CauseKind::KDropped] && words.contains("any k-tile"),
            "{words}"
        );
        let (kinds, words) = causes(&ones, &changed(&c, |_, _| 1072.0));
        assert!(!kinds.contains(&CauseKind::KDoubled), "{words}");
    }
}

#[test]
fn a_shift_is_one_cause_whatever_it_leaves_behind() {
    let size = (SHAPE.m * SHAPE.n) as isize;
    for (operands, c) in ordinary() {
        let unwritten = poison(c.dtype(), SHAPE.m, SHAPE.n);
        for by in [1, -3, 32, 300, -1000] {
            for filler in ["zeros", "poison", "the other end"] {
                let moved = changed(&c, |row, col| {
                    let from = (row * SHAPE.n + col) as isize - by;
                    let at = from.rem_euclid(size) as usize;
                    match filler {
                        "zeros" if !(0..size).contains(&from) => 0.0,
                        _ => c.get(at / SHAPE.n, at % SHAPE.n),
                    }
                });
                let mut moved = moved;
                if filler == "poison" {
                    let width = c.dtype().bytes();
                    let gap = if by > 0 { 0..by } else { size + by..size };
                    let gap = gap.start as usize * width..gap.end as usize * width;
                    moved.bytes_mut()[gap.clone()].copy_from_slice(&unwritten.bytes()[gap]);
                }
                let words = format!("C is shifted by {by:+} elements in its buffer");
                assert_eq!(
                    causes(&operands, &moved),
                    (vec![CauseKind::Shifted], words),
                    "{filler}"
                );
            }
        }
        let down = changed(&c, |row, col| {
            row.checked_sub(2).map_or(0.0, |row| c.get(row, col))
        });
        assert_eq!(causes(&operands, &down).0, [CauseKind::Shifted]);
    }
}

#[test]
fn rows_that_leave_gaps_were_misplaced_in_c_and_not_misread_in_a() {
    for (operands, c) in ordinary() {
        let mut slipped = poison(c.dtype(), SHAPE.m, SHAPE.n);
        for (row, col) in Block::spanning(0..SHAPE.m, 0..SHAPE.n).positions() {
            slipped.set(row / 32 * 16 + row % 32, col, c.get(row, col));
        }
        let (mut kinds, _) = causes(&operands, &slipped);
        kinds.retain(|&kind| kind != CauseKind::NeverWritten);
        assert!(
            !kinds.is_empty() && !kinds.contains(&CauseKind::WrongRows),
            "{kinds:?}"
        );
    }
}

#[test]
fn errors_at_one_place_in_each_tile_or_beyond_any_product_are_an_overlap() {
    for (operands, c) in ordinary() {
        for junk in [|_| 0.0, |at: usize| (at * at % 1013) as f64 + 500.0] as [fn(usize) -> f64; 2]
        {
            // Every second tile, as when only one of two buffers is hit.
            let is_hit = |row: usize, col: usize| row % 32 >= 30 && col / 32 % 2 == 1;
            let hit = changed(&c, |row, col| {
                if is_hit(row, col) {
                    junk(row * 7 + col)
                } else {
                    c.get(row, col)
                }
            });
            let (kinds, words) = causes(&operands, &hit);
            assert_eq!(kinds, [CauseKind::Overlap]);
            assert!(
                words.contains("same 64 places in each of 6 tiles, from [30, 0]"),
                "{words}"
            );
        }
        let row_of_zeros = changed(&c, |row, col| if row == 5 { 0.0 } else { c.get(row, col) });
        assert_eq!(causes(&operands, &row_of_zeros).0, [CauseKind::Zeros]);
    }
    let [_, (operands, c)] = ordinary();
    let huge = changed(&c, |row, col| {
        if row < 9 && col < 9 {
            7f64.powi((row + 2 * col + 9) as i32)
        } else {
            c.get(row, col)
        }
    });
    let (kinds, words) = causes(&operands, &huge);
    assert!(
        kinds == [CauseKind::Overlap] && words.contains("beyond any product"),
        "{words}"
    );
}

#[test]
fn a_halved_product_of_ternary_weights_is_scaled() {
    let Operands { a, b } = operands(SHAPE, (Dtype::Bf16, Dtype::Bf16), Init::Uniform, 3);
    let b = changed(&b, |row, col| b.get(row, col).round().clamp(-1.0, 1.0));
    let operands = Operands { a, b };
    let c = product(&operands, Dtype::Bf16);
    let (kinds, _) = causes(&operands, &changed(&c, |row, col| c.get(row, col) / 2.0));
    assert_eq!(kinds, [CauseKind::Scaled]);
}
