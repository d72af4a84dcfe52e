//! Tests of the built binary, as a user runs it.

mod asum;
mod check;
mod faults;
mod gemm;
mod generate;
mod inspect;
mod nnz;
mod on_npu;
mod real_designs;
mod real_xrt;
mod spmv;
mod support;
mod trace;
