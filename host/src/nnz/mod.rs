//! The dense nnz benchmark.
