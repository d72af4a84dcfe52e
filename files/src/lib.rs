//! Reads users' files as they really save them, and writes files whole or not at all.
//!
//! An internal part of `npu-matmul`, with no stable API. Programs use `npu-matmul-host`.

pub mod archive;
pub mod input;
pub mod npy;
pub mod output;
