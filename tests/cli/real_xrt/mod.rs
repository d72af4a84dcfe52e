//! The built binary, unchanged, on the real XRT over a stand-in for the kernel device.
//!
//! `.ci/xrt` builds the rig, names its folder in `NPU_MATMUL_RIG` and runs these tests.

mod elf;
mod launches;
mod machines;
mod products;
mod rig;
mod toolchain_designs;
mod traces;
