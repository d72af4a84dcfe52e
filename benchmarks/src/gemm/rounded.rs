//! Checks a product of reals, and measures its error, against sums in twice the precision of f64.
//!
//! Each row gets Freivalds' check: C·r must be near A·(B·r). The textbook bound on rounding, K u
//! |A||B|, would let a wrong tile pass in f32. But these inputs have random signs, so errors add as
//! a random walk, to about 0.3 u √(K Σ t²) for a sum of K terms t. Fifty times that is allowed,
//! whatever the method.

use kernels::dense::runs;
use kernels::{Complex64, Real, Scalar};
use rayon::prelude::*;

use super::inputs::{Operand, SplitMix};
use super::verify::{K_RUN, LOCATED_ROWS, Verifier};
use crate::harness::Tally;
use crate::wide_sum::WideSum;

/// The tolerance, in units of u √(K Σ t²). Rounding exceeds it with a chance below 10^-15.
const DEVIATIONS: f64 = 16.0;
/// The error is measured where this many rows meet as many columns, on each rank.
const SAMPLE_SIDE: usize = 64;

/// A sum of products.
#[derive(Clone, Copy, Default)]
pub(super) struct Reference {
    parts: [WideSum; 2],
    /// The terms' squared magnitudes, added up.
    squares: f64,
}

impl Reference {
    #[inline]
    fn add<T: Scalar>(&mut self, a: Complex64, b: Complex64) {
        self.squares += a.norm_sqr() * b.norm_sqr();
        self.add_to_value::<T>(a, b);
    }

    #[inline]
    fn add_to_value<T: Scalar>(&mut self, a: Complex64, b: Complex64) {
        let ([re, im], is_double) = (&mut self.parts, size_of::<T::Real>() == 8);
        re.add_product(a.re, b.re, is_double);
        if T::PRECISION.is_complex() {
            re.add_product(-a.im, b.im, is_double);
            im.add_product(a.re, b.im, is_double);
            im.add_product(a.im, b.re, is_double);
        }
    }

    fn minus(&self, value: Complex64) -> Complex64 {
        let [re, im] = self.parts;
        Complex64::new(re.plus(-value.re).total(), im.plus(-value.im).total())
    }

    fn value(&self) -> Complex64 {
        self.minus(Complex64::ZERO)
    }

    /// No NaN is near.
    fn is_near(&self, value: Complex64, tolerance: f64) -> bool {
        self.minus(value).norm() <= tolerance * self.squares.sqrt()
    }
}

/// Some elements of a rank's share: where each is, its value, and its Σ|a||b|.
#[derive(Default)]
pub(super) struct Sample(Vec<(usize, Reference, f64)>);

impl Sample {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// The sum of the squared errors in `c`, each in units of u |A||B|.
    pub(super) fn squared_error<T: Scalar>(&self, c: &[T]) -> f64 {
        let errors = self.0.iter().map(|(index, reference, size)| {
            reference.minus(c[*index].widen()).norm() / (size * T::Real::EPSILON / 2.0)
        });
        errors.map(|error| error * error).sum()
    }
}

/// The error allowed in a sum `k` deep, over the 2-norm of its terms.
pub(super) fn tolerance<T: Scalar>(k: usize) -> f64 {
    let terms = k as f64 * if T::PRECISION.is_complex() { 2.0 } else { 1.0 };
    DEVIATIONS * T::Real::EPSILON / 2.0 * (terms + 2.0).sqrt()
}

impl Verifier {
    /// Evenly spaced elements, the corners among them. Empty unless the inputs are random reals.
    pub(super) fn sample<T: Scalar>(&self) -> Sample {
        if !self.init.is_real() {
            return Sample::default();
        }
        let [rows, cols] = self.layout.widths().map(|len| {
            let count = len.min(SAMPLE_SIDE);
            Vec::from_iter((0..count).map(|nth| nth * (len - 1) / (count - 1).max(1)))
        });
        self.recompute::<T>(&rows, &cols)
    }

