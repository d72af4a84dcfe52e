//! Runs an AIE design in software.
//!
//! An internal part of `npu-matmul`, with no stable API. Programs use `npu-matmul-host`.
