//! Counts of non-zero elements.
