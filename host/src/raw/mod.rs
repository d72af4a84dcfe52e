//! Any design on the caller's own bytes: no sizes, types or meaning are assumed.

mod contents;
mod expectation;
mod launcher;
mod plan;
mod record;
mod runner;
mod usage;

pub use expectation::{Comparison, Expectation};
pub use launcher::{Launched, Launcher};
pub use plan::{BufferInfo, RawPlan};
pub use record::RawRecord;
pub use runner::{RawJob, RawOutcome, launch};
