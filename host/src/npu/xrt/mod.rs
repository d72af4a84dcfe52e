//! An NPU reached through XRT.
