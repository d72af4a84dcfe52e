//! Tiled GEMM, batched asum, dense nnz and SpMV, timed and verified on a GPU or the CPU.
//!
//! Each has a module that makes its input, lists its candidate kernels and judges their results.
//! [`harness`] times them, and gives the verdict.
//!
//! An internal part of `npu-matmul`, with no stable API. Programs use `npu-matmul-host`.

pub mod asum;
pub mod gemm;
pub mod harness;
pub mod mtx;
pub mod nnz;
pub mod spmv;
mod wide_sum;
