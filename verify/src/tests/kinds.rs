//! The operands that people bring.

use designs::{Dtype, Shape};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use strum::VariantArray;

use crate::Operands;
use crate::matrix::Matrix;

#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
pub(super) enum Kind {
    Normal,
    Positive,
    Ones,
    Constants,
    SmallWhole,
    SignedWhole,
    ZeroPadded,
    Weights,
    Softmax,
    Relu,
    OutlierChannels,
    UnequalLines,
    RankOne,
    RowSums,
    Triangular,
    Sparse,
    Decaying,
    Cancelling,
    Ramp,
    Signs,
    Banded,
    Lognormal,
    /// A times its own transpose, as far as the sizes allow.
    Gram,
    /// Rows of ones, of one term, of a constant and of real values, side by side.
    Mixed,
    Tiny,
    Huge,
    Subnormal,
}

impl Kind {
    pub(super) fn operands(self, Shape { m, k, n }: Shape, dtype: Dtype, seed: u64) -> Operands {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut normal = |rows, cols| {
            Matrix::from_fn(Dtype::F32, rows, cols, |_, _| {
                let [radius, angle]: [f64; 2] = random.random();
                (-2.0 * (1.0 - radius).ln()).sqrt() * (std::f64::consts::TAU * angle).cos()
            })
        };
        let (x, y, z) = (normal(m, k), normal(k, n), normal(k, n));
        let only = |keeps: bool| f64::from(keeps);
        let totals = Vec::from_iter(
            (0..m).map(|row| (0..k).map(|at| (3.0 * x.get(row, at)).exp()).sum::<f64>()),
        );
        let a = Matrix::from_fn(dtype, m, k, |row, at| {
            let value = x.get(row, at);
            match self {
                Self::Normal | Self::Weights | Self::RowSums | Self::Gram => value,
                Self::Positive => value.abs(),
                Self::Ones => 1.0,
                Self::Constants => 0.03,
                Self::SmallWhole => (value * 1e3).rem_euclid(4.0).floor(),
                Self::SignedWhole => (2.0 * value).round(),
                Self::ZeroPadded => value * only(row < 8),
                Self::Softmax => (3.0 * value).exp() / totals[row],
                Self::Relu => value.max(0.0),
                Self::OutlierChannels => value * (1.0 + 100.0 * only(at % 97 == 5)),
                Self::UnequalLines => value * (3.0 * x.get(row, 0)).exp(),
                Self::RankOne => x.get(row, 0),
                Self::Triangular => value * only(at * m <= (row + 1) * k),
                Self::Sparse => value * only(value.abs() > 2.3),
                Self::Decaying => value * (-12.0 * at as f64 / k as f64).exp(),
                Self::Cancelling => x.get(row, at % (k / 2)),
                Self::Ramp => (row * k + at) as f64 / (m * k) as f64,
                Self::Signs => value.signum(),
                Self::Banded => value * only(at.abs_diff(row * k / m) < 40),
                Self::Lognormal => (2.0 * value).exp(),
                Self::Mixed => match row % 16 {
                    0 => 1.0,
                    1 => only(at == row),
                    2 => 0.37,
                    _ => value,
                },
                Self::Tiny => value * 1e-19,
                Self::Huge => value * 1e17,
                Self::Subnormal => value * 1e-38,
            }
        });
        let b = Matrix::from_fn(dtype, k, n, |at, col| {
            let value = y.get(at, col);
            match self {
                Self::Positive => value.abs(),
                Self::Ones | Self::RowSums => 1.0,
                Self::Constants => 0.02,
                Self::SmallWhole => (value * 1e3).rem_euclid(4.0).floor(),
                Self::SignedWhole => (2.0 * value).round(),
                Self::Weights => 0.02 * value / (0.1 + z.get(at, col).abs()),
                Self::UnequalLines => value * (3.0 * y.get(0, col)).exp(),
                Self::RankOne => y.get(0, col),
                Self::Cancelling => y.get(at % (k / 2), col) * if at < k / 2 { 1.0 } else { -1.0 },
                Self::Ramp => ((at * n + col) % 61) as f64 / 8.0,
                Self::Signs => value.signum(),
                Self::Lognormal => (2.0 * value).exp(),
                Self::Gram if col < m => x.get(col, at),
                Self::Mixed if col % 8 == 0 => 1.0,
                Self::Tiny => value * 1e-19,
                Self::Huge => value * 1e17,
                Self::Subnormal => value * 1e3,
                _ => value,
            }
        });
        Operands { a, b }
    }
}
