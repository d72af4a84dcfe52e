//! Freivalds' check: C R = A (B R) for a random R, in arithmetic that wraps as C's type does.
//!
//! An entry of R is 0 half the time, and otherwise 1 or -1. Whatever the other entries are, an
//! error then escapes a column of R half the time at most. The zeros are needed: with odd entries
//! only, two errors in the top bit of a row would always cancel. Larger entries would catch those
//! no more often, and small ones keep B R narrow.

use std::ops::Range;

use designs::{Dtype, Shape};
use kernels::cpu::gemm::{Factor, Threads};
use kernels::dense::{MatRef, runs};
use rand::Rng;
use rayon::prelude::*;

use super::factors::Factors;
use super::integers::{factor, times, to_matrix};
use super::whole_floats::in_units;
use crate::Settings;
use crate::matrix::{Elements, Matrix, with_elements};
use crate::selection::{Block, all, widen};
use crate::settings::RandomUse;

/// Columns of R. A wrong row of C escapes with a probability of 2^-48 at most.
const VECTORS: usize = 48;

/// Rows of C that a thread checks at a time. The kernel packs R anew for each band, so a band is
/// much taller than R is wide.
const BAND: usize = 256;

/// The check's cost, in the multiply-adds of a full product that take as long.
pub(super) fn cost(shape: Shape) -> f64 {
    let [m, k, n] = [shape.m, shape.k, shape.n].map(|size| size as f64);
    2.0 * VECTORS as f64 * (k * n + 2.0 * m * k + 2.0 * m * n)
}

/// `None` if `c` is the product. Otherwise the product, made by recomputing only the crossings
/// of the wrong rows and the wrong columns.
pub(super) fn corrected(factors: &Factors, c: &Matrix, settings: &Settings) -> Option<Matrix> {
    let rows = wrong_rows(factors, c, settings);
    if rows.is_empty() {
        return None;
    }
    let cols = wrong_columns(factors, c, settings);
    let block = Block { rows, cols };
    if 2 * block.len() > c.rows() * c.cols() {
        return Some(factors.product(c.dtype()));
    }
    let ks = all(factors.a.cols());
    let (a, b) = (
        select(&factors.a, &block.rows, &ks),
        select(&factors.b, &ks, &block.cols),
    );
    let sums = times(factor(&a), factor(&b), Threads::All);
    let right = to_matrix(sums, (1, block.len()), c.dtype(), factors.unit);
    let mut expected = c.clone();
    for (index, (row, col)) in block.positions().enumerate() {
        expected.set(row, col, right.get(0, index));
    }
    Some(expected)
}

/// The matrix of the chosen rows and columns.
fn select(matrix: &Matrix, rows: &[usize], cols: &[usize]) -> Matrix {
    with_elements!(matrix.elements(), values => {
        let lines = rows.iter().map(|row| &values[row * matrix.cols()..]);
        let picked = lines.flat_map(|line| cols.iter().map(|&col| line[col]));
        Matrix::new(rows.len(), cols.len(), picked.collect())
    })
}

fn wrong_rows(factors: &Factors, c: &Matrix, settings: &Settings) -> Vec<usize> {
    let (a, b) = (factor(&factors.a), factor(&factors.b));
    let weights = random_weights(c.cols(), VECTORS, settings);
    let through_b = times(b, factor(&weights), Threads::All);
    let through_b = for_output(through_b, (b.rows(), VECTORS), c.dtype());
    let bands = Vec::from_iter(runs(0..c.rows(), BAND)).into_par_iter();
    let wrong = bands.flat_map_iter(|rows| {
        let expected = times(
            a.block(rows.clone(), 0..a.cols()),
            factor(&through_b),
            Threads::One,
        );
        let actual = with_band(c, rows.clone(), factors.unit, |band| {
            times(band, factor(&weights), Threads::One)
        });
        let differs = differences(&actual, &expected, c.dtype());
        rows.filter(move |row| differs[row % BAND * VECTORS..][..VECTORS].contains(&true))
    });
    wrong.collect()
}

fn wrong_columns(factors: &Factors, c: &Matrix, settings: &Settings) -> Vec<usize> {
    let (a, b) = (factor(&factors.a), factor(&factors.b));
    let weights = random_weights(VECTORS, c.rows(), settings);
    let weigh = |matrix: Factor| times(factor(&weights), matrix, Threads::All);
    let through_a = for_output(weigh(a), (VECTORS, a.cols()), c.dtype());
    let actual = with_band(c, 0..c.rows(), factors.unit, weigh);
    let expected = times(factor(&through_a), b, Threads::All);
    let differs = differences(&actual, &expected, c.dtype());
    let is_wrong = |&col: &usize| {
        differs[col..]
            .iter()
            .step_by(c.cols())
            .any(|&differs| differs)
    };
    (0..c.cols()).filter(is_wrong).collect()
}

fn random_weights(rows: usize, cols: usize, settings: &Settings) -> Matrix {
    let mut bits = vec![0; rows * cols];
    (settings.random(RandomUse::Projections, 0)).fill_bytes(&mut bits);
    let weight = |bits: u8| (bits & 1) as i8 - (bits >> 7) as i8;
    Matrix::new(rows, cols, bits.into_iter().map(weight).collect())
}

/// The bits of a sum that an output type determines. Floats hold whole sums, which never wrap.
fn known_bits(dtype: Dtype) -> u32 {
    if dtype.is_float() {
        32
    } else {
        8 * dtype.bytes() as u32
    }
}

/// `sums` as a narrow factor of a product that matters only in the bits that `dtype` determines.
fn for_output(sums: Vec<i32>, shape: (usize, usize), dtype: Dtype) -> Matrix {
    let dtype = match known_bits(dtype) {
        32 if sums.iter().all(|&sum| i16::try_from(sum).is_ok()) => Dtype::I16,
        32 => Dtype::I32,
        _ => dtype,
    };
    to_matrix(sums, shape, dtype, 1.0)
}

fn differences(actual: &[i32], expected: &[i32], dtype: Dtype) -> Vec<bool> {
    let unknown = 32 - known_bits(dtype);
    let pairs = actual.iter().zip(expected);
    pairs
        .map(|(actual, expected)| (actual ^ expected) << unknown != 0)
        .collect()
}

/// Hands rows of C to `work` as integers. A float that is no whole number of `unit`s becomes a value
/// that no exact sum reaches.
fn with_band<R>(c: &Matrix, rows: Range<usize>, unit: f32, work: impl FnOnce(Factor) -> R) -> R {
    let span = rows.start * c.cols()..rows.end * c.cols();
    let units = match c.elements() {
        Elements::Bf16(values) => in_units(&values[span], widen, unit),
        Elements::F32(values) => in_units(&values[span], |value| value, unit),
        _ => return work(factor(c).block(rows, 0..c.cols())),
    };
    work(MatRef::row_major(&units, rows.len(), c.cols()).into())
}
