//! What a measured and verified run is asked to do, and what comes of it.

use std::path::PathBuf;

use designs::Problem;
use measure::Iterations;
use measure::record::DeviceInfo;
use verify::matrix::Matrix;
use verify::{Arrival, Diagnosis, Init, Judgement, Operands, Settings};

use super::record::JudgedLaunch;
use crate::loaded::Placement;
use crate::npu::{NpuDetails, Unfinished};

/// How a design is to be run.
pub struct Job {
    /// Where it is launched.
    pub placement: Placement,
    /// How often.
    pub calls: Iterations,
    /// Whether each timed launch is judged.
    pub verify: bool,
    /// How it is judged.
    pub settings: Settings,
    /// The kind of operands to make.
    pub init: Init,
    /// The user's own A and B, which then serve every warm-up and timed launch. If they are not of
    /// the design's shape, their blocks take the place of each such launch.
    pub operands: Option<Operands>,
    /// Whether any of those came from a file.
    pub from_files: bool,
    /// Where to save A, B and C: those of the first wrong launch, or else of the last.
    pub save: Option<PathBuf>,
}

impl Job {
    /// What is timed.
    pub fn product(&self, design: &Problem) -> Problem {
        Problem {
            shape: self.operands.as_ref().map_or(design.shape, Operands::shape),
            ..*design
        }
    }
}

/// A step of a run, for a caller that narrates it.
pub enum Event<'a> {
    /// The design is on this device.
    Loaded(&'a DeviceInfo<NpuDetails>),
    /// The operands of the first launch after the warm-up.
    Operands(&'a Operands),
    /// Launches count from 0, warm-up included.
    Launching(u64),
    /// The launch's product has been judged.
    Judged(&'a Judgement),
}

/// What a run has to show beyond its record.
pub struct Outcome {
    /// How it ended.
    pub ending: Ending,
    /// The capture of the first launch, or of the one that did not finish.
    pub trace: Option<Vec<u8>>,
}

/// How a run ended.
pub enum Ending {
    /// With the first launch of each kind of operands.
    Passed(Vec<JudgedLaunch>),
    /// Every launch finished, and none was judged.
    Unverified,
    /// A product was wrong.
    Wrong(Box<Wrong>),
    /// With what there was of C.
    Unfinished(Unfinished, Arrival),
}

/// The first launch whose product was wrong.
pub struct Wrong {
    /// Which launch it was, as in `timed launch 3`.
    pub launch: String,
    /// Its product.
    pub c: Matrix,
    /// Where that is wrong.
    pub judgement: Judgement,
    /// Why it may be.
    pub diagnosis: Diagnosis,
    /// What modelled cores add to that.
    pub second_opinion: Option<&'static str>,
}
