//! What the `npu-matmul` binary needs beyond the API: planned, measured and verified runs, and
//! the devices themselves.

pub use crate::design::decode;
pub use crate::loaded::Placement;
pub use crate::matmul::{
    Ending, Event, Fit, Form, Given, Job, Judge, JudgedLaunch, MAX_DIMENSION, Outcome, ProblemKeys,
    Refusal, RunPlan, RunRecord, Setup, Sizes, Wrong, foresee, run,
};
pub use crate::npu::xrt::{Check, Checkup, NoNpu, XrtDevice};
pub use crate::npu::{
    CoreKind, Kept, Launch, Loop, Npu, NpuDetails, Profile, Simulated, Simulation, Unfinished,
};
pub use crate::raw::{Comparison, Expectation, RawJob, RawOutcome, RawPlan, RawRecord, launch};
