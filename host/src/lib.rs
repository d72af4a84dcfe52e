//! Runs, times and judges matrix multiplication on AMD AIE NPUs.

mod design;
mod error;

pub use design::Design;
pub use error::{Error, ErrorKind, Result};

// What follows serves the `npu-matmul` binary and changes with it. It is not part of the API.
#[doc(hidden)]
pub mod asum;
#[doc(hidden)]
pub mod baseline;
#[doc(hidden)]
pub mod device;
#[doc(hidden)]
pub mod gemm;
#[doc(hidden)]
pub mod gpu;
#[doc(hidden)]
pub mod interrupt;
#[doc(hidden)]
pub mod matrix;
#[doc(hidden)]
pub mod measure;
#[doc(hidden)]
pub mod memory;
#[doc(hidden)]
pub mod mtx;
#[doc(hidden)]
pub mod nnz;
#[doc(hidden)]
pub mod npu;
#[doc(hidden)]
pub mod npy;
#[doc(hidden)]
pub mod observer;
#[doc(hidden)]
pub mod output;
#[doc(hidden)]
pub mod record;
#[doc(hidden)]
pub mod spmv;
#[doc(hidden)]
pub mod stats;
#[doc(hidden)]
pub mod trace;
#[doc(hidden)]
pub mod verify;

#[doc(hidden)]
pub use {kernels, sim};
