//! The arguments of nnz.
