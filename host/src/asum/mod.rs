//! The batched asum benchmark.
