//! The launch benchmark.

fn main() {}
