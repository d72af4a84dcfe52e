//! Hypotheses that the device multiplied other operands, or with other arithmetic.

use designs::Dtype;
use kernels::cpu::gemm::{Threads, Update, multiply};
use kernels::dense::{MatMut, MatRef};
use rayon::prelude::*;

use super::case::Case;
use super::cause::{Cause, CauseKind, counted};
use super::scale::scaled;
use crate::Operands;
use crate::matrix::Matrix;
use crate::rounded::{Agreement, Arithmetic, Narrowing, emulate};
use crate::selection::{Block, all, bits, reinterpret, select};

/// An operand as a faulty device may have read it.
#[derive(Clone, Copy)]
enum Reading<'a> {
    Right,
    /// Stored by rows and read by columns, or the reverse.
    OtherLayout {
        stored_by_rows: bool,
    },
    Unsigned,
    WithoutLowBits(u32),
    Instead(&'a Matrix),
}

impl Reading<'_> {
    /// The chosen rows and columns of `matrix`, so read.
    fn select(self, matrix: &Matrix, rows: &[usize], cols: &[usize]) -> Matrix {
        let (height, width, dtype) = (matrix.rows(), matrix.cols(), matrix.dtype());
        let each = |dtype, value: &dyn Fn(usize, usize) -> f64| {
            Matrix::from_fn(dtype, rows.len(), cols.len(), |row, col| {
                value(rows[row], cols[col])
            })
        };
        match self {
            Self::Right => select(matrix, rows, cols),
            Self::Instead(other) => select(other, rows, cols),
            Self::OtherLayout {
                stored_by_rows: true,
            } => each(dtype, &|row, col| {
                matrix.get((col * height + row) / width, (col * height + row) % width)
            }),
            Self::OtherLayout {
                stored_by_rows: false,
            } => each(dtype, &|row, col| {
                matrix.get((row * width + col) % height, (row * width + col) / height)
            }),
            Self::Unsigned => each(Dtype::I32, &|row, col| {
                f64::from(bits(matrix, row, col) as i32)
            }),
            Self::WithoutLowBits(count) => {
                let mut part = select(matrix, rows, cols);
                let mask = (u32::MAX << count).to_le_bytes();
                for element in part.bytes_mut().chunks_exact_mut(dtype.bytes()) {
                    element
                        .iter_mut()
                        .zip(mask)
                        .for_each(|(byte, mask)| *byte &= mask);
                }
                part
            }
        }
    }
}

/// The rows of A and the columns of B that make `block`.
fn operands_of(case: &Case, block: &Block, [a, b]: [Reading; 2]) -> Operands {
    let ks = all(case.operands.a.cols());
    Operands {
        a: a.select(&case.operands.a, &block.rows, &ks),
        b: b.select(&case.operands.b, &ks, &block.cols),
    }
}

pub(super) fn other_operands(case: &mut Case, witness: usize) -> Option<Cause> {
    use Reading::{Instead, OtherLayout, Right, Unsigned, WithoutLowBits};
    let dtype = case.operands.a.dtype();
    let mut readings = Vec::new();
    for layout in [true, false].map(|stored_by_rows| OtherLayout { stored_by_rows }) {
        readings.push((
            [Right, layout],
            CauseKind::BLayout,
            "B was read in the other layout, as if transposed (see --b-col-maj)".into(),
        ));
        readings.push((
            [layout, Right],
            CauseKind::ALayout,
            "A was read in the other layout, as if transposed".into(),
        ));
    }
    let mut either = |[a, b]: [_; 2], kind, describe: &dyn Fn(&str) -> String| {
        for (pair, which) in [([a, Right], "A"), ([Right, b], "B"), ([a, b], "A and B")] {
            readings.push((pair, kind, describe(which)));
        }
    };
    if let Some((previous, _)) = case.context.previous {
        either(
            [Instead(&previous.a), Instead(&previous.b)],
            CauseKind::StaleInput,
            &|which| format!("stale input: the device used the previous launch's {which}"),
        );
    }
    if !dtype.is_float() {
        either([Unsigned; 2], CauseKind::Unsigned, &|which| {
            format!("wrong signedness: the values of {which} were taken as unsigned")
        });
    }
    for count in (1..8).chain(
        [8, 16]
            .into_iter()
            .filter(|&count| count < 8 * dtype.bytes() as u32),
    ) {
        // That reaches the exponent, and so only halves an operand of zeros and ones.
        if (dtype, count) == (Dtype::Bf16, 8) && scaled(&mut case.clone(), witness).is_some() {
            continue;
        }
        either(
            [WithoutLowBits(count); 2],
            CauseKind::LowBitsLost,
            &|which| {
                format!(
                    "the lowest {} of each value of {which} did not count",
                    counted(count as usize, "bit")
                )
            },
        );
    }
    let reading = readings.into_iter().find_map(|(pair, kind, description)| {
        case.claim_recomputed(witness, (kind, description), |case, block| {
            case.product(&operands_of(case, block, pair), case.c.dtype())
        })
    });
    reading
        .or_else(|| wrong_type(case, witness))
        .or_else(|| bfp16(case, witness))
}

