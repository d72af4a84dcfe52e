//! The matrix product on an NPU or the simulator: plan it, load it, launch it, judge it.

mod api;
mod element_type;
mod fit;
mod job;
mod launches;
pub(crate) mod options;
mod plan;
mod record;
mod refusal;
mod runner;
mod second_opinion;
mod session;
mod staging;
mod tally;
#[cfg(test)]
mod tests;
mod verdict;

pub use api::Matmul;
pub use element_type::ElementType;
pub use fit::{BoundB, Fit, Usage, View};
pub use job::{Ending, Event, Job, Outcome, Wrong};
pub use options::{Device, Options};
pub use plan::{Given, MAX_DIMENSION, RunPlan};
pub use record::{Form, JudgedLaunch, ProblemKeys, RunRecord, Setup, Sizes};
pub use refusal::Refusal;
pub use runner::{foresee, run};
pub use verdict::{Judge, Verdict};
