//! Tests of the verdict as a whole.
