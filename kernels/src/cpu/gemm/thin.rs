//! Integer products with one or two rows or columns, where packing would cost more than computing.
//!
//! These are plain loops over the large operand in place, vectorised by the compiler for the entry
//! point that they are inlined into.

use super::integer::Product;

/// The most rows or columns for which a pass each beats a mostly empty register tile.
const MAX_PASSES: usize = 2;

/// Whether one side of C is thin, and the large operand has adjacent elements in some direction.
#[inline(always)]
pub(super) fn suits(Product { a, b, .. }: &Product) -> bool {
    let large = if b.cols() <= a.rows() { a } else { b };
    a.rows().min(b.cols()) <= MAX_PASSES && matches!(large.strides(), (1, _) | (_, 1))
}

/// Multiplies matrices that [`suits`] accepts.
#[inline(always)]
pub(super) fn multiply(product: Product) {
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
        let x: Vec<i16> = (0..b.rows()).map(|k| b.at(k, col)).collect();
        let mut sums = vec![0i32; a.rows()];
        if a.strides().1 == 1 {
            for (row, sum) in sums.iter_mut().enumerate() {
                for (&a, &x) in a.dense_row(row).unwrap_or_default().iter().zip(&x) {
                    *sum = sum.wrapping_add(i32::from(a) * i32::from(x));
                }
            }
        } else {
            for (k, &x) in x.iter().enumerate() {
                let column = a.transposed().dense_row(k).unwrap_or_default();
                for (sum, &a) in sums.iter_mut().zip(column) {
                    *sum = sum.wrapping_add(i32::from(a) * i32::from(x));
                }
            }
        }
        for (row, sum) in sums.into_iter().enumerate() {
            update.apply(c.at(row, col), sum);
        }
    }
}
