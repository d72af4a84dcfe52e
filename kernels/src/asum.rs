//! The arguments of asum.
