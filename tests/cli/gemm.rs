//! The `gemm` command.
