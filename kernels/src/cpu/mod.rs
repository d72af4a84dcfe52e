//! Threaded CPU kernels.

pub mod asum;
pub mod gemm;
pub mod nnz;
pub mod residues;
pub mod spmv;
