//! Sparse matrix times vector.
