//! What a measured and verified run is asked to do, and what comes of it.

use std::path::PathBuf;

use measure::record::DeviceInfo;
use verify::matrix::Matrix;
use verify::{Arrival, Diagnosis, Init, Judgement, Operands, Settings};

use super::session::Placement;
use crate::npu::Unfinished;

pub struct Job {
    pub placement: Placement,
    pub calls: measure::Iterations,
    pub verify: bool,
    pub settings: Settings,
    pub init: Init,
    /// The user's own A and B, which then serve every launch.
    pub operands: Option<Operands>,
    /// Where to save A, B and C: those of the first wrong launch, or else of the last.
    pub save: Option<PathBuf>,
}

/// A step of a run, for a caller that narrates it.
pub enum Event<'a> {
    Loaded(&'a DeviceInfo),
    /// The operands of the first launch after the warm-up.
    Operands(&'a Operands),
    /// Launches count from 0, warm-up included.
    Launching(u64),
    Judged(&'a Judgement),
}

/// What a run has to show beyond its record.
pub struct Outcome {
    pub ending: Ending,
    /// The capture of the last timed launch, or of the one that did not finish.
    pub trace: Option<Vec<u8>>,
}

pub enum Ending {
    /// With the name and the judgement of the first launch of each kind of operands.
    Passed(Vec<(String, Judgement)>),
    Unverified,
    Wrong(Box<Wrong>),
    /// With what there was of C.
    Unfinished(Unfinished, Arrival),
}

/// The first launch whose product was wrong.
pub struct Wrong {
    /// Which launch it was, as in `timed launch 3`.
    pub launch: String,
    pub c: Matrix,
    pub judgement: Judgement,
    pub diagnosis: Diagnosis,
}
