//! Toolchain-built designs.
