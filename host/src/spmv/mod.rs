//! The SpMV benchmark.
