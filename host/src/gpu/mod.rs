//! What the GPU benchmarks share: a back end, and the way a kernel is timed on it.

mod backend;
mod bench;
mod error;
mod processor;

pub use backend::{Backend, describe};
pub use bench::{Bench, Rating};
