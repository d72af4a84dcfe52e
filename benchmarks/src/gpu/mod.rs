//! What the GPU benchmarks share: a back end, and the way a kernel is timed on it.

mod backend;
mod bench;
#[cfg(test)]
pub(crate) mod faults;
mod processor;
mod trial;

pub use backend::{Backend, describe};
pub use bench::{Bench, Rating};
pub(crate) use trial::{Candidate, Findings, Trials, generate};
pub use trial::{PointerMode, Settings};
