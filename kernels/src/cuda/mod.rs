//! CUDA kernels and vendor calls, loaded at run time.

pub mod asum;
pub mod gemm;
pub mod nnz;
pub mod runtime;
pub mod spmv;
mod sums;
