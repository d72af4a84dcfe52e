//! A pass on somebody's own operands says what it is not worth.

use designs::{Dtype, Shape};

use super::device::Device;
use super::{operands, pairs};
use crate::matrix::Matrix;
use crate::{Init, Operands, Settings, judge_own};

fn warnings(operands: &Operands, dtype_out: Dtype) -> String {
    let c = Device::stock(dtype_out, 32).multiply(operands);
    let judgement = judge_own(operands, &c, &Settings::default());
    assert!(judgement.passed());
    judgement.findings.warnings.join("\n")
}

#[test]
fn each_blind_spot_is_named_and_random_operands_have_none() {
    for pair in pairs() {
        let Operands { a, b } = operands(Shape::new(96, 96, 96), pair, Init::Uniform, 0);
        let with = |value: &dyn Fn(usize, usize) -> f64| {
            let (a, b) = (Matrix::from_fn(pair.0, 96, 96, value), b.clone());
            warnings(&Operands { a, b }, pair.1)
        };
        assert!(!with(&|row, k| a.get(row, k)).contains("cannot show"));
        for (found, expected) in [
            (with(&|_, k| a.get(0, k)), "many rows of C are alike"),
            (with(&|row, k| a.get(row % 64, k)), "many rows"),
            (with(&|row, _| a.get(row, 0)), "at the wrong k"),
            (with(&|row, k| a.get(row, k) * f64::from(k < 64)), "k = 64"),
            (
                with(&|row, k| a.get(row.min(k), row.max(k))),
                "A is transposed",
            ),
        ] {
            assert!(found.contains(expected), "{pair:?}, {expected}: {found}");
        }
    }
}

#[test]
fn wrapped_sums_are_counted() {
    // Row r sums to 6400 r, and an i16 holds that up to row 5.
    let operands = Operands {
        a: Matrix::from_fn(Dtype::I8, 8, 64, |row, _| row as f64),
        b: Matrix::from_fn(Dtype::I8, 64, 3, |_, _| 100.0),
    };
    assert!(warnings(&operands, Dtype::I16).contains("6 of the 24 sums of C overflow i16"));
    assert!(!warnings(&operands, Dtype::I32).contains("overflow"));

    let signs = |k: usize, _| if k < 32 { 100.0 } else { -100.0 };
    let b = Matrix::from_fn(Dtype::I8, 64, 3, signs);
    assert!(!warnings(&Operands { b, ..operands }, Dtype::I16).contains("overflow"));
}
