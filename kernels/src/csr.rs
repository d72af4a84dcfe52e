//! Sparse matrices in compressed-row form.