    /// The elements of the share where `rows` meet `cols`.
    fn recompute<T: Scalar>(&self, rows: &[usize], cols: &[usize]) -> Sample {
        let ([a, b], layout) = (self.operands::<T>(), &self.layout);
        let width = layout.cols().len();
        let places = (cols.iter()).flat_map(|col| rows.iter().map(move |row| row * width + col));
        let mut sample = Vec::from_iter(places.map(|index| (index, Reference::default(), 0.0)));
        for ks in runs(0..layout.size.k, K_RUN / SAMPLE_SIDE) {
            let line = |operand: &Operand, other: usize| {
                let values = ks
                    .clone()
                    .map(|k| operand.value::<T>(k as u32, other as u32));
                Vec::from_iter(values.map(|value| (value.widen(), value.widen().norm())))
            };
            let lines_a =
                Vec::from_iter(rows.iter().map(|&row| line(&a, layout.rows().global(row))));
            let columns = sample.par_chunks_mut(rows.len().max(1)).zip(cols);
            columns.for_each(|(column, &col)| {
                let line_b = line(&b, layout.cols().global(col));
                for ((_, reference, size), line_a) in column.iter_mut().zip(&lines_a) {
                    for (a, b) in line_a.iter().zip(&line_b) {
                        reference.add::<T>(a.0, b.0);
                        *size += a.1 * b.1;
                    }
                }
            });
        }
        Sample(sample)
    }

    /// Checks every row, and then each element of `sample` in the rows that passed.
    pub(super) fn check_rounded<T: Scalar>(&self, c: &[T], sample: &Sample, tally: &mut Tally) {
        let (width, tolerance) = (self.layout.cols().len(), tolerance::<T>(self.layout.size.k));
        let wrong_rows = self.wrong_rows(c, tolerance);
        let mut count_wrong = |elements: &mut dyn Iterator<Item = &(usize, Reference, f64)>| {
            let mut count = 0;
            for (index, reference, _) in elements {
                if !reference.is_near(c[*index].widen(), tolerance) {
                    count += 1;
                    tally.wrong(1, || self.describe(*index, c[*index], reference.value()));
                }
            }
            count
        };
        let in_right_row = |index: usize| wrong_rows.binary_search(&(index / width)).is_err();
        count_wrong(&mut sample.0.iter().filter(|element| in_right_row(element.0)));
        let all = Vec::from_iter(0..width);
        let located = (wrong_rows.iter().take(LOCATED_ROWS))
            .filter(|&&row| count_wrong(&mut self.recompute::<T>(&[row], &all).0.iter()) > 0);
        tally.errors += (wrong_rows.len() - located.count()) as u64;
    }

    fn wrong_rows<T: Scalar>(&self, c: &[T], tolerance: f64) -> Vec<usize> {
        let [a, b] = self.operands::<T>();
        let [rows, cols] = self.indices();
        // From 1 to 2, of either sign, and short enough that a product with an f32 is exact.
        let stream = SplitMix::new(self.seed, 2);
        let weights = Vec::from_iter(cols.iter().map(|&col| {
            let fraction = (stream.at(col.into()) as i64 >> 40) as f64 / f64::from(1 << 23);
            Complex64::from(fraction + fraction.signum())
        }));
        let weigh = |values: &mut dyn Iterator<Item = T>| {
            let mut sum = Reference::default();
            (values.zip(&weights)).for_each(|(value, &by)| sum.add::<T>(value.widen(), by));
            let high = sum.value();
            (high, sum.minus(high), sum.squares)
        };

        let mut expected = vec![Reference::default(); rows.len()];
        for ks in runs(0..self.layout.size.k, K_RUN) {
            let ks = ks.start as u32..ks.end as u32;
            let b_r: Vec<_> = (ks.clone().into_par_iter())
                .map(|k| weigh(&mut cols.iter().map(|&col| b.value(k, col))))
                .collect();
            expected.par_iter_mut().zip(&rows).for_each(|(sum, &row)| {
                for (k, &(high, low, squares)) in ks.clone().zip(&b_r) {
                    let a = a.value::<T>(k, row).widen();
                    sum.add_to_value::<T>(a, high);
                    sum.add_to_value::<T>(a, low);
                    sum.squares += a.norm_sqr() * squares;
                }
            });
        }
        let is_wrong = |&row: &usize| {
            let (high, low, _) = weigh(&mut c[row * cols.len()..].iter().copied());
            let mut rest = expected[row];
            rest.add_to_value::<T>(low, -Complex64::ONE);
            !rest.is_near(high, tolerance)
        };
        (0..rows.len()).into_par_iter().filter(is_wrong).collect()
    }
}
