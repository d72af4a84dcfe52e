//! A real NPU.
