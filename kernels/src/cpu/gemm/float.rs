//! Real and complex floating-point products, through the `gemm` crate.

#![allow(unsafe_code)]

use gemm::Parallelism;
use num_complex::Complex64;

use super::{Threads, Update, assert_conformable};
use crate::Scalar;
use crate::dense::{MatMut, MatRef};

/// Computes `a * b` into `c`. Panics if the shapes disagree.
pub fn multiply<T: Scalar>(
    mut c: MatMut<T>,
    update: Update,
    a: MatRef<T>,
    b: MatRef<T>,
    threads: Threads,
) {
    assert_conformable(&c, (a.rows(), a.cols()), (b.rows(), b.cols()));
    let parallelism = match threads.count() {
        1 => Parallelism::None,
        count => Parallelism::Rayon(count),
    };
    let signed = |(row, col): (usize, usize)| (row as isize, col as isize);
    let [(c_row, c_col), (a_row, a_col), (b_row, b_col)] =
        [c.strides(), a.strides(), b.strides()].map(signed);
    let one = T::narrow(Complex64::ONE);
    // SAFETY: the views vouch for every element of these shapes and strides, C is borrowed
    // exclusively, and a `Scalar` is one of the four types that `gemm` knows.
    unsafe {
        gemm::gemm(
            c.rows(),
            c.cols(),
            a.cols(),
            c.as_mut_ptr(),
            c_col,
            c_row,
            update == Update::Accumulate,
            a.as_ptr(),
            a_col,
            a_row,
            b.as_ptr(),
            b_col,
            b_row,
            one,
            one,
            false,
            false,
            false,
            parallelism,
        );
    }
}
