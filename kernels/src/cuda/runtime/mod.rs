//! The card: loading, compiling, memory and timing.
