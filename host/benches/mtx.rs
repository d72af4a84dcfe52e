//! The mtx benchmark.

fn main() {}
