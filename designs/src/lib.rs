//! Reads and writes AIE artefacts: xclbins, instruction streams and trace packets.
//!
//! An internal part of `npu-matmul`, with no stable API. Programs use `npu-matmul-host`.

pub mod input;
mod problem;
pub mod trace;

pub use problem::{Dtype, Layout, Problem, Rounding, Shape, Target};
