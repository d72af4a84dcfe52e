//! Computes one operation, fast: GEMM, asum, nnz and SpMV, on the CPU and on CUDA.
//!
//! [`asum`], [`gemm`], [`nnz`] and [`spmv`] hold the arguments that both back ends take. The kernels
//! are in [`cpu`] and, with the feature of that name, in `cuda`.
//!
//! An internal part of `npu-matmul`, with no stable API. Programs use `npu-matmul-host`.

pub mod asum;
pub mod cpu;
pub mod csr;
#[cfg(feature = "cuda")]
pub mod cuda;
pub mod dense;
mod element;
pub mod gemm;
pub mod nnz;
mod residues;
pub mod spmv;

pub use element::{Precision, Real, Scalar};
pub use num_complex::{Complex32, Complex64};
