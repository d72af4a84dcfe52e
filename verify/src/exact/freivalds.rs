//! Freivalds' check: C R = A (B R) for a random R, in arithmetic that wraps as C's type does.
//!
//! An error in the top bit alone escapes a column of R half the time, and no error escapes more
//! often. R must be uniform: with odd entries only, two such errors in a row would always cancel.

use std::ops::Range;

use designs::{Dtype, Shape};
use kernels::cpu::gemm::Threads;
use rand::Rng;
use rayon::prelude::*;

use super::factors::Factors;
use super::integers::{Integers, to_matrix};
use super::whole_floats::in_units;
use crate::Settings;
use crate::matrix::{Elements, Matrix};
use crate::selection::{Block, all, widen};
use crate::settings::RandomUse;

/// Columns of R. A wrong row of C escapes with a probability of 2^-48 at most.
const VECTORS: usize = 48;

/// Rows of C that are converted and checked together, while they are in the cache. The
/// kernel packs R anew for each band, so a band is taller than R is wide.
const BAND: usize = 144;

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
    let ks = all(factors.a.view().cols());
    let (a, b) = (
        factors.a.select(&block.rows, &ks),
        factors.b.select(&ks, &block.cols),
    );
    let right = to_matrix(
        a.view().times(b.view()),
        (1, block.len()),
        c.dtype(),
        factors.unit,
    );
    let mut expected = c.clone();
    for (index, (row, col)) in block.positions().enumerate() {
        expected.set(row, col, right.get(0, index));
    }
    Some(expected)
}

fn wrong_rows(factors: &Factors, c: &Matrix, settings: &Settings) -> Vec<usize> {
    let (a, b) = (factors.a.view(), factors.b.view());
    let weights = random_weights(c.cols(), VECTORS, settings);
    let through_b = for_output(b.times(weights.view()), (b.rows(), VECTORS), c.dtype());
    let bands = (0..c.rows().div_ceil(BAND)).into_par_iter();
    let wrong = bands.flat_map_iter(|band| {
        let rows = band * BAND..c.rows().min((band + 1) * BAND);
        let expected = a
            .band(rows.clone())
            .times_on(through_b.view(), Threads::One);
        let actual = band_of(c, rows.clone(), factors.unit)
            .view()
            .times_on(weights.view(), Threads::One);
        let differs = differences(&actual, &expected, c.dtype());
        rows.filter(move |row| differs[row % BAND * VECTORS..][..VECTORS].contains(&true))
    });
    wrong.collect()
}

fn wrong_columns(factors: &Factors, c: &Matrix, settings: &Settings) -> Vec<usize> {
    let (a, b) = (factors.a.view(), factors.b.view());
    let weights = random_weights(VECTORS, c.rows(), settings);
    let through_a = for_output(weights.view().times(a), (VECTORS, a.cols()), c.dtype());
    let actual = weights
        .view()
        .times(band_of(c, 0..c.rows(), factors.unit).view());
    let differs = differences(&actual, &through_a.view().times(b), c.dtype());
    let is_wrong = |&col: &usize| {
        differs[col..]
            .iter()
            .step_by(c.cols())
            .any(|&differs| differs)
    };
    (0..c.cols()).filter(is_wrong).collect()
}

fn random_weights(rows: usize, cols: usize, settings: &Settings) -> Integers<'static> {
    let mut weights = vec![0i16; rows * cols];
    (settings.random(RandomUse::Projections, 0)).fill_bytes(bytemuck::cast_slice_mut(&mut weights));
    Integers::narrow(rows, cols, weights)
}

/// The bits of a sum that an output type determines. Floats hold whole sums, which never wrap.
fn known_bits(dtype: Dtype) -> u32 {
    if dtype.is_float() {
        32
    } else {
        8 * dtype.bytes() as u32
    }
}

/// `sums` as a factor of a product that matters only in the bits that `dtype` determines.
fn for_output(sums: Vec<i32>, (rows, cols): (usize, usize), dtype: Dtype) -> Integers<'static> {
    match known_bits(dtype) {
        32 => Integers::wide(rows, cols, &sums),
        _ => Integers::narrow(
            rows,
            cols,
            Vec::from_iter(sums.iter().map(|&sum| sum as i16)),
        ),
    }
}

fn differences(actual: &[i32], expected: &[i32], dtype: Dtype) -> Vec<bool> {
    let unknown = 32 - known_bits(dtype);
    let pairs = actual.iter().zip(expected);
    pairs
        .map(|(actual, expected)| (actual ^ expected) << unknown != 0)
        .collect()
}

/// Rows of C as integers. A float that is no whole number of `unit`s becomes a value that no
/// exact sum reaches.
fn band_of(c: &Matrix, rows: Range<usize>, unit: f32) -> Integers<'_> {
    let (height, width) = (rows.len(), c.cols());
    let span = rows.start * width..rows.end * width;
    match c.elements() {
        Elements::I8(values) => Integers::narrow(
            height,
            width,
            Vec::from_iter(values[span].iter().map(|&value| value.into())),
        ),
        Elements::I16(values) => Integers::narrow(height, width, &values[span]),
        Elements::I32(values) => Integers::wide(height, width, &values[span]),
        Elements::Bf16(values) => {
            Integers::wide(height, width, &in_units(&values[span], widen, unit))
        }
        Elements::F32(values) => {
            Integers::wide(height, width, &in_units(&values[span], |value| value, unit))
        }
    }
}
