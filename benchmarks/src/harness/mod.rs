//! What the four benchmarks share: a back end, the candidates on it, one loop that times them, and
//! the tally of what was wrong.

mod backend;
mod bench;
mod candidate;
mod driver;
#[cfg(test)]
pub(crate) mod faults;
mod input;
mod pointer_mode;
mod processor;
mod tally;

pub use backend::{Backend, DeviceDetails, describe};
pub(crate) use bench::Bench;
pub use bench::{Conditions, Rating};
pub(crate) use candidate::{Candidate, Entry};
pub(crate) use driver::by_host_clock;
pub use driver::{Harness, OnceKnown, Options};
pub(crate) use input::{expected, generate};
pub use pointer_mode::{InMode, PointerMode};
pub(crate) use pointer_mode::{Reference, TryOut};
pub(crate) use tally::Tally;
