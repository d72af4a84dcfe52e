//! Explains a trace capture.