/// i16 and bf16 are equally wide, so nothing but the result tells which a design takes.
fn wrong_type(case: &mut Case, witness: usize) -> Option<Cause> {
    let twin = |dtype| match dtype {
        Dtype::I16 => Some(Dtype::Bf16),
        Dtype::Bf16 => Some(Dtype::I16),
        Dtype::I32 => Some(Dtype::F32),
        Dtype::F32 => Some(Dtype::I32),
        Dtype::I8 => None,
    };
    let (given_in, given_out) = (case.operands.a.dtype(), case.c.dtype());
    let (taken_in, taken_out) = (twin(given_in)?, twin(given_out)?);
    let retyped = |matrix: &Matrix, dtype| reinterpret(matrix, dtype, matrix.rows(), matrix.cols());
    let description = format!(
        "{given_in} was taken for {taken_in}: the design multiplies {taken_in} into {taken_out} (see --dtype-in and --dtype-out)"
    );
    case.claim_recomputed(
        witness,
        (CauseKind::WrongType, description),
        |case, block| {
            let Operands { a, b } = operands_of(case, block, [Reading::Right; 2]);
            let product = case.product(
                &Operands {
                    a: retyped(&a, taken_in),
                    b: retyped(&b, taken_in),
                },
                taken_out,
            );
            if !taken_out.is_float() {
                return retyped(&product, given_out);
            }
            // Integers read as floats overflow, and which NaN or infinity comes of it cannot be
            // predicted. So an element of the right sort is taken as it stands.
            let seen = retyped(&select(case.c, &block.rows, &block.cols), taken_out);
            Matrix::from_fn(given_out, seen.rows(), seen.cols(), |row, col| {
                let (actual, predicted) = (seen.get(row, col), product.get(row, col));
                let is_alike = match predicted.is_finite() {
                    true => (actual - predicted).abs() <= 0.1 * predicted.abs(),
                    // Small negative integers have the bits of a NaN too, but of none that a sum gives.
                    false => {
                        !actual.is_finite()
                            && (taken_out == Dtype::Bf16 || bits(&seen, row, col) as u16 == 0)
                    }
                };
                let value = case.c.get(block.rows[row], block.cols[col]);
                if is_alike { value } else { -1.0 - value }
            })
        },
    )
}

const BFP16_ADVICE: &str =
    "the design converts its inputs to bfp16; if it is meant to, pass --bfp16 true";

/// Exact operands that are too wide for bfp16.
fn bfp16(case: &mut Case, witness: usize) -> Option<Cause> {
    if !case.c.dtype().is_float() || case.fit.is_some() {
        return None;
    }
    [Narrowing::Floor, Narrowing::Nearest]
        .into_iter()
        .find_map(|narrowing| {
            let arithmetic = Arithmetic {
                narrowing,
                bfp16: Some(narrowing),
                ..case.arithmetic()
            };
            case.claim_recomputed(
                witness,
                (CauseKind::Bfp16, BFP16_ADVICE.into()),
                |case, block| emulate(case.operands, block, arithmetic, case.c.dtype()),
            )
        })
}

