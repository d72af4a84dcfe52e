//! Checks a rank's share of C, at quadratic cost and with no GEMM library.
//!
//! Exact inputs get Freivalds' check in 128-bit integers: C·r must equal A·(B·r) for a random
//! vector r. There is no tolerance, so one wrong element is always caught, whatever K is; several
//! in one row cancel with probability 2^-40. A and B are made afresh from their positions, so the
//! check trusts neither the shares nor the broadcasts. Random reals are checked in [`rounded`].

use kernels::dense::runs;
use kernels::{Complex64, Real, Scalar};
use measure::observer::Observer;
use measure::{Error, Result};
use num_complex::Complex;
use rayon::prelude::*;

use super::inputs::{Init, Operand, SplitMix, exact_range};
use super::layout::Layout;
use super::rounded::{self, Reference, Sample};
use crate::harness::Tally;

/// The size of r's elements. With sums of 53 bits and 31-bit dimensions, 128 bits never overflow.
const WEIGHT_BITS: u32 = 40;
/// The wrong rows that are recomputed to find their wrong elements. Each costs as much as B·r.
pub(super) const LOCATED_ROWS: usize = 4;
/// The mismatches that are described.
pub(super) const LISTED_MISMATCHES: usize = 8;
/// B·r is made for this many k at a time, which bounds its memory.
pub(super) const K_RUN: usize = 1 << 16;
/// The loosest relative tolerance at which comparing with a constant still says something.
const MAX_TOLERANCE: f64 = 0.25;

type Exact = Complex<i128>;

/// The means to check one rank's share.
pub(super) struct Verifier {
    pub layout: Layout,
    pub init: Init,
    pub seed: u64,
}

impl Verifier {
    /// An upper bound on the memory that checking takes.
    pub(super) fn bytes_needed(&self) -> f64 {
        let [m, n] = self.layout.widths();
        let column = match self.init.is_real() {
            true => size_of::<Reference>() + 3 * size_of::<Complex64>(),
            false => 2 * size_of::<Complex64>(),
        };
        ((m + K_RUN) * 2 * size_of::<Exact>() + n * column) as f64
    }

    /// Refuses a run whose check could miss a lost k-tile, and warns if that holds only of a
    /// shorter last one, and of what constants never show.
    pub(super) fn check_is_meaningful<T: Scalar>(&self, observer: &dyn Observer) -> Result<()> {
        if self.init == Init::Exact {
            return Ok(());
        }
        let (k, tolerance) = (self.layout.size.k, self.tolerance::<T>());
        let tile = self.layout.tile.k.min(k);
        // Rounding may make up for some of the lost terms, by up to half the tolerance.
        // Terms of random sign add up as the square root of their number.
        let (power, inputs) = match self.init {
            Init::Constant => (1.0, "constants"),
            _ => (0.5, "reals"),
        };
        let hides = |depth: usize| (depth as f64 / k as f64).powf(power) <= 1.5 * tolerance;
        let doubt = |what: &str| {
            let precision = T::PRECISION;
            format!(
                "with K = {k}, rounding in {precision} could hide {what} in a product of {inputs}"
            )
        };
        let refuse = |what: &str| Err(Error::input(doubt(what)).with_remedy("use --init exact"));
        if tolerance > MAX_TOLERANCE {
            return refuse("any error");
        }
        if hides(tile) {
            return refuse(&format!("a lost k-tile of {tile}"));
        }
        if self.init == Init::Constant {
            observer.warn("constants cannot show a misplaced tile; --init exact would catch it");
        }
        let last = k % tile;
        if last > 0 && hides(last) {
            let doubt = doubt(&format!("the loss of the last k-tile, of {last},"));
            observer.warn(&format!("{doubt}; --init exact would catch it"));
        }
        Ok(())
    }

    /// A wrong row that was not recomputed counts as one wrong element.
    pub(super) fn check<T: Scalar>(&self, c: &[T], sample: &Sample) -> Tally {
        let mut tally = Tally::new(LISTED_MISMATCHES);
        match self.init {
            _ if c.is_empty() => {}
            Init::Exact => self.check_exact(c, &mut tally),
            Init::Constant => self.check_constant(c, &mut tally),
            Init::Uniform | Init::Wide => self.check_rounded(c, sample, &mut tally),
        }
        tally
    }

    /// For constants, twice the bound for a sum of K terms of one sign in any order, which leaves
    /// room for the rounding of the expected value.
    fn tolerance<T: Scalar>(&self) -> f64 {
        match self.init.is_real() {
            true => rounded::tolerance::<T>(self.layout.size.k),
            false => (self.layout.size.k + 2) as f64 * T::Real::EPSILON,
        }
    }

    /// Where the share's rows, and its columns, lie in C.
    pub(super) fn indices(&self) -> [Vec<u32>; 2] {
        [self.layout.rows(), self.layout.cols()].map(|axis| axis.indices().collect())
    }

    pub(super) fn operands<T: Scalar>(&self) -> [Operand; 2] {
        Operand::pair::<T>(self.init, self.seed, self.layout.size.k)
    }

