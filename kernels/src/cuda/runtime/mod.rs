//! The card: loading, compiling, memory and timing.
//!
//! Everything is loaded at run time, so a program builds and starts with no CUDA. A [`Gpu`] has
//! one stream, on which its launches, copies and vendor calls run in order.

mod buffer;
mod ceiling;
mod compile;
mod device;
mod error;
mod kernel;
mod library;
mod remedy;
#[cfg(test)]
mod tests;
mod timer;
mod vendor;

pub use buffer::{Buffer, View};
pub use ceiling::{CacheFlush, read_ceiling_gbps};
pub(crate) use compile::Program;
pub use compile::nvrtc_version;
pub use device::{Gpu, Properties, sign_of_gpu};
pub use error::{Cause, Error, Result};
pub(crate) use kernel::{Argument, GpuKernel, Grid, Module};
pub use library::Library;
pub use remedy::too_large;
pub use timer::{Stopwatch, Timer};
pub(crate) use vendor::{Blas, Sparse};
