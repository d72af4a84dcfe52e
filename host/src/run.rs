//! What the `npu-matmul` binary needs beyond the API: planned, measured and verified runs.

pub use crate::matmul::{
    Ending, Event, Form, Given, Job, JudgedLaunch, MAX_DIMENSION, Outcome, Placement, Plan,
    ProblemKeys, Refusal, RunRecord, Setup, Sizes, Wrong, run,
};