    fn check_constant<T: Scalar>(&self, c: &[T], tally: &mut Tally) {
        let [a, b] = self
            .operands::<T>()
            .map(|operand| operand.value::<T>(0, 0).widen());
        let expected = a * b * self.layout.size.k as f64;
        let allowed = self.tolerance::<T>() * expected.re;
        let is_wrong = |got: &T| {
            let error = (got.widen() - expected).l1_norm();
            error.is_nan() || error > allowed
        };
        tally.errors = c.par_iter().filter(|got| is_wrong(got)).count() as u64;
        let listed = LISTED_MISMATCHES.min(tally.errors as usize);
        let wrong = c
            .iter()
            .enumerate()
            .filter(|(_, got)| is_wrong(got))
            .take(listed);
        tally
            .listed
            .extend(wrong.map(|(index, &got)| self.describe(index, got, expected)));
    }

    fn check_exact<T: Scalar>(&self, c: &[T], tally: &mut Tally) {
        let [a, b] = self.operands::<T>();
        let [rows, cols] = self.indices();
        let stream = SplitMix::new(self.seed, 2);
        let weights: Vec<i64> = cols
            .iter()
            .map(|&col| (stream.at(col.into()) >> (64 - WEIGHT_BITS)) as i64 + 1)
            .collect();

        let mut expected = vec![Exact::default(); rows.len()];
        for ks in runs(0..self.layout.size.k, K_RUN) {
            let ks = ks.start as u32..ks.end as u32;
            let b_r: Vec<Exact> = (ks.clone().into_par_iter())
                .map(|k| {
                    cols.iter()
                        .zip(&weights)
                        .map(|(&col, &weight)| scaled::<T>(b.integers(k, col), weight))
                        .sum()
                })
                .collect();
            expected.par_iter_mut().zip(&rows).for_each(|(sum, &row)| {
                *sum += ks
                    .clone()
                    .zip(&b_r)
                    .map(|(k, &y)| times::<T>(a.integers(k, row), y))
                    .sum::<Exact>();
            });
        }
        let is_right = |row: usize| {
            let terms = c[row * cols.len()..].iter().zip(&weights);
            let c_r: Option<Exact> = terms
                .map(|(&got, &weight)| Some(scaled::<T>(integers(got)?, weight)))
                .sum();
            c_r == Some(expected[row])
        };
        let wrong_rows: Vec<usize> = (0..rows.len())
            .into_par_iter()
            .filter(|&row| !is_right(row))
            .collect();

        tally.errors = wrong_rows.len() as u64;
        for &row in wrong_rows.iter().take(LOCATED_ROWS) {
            let element = |&col: &u32| {
                let term =
                    |k| times::<T>(a.integers(k, rows[row]), scaled::<T>(b.integers(k, col), 1));
                let sum: Exact = (0..self.layout.size.k as u32).map(term).sum();
                Complex64::new(sum.re as f64, sum.im as f64)
            };
            let right: Vec<Complex64> = cols.par_iter().map(element).collect();
            let wrong = (row * cols.len()..)
                .zip(right)
                .filter(|&(index, right)| c[index].widen() != right);
            for (nth, (index, right)) in wrong.enumerate() {
                tally.errors += u64::from(nth > 0);
                if tally.listed.len() < LISTED_MISMATCHES {
                    tally.listed.push(self.describe(index, c[index], right));
                }
            }
        }
    }

    /// TiledArray's line, in which tiles and their elements are numbered row by row, and the place.
    pub(super) fn describe<T: Scalar>(&self, index: usize, got: T, expected: Complex64) -> String {
        let (layout, width) = (&self.layout, self.layout.cols().len());
        let (row, col) = (
            layout.rows().global(index / width),
            layout.cols().global(index % width),
        );
        let (size, tile) = (layout.size, layout.tile);
        let tile_width = tile.n.min(size.n - col / tile.n * tile.n);
        let show = |value: Complex64| match T::PRECISION.is_complex() {
            true => format!("({:?},{:?})", value.re, value.im),
            false => format!("{:?}", value.re),
        };
        format!(
            "MISMATCH at tile {} element {}: got {} expected {} (row {row}, column {col}, rank {})",
            row / tile.m * size.n.div_ceil(tile.n) + col / tile.n,
            row % tile.m * tile_width + col % tile.n,
            show(got.widen()),
            show(expected),
            layout.owner(row, col),
        )
    }
}

/// The parts of `value`, if they are integers that an exact product could hold. NaN is not.
#[inline]
fn integers<T: Scalar>(value: T) -> Option<(i64, i64)> {
    let part =
        |x: f64| (x.abs() <= exact_range::<T>() as f64 && x as i64 as f64 == x).then_some(x as i64);
    let Complex { re, im } = value.widen();
    Some((part(re)?, part(im)?))
}

/// A real `T` has no imaginary part, here and in [`times`].
#[inline]
fn scaled<T: Scalar>((re, im): (i64, i64), weight: i64) -> Exact {
    let im = if T::PRECISION.is_complex() { im } else { 0 };
    Exact::new(re.into(), im.into()) * i128::from(weight)
}

#[inline]
fn times<T: Scalar>(x: (i64, i64), y: Exact) -> Exact {
    match T::PRECISION.is_complex() {
        true => scaled::<T>(x, 1) * y,
        false => Exact::from(i128::from(x.0) * y.re),
    }
}
