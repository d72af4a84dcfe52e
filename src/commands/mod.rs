//! One module a command: its arguments, and a `run` that fills the record and prints the text.

pub(crate) mod asum;
pub(crate) mod check;
pub(crate) mod compare;
pub(crate) mod completions;
mod design_flags;
pub(crate) mod doctor;
pub(crate) mod gemm;
pub(crate) mod generate;
mod gpu_options;
pub(crate) mod inspect;
pub(crate) mod launch;
mod launch_flags;
pub(crate) mod nnz;
mod operand_files;
pub(crate) mod run;
pub(crate) mod spmv;
pub(crate) mod sweep;
pub(crate) mod trace;
