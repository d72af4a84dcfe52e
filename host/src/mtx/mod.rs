//! Reads Matrix Market files.
