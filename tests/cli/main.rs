//! Tests of the built binary, as a user runs it.

mod asum;
mod bad_files;
mod baseline;
mod check;
mod cores;
mod elf;
mod faults;
mod gemm;
mod generate;
mod hazards;
mod inspect;
mod launch;
mod manual;
mod nnz;
mod on_npu;
mod other_products;
mod own_files;
mod real_designs;
mod real_xrt;
mod released;
mod reports;
mod run;
mod spmv;
mod support;
mod sweep;
mod trace;
