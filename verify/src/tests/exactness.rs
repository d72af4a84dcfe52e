//! When the comparison is exact, and that it then misses nothing.

use designs::{Dtype, Shape};

use super::device::Device;
use super::{MODES, operands, pairs};
use crate::matrix::Matrix;
use crate::{Comparison, Context, Init, Mode, Operands, Settings, diagnose, judge};

#[test]
fn any_shape_passes_and_one_wrong_bit_is_found_where_it_is() {
    let shapes = [
        (1, 1, 1),
        (288, 288, 1),
        (1, 700, 50),
        (49, 3, 97),
        (101, 257, 33),
    ];
    for ((m, k, n), pair) in shapes
        .into_iter()
        .flat_map(|shape| pairs().map(move |pair| (shape, pair)))
    {
        let operands = operands(Shape::new(m, k, n), pair, Init::Exact, 7);
        let right = Device::stock(pair.1, 32).multiply(&operands);
        let mut wrong = right.clone();
        let last = wrong.bytes().len() - pair.1.bytes();
        wrong.bytes_mut()[last] ^= 1;
        for mode in MODES {
            let settings = Settings {
                mode,
                ..Settings::default()
            };
            let judgement = judge(&operands, &right, &settings);
            assert!(
                judgement.passed() && judgement.findings.comparison == Comparison::Exact,
                "{m}x{k}x{n} {pair:?}"
            );
            let judgement = judge(&operands, &wrong, &settings);
            let found: Vec<_> = judgement
                .findings
                .mismatches
                .iter()
                .map(|found| (found.row, found.col, found.expected))
                .collect();
            assert_eq!(
                found,
                [(m - 1, n - 1, right.get(m - 1, n - 1))],
                "{pair:?} {mode}"
            );
        }
    }
}

#[test]
fn wrong_elements_are_found_in_every_block_of_a_large_c() {
    let (m, n) = (1100, 600);
    let places = [
        (0, 0),
        (95, 287),
        (96, 288),
        (700, 599),
        (1024, 576),
        (1099, 599),
    ];
    for pair in pairs() {
        let operands = operands(Shape::new(m, 5, n), pair, Init::Exact, 3);
        let right = Device::stock(pair.1, 5).multiply(&operands);
        let mut wrong = right.clone();
        for (row, col) in places {
            wrong.bytes_mut()[(row * n + col) * pair.1.bytes()] ^= 1;
        }
        for mode in MODES {
            let settings = Settings {
                mode,
                ..Settings::default()
            };
            assert!(judge(&operands, &right, &settings).passed());
            let mismatches = judge(&operands, &wrong, &settings).findings.mismatches;
            let found = Vec::from_iter(mismatches.iter().map(|at| (at.row, at.col, at.expected)));
            let planted = places.map(|(row, col)| (row, col, right.get(row, col)));
            assert_eq!(found, planted, "{pair:?} {mode}");
        }
    }
}

#[test]
fn every_shape_of_garbage_gets_a_diagnosis() {
    let shapes = [
        (1, 1, 1),
        (70, 9, 1),
        (1, 40, 70),
        (33, 100, 35),
        (3, 1, 200),
    ];
    for ((m, k, n), pair) in shapes
        .into_iter()
        .flat_map(|shape| pairs().map(move |pair| (shape, pair)))
    {
        for (init, tile) in [
            (Init::Exact, None),
            (Init::Uniform, Some(Shape::new(5, 7, 1000))),
            (Init::Positive, Some(Shape::new(1, 1, 1))),
        ] {
            let given = operands(Shape::new(m, k, n), pair, init, 1);
            let other = operands(Shape::new(m, k, n), pair, Init::Uniform, 2);
            let c = Device::stock(pair.1, 32).multiply(&other);
            let judgement = judge(
                &given,
                &c,
                &Settings {
                    tile,
                    mode: Mode::Stochastic,
                    ..Settings::default()
                },
            );
            let diagnosis = diagnose(
                &given,
                &c,
                &judgement,
                &Context {
                    tile,
                    ..Context::default()
                },
            );
            assert!(!judgement.passed());
            assert!(
                m * n < 50 || 10 * diagnosis.unexplained > 9 * diagnosis.errors,
                "{m}x{k}x{n} {pair:?} {init}: {diagnosis}"
            );
        }
    }
}

