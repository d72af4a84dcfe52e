//! The `nnz` command.
