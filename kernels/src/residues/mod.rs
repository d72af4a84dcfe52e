//! Floating-point products from int8 ones: scheme II of Ozaki, Uchino and Imamura (arXiv 2504.08009).
//!
//! Each row of A and column of B, a *line*, is scaled and rounded to integers whose product is
//! below P/2, where P is a product of small moduli. That product is made once for each modulus, and
//! the Chinese remainder theorem joins the results exactly. Only the first rounding loses anything.
//!
//! This module holds what both back ends share. The CUDA kernels take the steps of [`arithmetic`]
//! with the tables of [`Basis`], and give the same bits.

pub(crate) mod arithmetic;
mod basis;
mod spread;
#[cfg(test)]
pub(crate) mod tests;

pub(crate) use basis::Basis;
#[cfg(feature = "cuda")]
pub(crate) use basis::{DIGIT_BITS, MAX_PLANES, MAX_WORDS, SCALE_BITS};
#[cfg(feature = "cuda")]
pub(crate) use spread::MAX_NORM_EXPONENT;
pub(crate) use spread::{Spread, choose};
