//! The `spmv` command.
