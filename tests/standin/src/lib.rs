//! A stand-in for the NPU's kernel device.