/// A model that the settings rule out has reproduced a sample of C.
pub(super) fn undeclared_arithmetic(case: &mut Case) -> Option<Cause> {
    let fit = case.fit?;
    let Agreement::Undeclared(arithmetic) = fit.agreement else {
        return None;
    };
    let cause = match arithmetic.bfp16.is_some() && !fit.worst.bfp16 {
        true => (
            CauseKind::Bfp16,
            format!("{BFP16_ADVICE} (C fits {arithmetic})"),
        ),
        false => (
            CauseKind::Rounding,
            format!("nearest rounding was declared, but C fits {arithmetic}"),
        ),
    };
    case.claim_recomputed(case.witness(&[])?, cause, |case, block| {
        emulate(case.operands, block, arithmetic, case.c.dtype())
    })
}

pub(super) fn saturation(case: &mut Case, witness: usize) -> Option<Cause> {
    let (k, dtype) = (case.operands.a.cols(), case.c.dtype());
    if dtype.is_float() {
        return None;
    }
    let mut steps = vec![k];
    steps.extend(
        case.context
            .tile
            .map_or(vec![64, 32, 128, 16], |tile| vec![tile.k])
            .into_iter()
            .chain([1])
            .filter(|&step| step < k),
    );
    let accumulators = if dtype == Dtype::I32 {
        &[false][..]
    } else {
        &[false, true]
    };
    let mut variants = steps
        .iter()
        .flat_map(|&step| accumulators.iter().map(move |&wraps| (step, wraps)));
    variants.find_map(|(step, wraps)| {
        let when = if step == k {
            "at the end".into()
        } else {
            format!("after every {}", counted(step, "term"))
        };
        let description =
            format!("saturation: sums were clamped to {dtype} {when}, where the reference wraps; if the design is meant to saturate, give it operands whose sums fit, with --a and --b");
        case.claim_recomputed(
            witness,
            (CauseKind::Saturation, description),
            |case, block| {
                saturated(
                    &operands_of(case, block, [Reading::Right; 2]),
                    dtype,
                    step,
                    wraps,
                )
            },
        )
    })
}

/// The product with sums clamped to `dtype` after every `step` terms; if `wraps`, they pass through
/// a 32-bit accumulator first. An f64 holds such sums of 16-bit inputs exactly.
fn saturated(operands: &Operands, dtype: Dtype, step: usize, wraps: bool) -> Matrix {
    const DEPTH: usize = 128;
    let designs::Shape { m, k, n } = operands.shape();
    let limit = (1u64 << (8 * dtype.bytes() - 1)) as f64;
    let mut sums = vec![0.0; m * n];
    let widen = |matrix: &Matrix, block: Block| {
        Vec::from_iter(block.positions().map(|(row, col)| matrix.get(row, col)))
    };
    for start in (0..k).step_by(step) {
        let end = k.min(start + step);
        for ks in (start..end)
            .step_by(DEPTH)
            .map(|start| start..end.min(start + DEPTH))
        {
            let a = widen(&operands.a, Block::spanning(0..m, ks.clone()));
            let b = widen(&operands.b, Block::spanning(ks.clone(), 0..n));
            let (a, b) = (
                MatRef::row_major(&a, m, ks.len()),
                MatRef::row_major(&b, ks.len(), n),
            );
            multiply(
                MatMut::row_major(&mut sums, m, n),
                Update::Accumulate,
                a,
                b,
                Threads::All,
            );
        }
        sums.par_iter_mut()
            .with_min_len(1 << 16)
            .for_each(|sum: &mut f64| {
                let held = if wraps {
                    f64::from(*sum as i64 as i32)
                } else {
                    *sum
                };
                *sum = held.clamp(-limit, limit - 1.0);
            });
    }
    Matrix::from_fn(dtype, m, n, |row, col| sums[row * n + col])
}
