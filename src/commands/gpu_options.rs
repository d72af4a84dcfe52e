//! The options and the result table that the GPU benchmarks share.
