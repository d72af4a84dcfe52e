//! Judges y row by row against a product in twice the precision.
//!
//! A sum in which no term passes through more than d roundings is off by at most d u times the sum
//! of the terms' magnitudes, u being half the epsilon (Higham, "Accuracy and Stability of Numerical
//! Algorithms", section 4.2). Any order has d <= n. Our kernels and the vendor's sum long rows in
//! pieces, so d is taken to grow slowly beyond a thousand terms: with d = n, a row of a million
//! f32 entries could be 6% off and pass.

use kernels::csr::Csr;
use kernels::{Complex64, Precision, Real, Scalar};
use rayon::prelude::*;

use crate::wide_sum::WideSum;

/// The rows of one task. Fixed, so that the printed sums do not depend on the threads.
const TASK_ROWS: usize = 1 << 12;

/// What y holds before a product: every bit set, a NaN that arithmetic does not produce.
pub(super) fn poison<T: Scalar>() -> T {
    bytemuck::pod_read_unaligned(&[0xff; 16][..size_of::<T>()])
}

/// How one y compares with the reference.
#[derive(Clone, Debug, Default)]
pub(super) struct RowCheck {
    pub(super) wrong_rows: u64,
    /// The first of those, described.
    pub(super) first_wrong: Option<String>,
    /// The sum over the rows of the absolute difference.
    pub(super) difference: f64,
    /// The sum of y.
    pub(super) sum: Complex64,
}

pub(super) fn compare<T: Scalar>(matrix: &Csr<T>, x: &[T], y: &[T]) -> RowCheck {
    let task = |(task, y): (usize, &[T])| {
        let mut result = RowCheck::default();
        for (row, &found) in (task * TASK_ROWS..).zip(y) {
            let expected = Expected::of(matrix.row(row), x);
            let unwritten = bytemuck::bytes_of(&found) == bytemuck::bytes_of(&poison::<T>());
            let difference = expected.difference(found);
            result.sum += found.widen();
            result.difference += difference;
            if unwritten || difference.is_nan() || difference > expected.tolerance {
                result.wrong_rows += 1;
                (result.first_wrong).get_or_insert_with(|| match unwritten {
                    true => format!("y[{row}] was not written"),
                    false => format!(
                        "y[{row}] is {found:?}, expected {:?} within {:.2e}",
                        T::narrow(expected.value),
                        expected.tolerance
                    ),
                });
            }
        }
        result
    };
    let tasks: Vec<_> = y.par_chunks(TASK_ROWS).enumerate().map(task).collect();
    let join = |all: RowCheck, next: RowCheck| RowCheck {
        wrong_rows: all.wrong_rows + next.wrong_rows,
        first_wrong: all.first_wrong.or(next.first_wrong),
        difference: all.difference + next.difference,
        sum: all.sum + next.sum,
    };
    tasks.into_iter().fold(RowCheck::default(), join)
}

/// One row of the reference.
struct Expected {
    value: Complex64,
    tolerance: f64,
    /// Whether finite terms are large enough to overflow in some order of addition.
    may_overflow: bool,
}

impl Expected {
    fn of<T: Scalar>((columns, values): (&[u32], &[T]), x: &[T]) -> Self {
        let (is_complex, is_double) = (T::PRECISION.is_complex(), size_of::<T::Real>() == 8);
        let (mut re, mut im) = (WideSum::default(), WideSum::default());
        let (mut terms, mut magnitude) = (0_usize, 0.0);
        for (&column, &value) in columns.iter().zip(values) {
            let (a, b) = (value.widen(), x[column as usize].widen());
            re.add_product(a.re, b.re, is_double);
            if is_complex {
                re.add_product(-a.im, b.im, is_double);
                im.add_product(a.re, b.im, is_double);
                im.add_product(a.im, b.re, is_double);
            }
            // Adding zero rounds nothing.
            let size = a.l1_norm() * b.l1_norm();
            terms += usize::from(size != 0.0);
            if size.is_finite() || a.is_finite() {
                magnitude += size;
            }
        }
        // A complex term is two real ones; 4 is for the product, the result and second order.
        let terms = terms * (1 + usize::from(is_complex));
        let depth = terms.min(1024 + terms / 256) + 4;
        let (smallest, largest) = match T::PRECISION {
            Precision::S | Precision::C => (f32::MIN_POSITIVE.into(), f32::MAX.into()),
            Precision::D | Precision::Z => (f64::MIN_POSITIVE, f64::MAX),
        };
        let rounding = depth as f64 * T::Real::EPSILON / 2.0;
        Self {
            value: Complex64::new(re.total(), im.total()),
            // A GPU may flush each subnormal term to zero.
            tolerance: rounding * magnitude.min(f64::MAX) + terms as f64 * smallest,
            may_overflow: magnitude * (1.0 + rounding) > largest,
        }
    }

    /// The distance to `found`: zero if both are infinite or NaN alike, and NaN if only one is.
    fn difference<T: Scalar>(&self, found: T) -> f64 {
        let (expected, found) = (T::narrow(self.value).widen(), found.widen());
        if expected.is_finite() && found.is_finite() {
            let gap = found - expected;
            return if gap.im == 0.0 {
                gap.re.abs()
            } else {
                gap.norm()
            };
        }
        // Complex products with an infinite part differ in which parts become NaN.
        let alike = match T::PRECISION.is_complex() {
            true => !expected.is_finite() && !found.is_finite(),
            false => found == expected || found.is_nan() && expected.is_nan(),
        };
        if alike || self.may_overflow {
            0.0
        } else {
            f64::NAN
        }
    }
}

#[cfg(test)]
mod tests {
    use kernels::Complex32;

    use super::*;

    fn passes<T: Scalar>(row: &[T], found: T) -> bool {
        let len = row.len() as u32;
        let matrix = Csr::new(row.len(), vec![0, len], (0..len).collect(), row.to_vec());
        let ones = vec![T::narrow(Complex64::ONE); row.len()];
        compare(&matrix, &ones, &[found]).wrong_rows == 0
    }

    #[test]
    fn the_bound_is_a_few_roundings_wide() {
        assert!(passes(&[1.0, 2.0], 3.0_f32.next_up()));
        assert!(!passes(&[1.0, 2.0], 3.000_002_f32));
        assert!(passes(&[1.0, 2.0], 3.0_f64.next_up()));
        assert!(!passes(&[1.0, 2.0], 3.0 + 4e-15));
        assert!(!passes(
            &[Complex32::new(1.0, 2.0)],
            Complex32::new(1.0, -2.0)
        ));
        assert!(!passes(&[], 1e-40_f32));
    }

    #[test]
    fn the_reference_for_f64_is_wider_than_f64() {
        let row = Expected::of((&[0, 1, 2], &[1e17, 1.0, -1e17]), &[1.0; 3]);
        assert_eq!(row.value, Complex64::ONE);
    }

    #[test]
    fn infinity_and_nan_pass_only_where_they_belong() {
        let (inf, nan) = (f32::INFINITY, f32::NAN);
        assert!(passes(&[inf, 1.0], inf) && passes(&[inf, -inf], nan) && passes(&[nan], nan));
        assert!(!passes(&[inf, 1.0], -inf) && !passes(&[inf, 1.0], nan) && !passes(&[nan], 0.0));
        assert!(!passes(&[1.0], nan) && !passes(&[1.0], inf));
        assert!(!passes(&[nan], poison()));
        assert!(passes(&[3e38, 3e38, -3e38], inf) && passes(&[3e38, 3e38, -3e38], 3e38_f32));
        assert!(passes(&[f64::INFINITY, 1.0], f64::INFINITY));
    }
}
