//! What every workload shares: the measuring loop, statistics, the record and the error type.
//!
//! An internal part of `npu-matmul`, with no stable API. Programs use `npu-matmul-host`.

pub mod device;
mod error;
pub mod gate;
pub mod memory;
pub mod observer;
pub mod record;
mod sampling;
pub mod stats;

pub use error::{Error, ErrorKind, Result};
pub use sampling::{Call, Iterations, MAX_ITERATIONS, Samples, measure};
