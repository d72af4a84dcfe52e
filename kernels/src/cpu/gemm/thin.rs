//! Integer products with one or two rows or columns, where packing would cost more than computing.
//!
//! These are plain loops over the large operand in place.

use super::factor::{Factor, with_view};
use super::integer::Product;
use crate::cpu::isa::Isa;
use crate::dense::MatRef;

/// The most rows or columns for which a pass each beats a mostly empty register tile.
const MAX_PASSES: usize = 2;

/// Whether one side of C is thin, and the large operand has adjacent elements in some direction.
pub(super) fn suits(Product { a, b, .. }: &Product) -> bool {
    let large = if b.cols() <= a.rows() { a } else { b };
    let strides = with_view!(large, view => view.strides());
    a.rows().min(b.cols()) <= MAX_PASSES && matches!(strides, (1, _) | (_, 1))
}

/// Multiplies matrices that [`suits`] accepts.
pub(super) fn multiply(isa: Isa, product: Product) {
    let Product {
        mut c,
        update,
        a,
        b,
    } = if product.b.cols() <= product.a.rows() {
        product
    } else {
        product.transposed()
    };
    for col in 0..b.cols() {
        let x = with_view!(b, view => column(view, col));
        let sums = with_view!(a, view => times(isa, view, &x));
        for (row, sum) in sums.into_iter().enumerate() {
            update.apply(c.at(row, col), sum);
        }
    }
}

fn column<T: Copy + Into<i32>>(b: MatRef<T>, col: usize) -> Vec<i32> {
    (0..b.rows()).map(|k| b.at(k, col).into()).collect()
}

fn times<T: Copy + Into<i32>>(isa: Isa, a: MatRef<T>, x: &[i32]) -> Vec<i32> {
    let mut sums = vec![0i32; a.rows()];
    isa.run(
        #[inline(always)]
        || {
            if a.strides().1 == 1 {
                for (row, sum) in sums.iter_mut().enumerate() {
                    for (&a, &x) in a.dense_row(row).unwrap_or_default().iter().zip(x) {
                        *sum = sum.wrapping_add(x.wrapping_mul(a.into()));
                    }
                }
            } else {
                for (k, &x) in x.iter().enumerate() {
                    let column = a.transposed().dense_row(k).unwrap_or_default();
                    for (sum, &a) in sums.iter_mut().zip(column) {
                        *sum = sum.wrapping_add(x.wrapping_mul(a.into()));
                    }
                }
            }
        },
    );
    sums
}
