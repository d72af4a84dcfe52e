//! What the `npu-matmul` binary needs beyond the API: planned, measured and verified runs.

pub use crate::matmul::{
    Ending, Event, Given, Job, MAX_DIMENSION, Outcome, Placement, Plan, Refusal, Wrong, run,
};