/// Two top-bit errors in a row cancel under any two odd weights, and under half of all pairs.
#[test]
fn freivalds_finds_top_bit_errors_that_can_cancel() {
    for pair in pairs().filter(|pair| !pair.1.is_float()) {
        let operands = operands(Shape::new(8, 16, 8), pair, Init::Exact, 0);
        let mut c = Device::stock(pair.1, 16).multiply(&operands);
        for element in [9, 12, 41, 44] {
            c.bytes_mut()[(element + 1) * pair.1.bytes() - 1] ^= 0x80;
        }
        for seed in 0..200 {
            let settings = Settings {
                mode: Mode::Stochastic,
                seed,
                ..Settings::default()
            };
            assert_eq!(
                judge(&operands, &c, &settings).errors,
                4,
                "{pair:?}, seed {seed}"
            );
        }
    }
}

fn floats(
    k: usize,
    a: impl FnMut(usize, usize) -> f64,
    b: impl FnMut(usize, usize) -> f64,
) -> Operands {
    Operands {
        a: Matrix::from_fn(Dtype::Bf16, 8, k, a),
        b: Matrix::from_fn(Dtype::Bf16, k, 8, b),
    }
}

#[test]
fn the_operands_decide_whether_the_comparison_is_exact() {
    let is_exact = |operands: &Operands, dtype_out, bfp16| {
        let c = Device {
            bfp16,
            ..Device::stock(dtype_out, 8)
        }
        .multiply(operands);
        let judgement = judge(
            operands,
            &c,
            &Settings {
                bfp16,
                ..Settings::default()
            },
        );
        assert!(judgement.passed(), "{judgement:?}");
        judgement.findings.comparison == Comparison::Exact
    };
    let ones = |k| floats(k, |_, _| 1.0, |_, _| -1.0);
    assert!(is_exact(&ones(256), Dtype::Bf16, true));
    assert!(!is_exact(&ones(257), Dtype::Bf16, false));
    assert!(is_exact(&ones(257), Dtype::F32, false));
    assert!(is_exact(
        &floats(9, |_, _| 0.0, |_, _| 0.0),
        Dtype::Bf16,
        false
    ));

    let sixteenths = floats(
        64,
        |row, k| (row + k) as f64 / 16.0,
        |k, col| (k * col % 9) as f64 * 1024.0,
    );
    assert!(is_exact(&sixteenths, Dtype::F32, true));
    let eight_bits = floats(64, |row, k| (255 - row - k) as f64, |_, col| col as f64);
    assert!(is_exact(&eight_bits, Dtype::F32, false));
    assert!(!is_exact(&eight_bits, Dtype::F32, true));

    // Each row and column has 512 terms, but they meet in 256 at most.
    let apart = floats(
        1024,
        |_, k| (k % 2) as f64,
        |k, col| ((k / 2 + col) % 2) as f64,
    );
    assert!(is_exact(&apart, Dtype::Bf16, false));

    let identity = floats(
        8,
        |row, k| if row == k { -0.5 } else { 0.0 },
        |k, col| 1.3f64.powi((k * col) as i32),
    );
    assert!(is_exact(&identity, Dtype::Bf16, false));
    assert!(!is_exact(&identity, Dtype::Bf16, true));
}

#[test]
fn an_exact_float_may_be_minus_zero_but_no_fraction_nan_or_wrapped_value() {
    let operands = floats(2, |_, k| [1.0, -1.0][k], |_, _| 3.0);
    for mode in MODES {
        let passes = |value: f64| {
            let c = Matrix::from_fn(Dtype::F32, 8, 8, |row, col| {
                if (row, col) == (2, 5) { value } else { 0.0 }
            });
            judge(
                &operands,
                &c,
                &Settings {
                    mode,
                    ..Settings::default()
                },
            )
            .passed()
        };
        assert!(passes(-0.0));
        assert!(
            ![
                0.25,
                1e-44,
                f64::NAN,
                f64::INFINITY,
                4294967296.0,
                -2147483648.0
            ]
            .into_iter()
            .any(passes)
        );
    }
}

#[test]
fn small_whole_sums_are_not_allowed_a_rounding_error() {
    let signs = operands(
        Shape::new(32, 4096, 32),
        (Dtype::Bf16, Dtype::Bf16),
        Init::Uniform,
        0,
    );
    let ternary = |x: &Matrix| {
        Matrix::from_fn(Dtype::Bf16, x.rows(), x.cols(), |row, col| {
            (1.5 * x.get(row, col)).round().clamp(-1.0, 1.0)
        })
    };
    let operands = Operands {
        a: ternary(&signs.a),
        b: ternary(&signs.b),
    };
    let mut c = Device::stock(Dtype::Bf16, 64).multiply(&operands);
    assert!(judge(&operands, &c, &Settings::default()).passed());
    c.set(3, 4, c.get(3, 4) + 1.0);
    assert_eq!(judge(&operands, &c, &Settings::default()).errors, 1);
}
