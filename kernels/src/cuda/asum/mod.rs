//! Sums of absolute values.
