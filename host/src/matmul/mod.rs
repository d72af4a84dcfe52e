//! The matrix product on an NPU or the simulator: plan it, load it, launch it, judge it.

mod api;
mod buffers;
mod file_names;
mod job;
mod plan;
mod runner;
mod session;
mod tally;
#[cfg(test)]
mod tests;

pub use api::{Device, Matmul, Options};
pub use job::{Ending, Event, Job, Outcome, Wrong};
pub use plan::{Given, MAX_DIMENSION, Plan};
pub use runner::run;
pub use session::Placement;
