//! Tiled GEMM, batched asum, dense nnz and SpMV, timed and verified on a GPU or the CPU.
//!
//! An internal part of `npu-matmul`, with no stable API. Programs use `npu-matmul-host`.

pub mod asum;
pub mod gemm;
pub mod gpu;
pub mod mtx;
pub mod nnz;
pub mod spmv;
