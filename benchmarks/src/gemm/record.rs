//! What a run of GEMM adds to the record.

use kernels::Precision;
use kernels::gemm::Method;
use measure::record::{Measurement, Workload};
use serde::Serialize;

use super::inputs::Init;
use crate::harness::{DeviceDetails, OnceKnown};

/// The record's own keys.
#[derive(Default, Serialize)]
pub struct Gemm {
    /// The seed of the inputs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    /// `None` until the work is laid out.
    #[serde(flatten)]
    pub arrangement: Option<Arrangement>,
    /// `None` until the products have run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<Arithmetic>,
}

impl Workload for Gemm {
    type Problem = OnceKnown<Problem>;
    type Device = DeviceDetails;
    type Checks = Checks;
    type Rating = Rating;

    fn is_peer(result: &Measurement<Self::Rating>) -> bool {
        result.details.peer
    }
}

/// What is multiplied.
#[derive(Clone, Copy, Serialize)]
pub struct Problem {
    pub(super) m: usize,
    pub(super) k: usize,
    pub(super) n: usize,
    /// Its m, k and n.
    pub(super) tile: [usize; 3],
    pub(super) precision: Precision,
    pub(super) init: Init,
    pub(super) ranks: usize,
    pub(super) device_memory: Option<usize>,
}

/// How the work is laid out.
#[derive(Serialize)]
pub struct Arrangement {
    /// The rows and columns of the ranks.
    pub grid: (usize, usize),
    /// The steps of one product.
    pub steps: usize,
    /// Whether the matrices pass through the card.
    pub streamed: bool,
    /// The last two, in words.
    pub schedule: String,
}

/// The arithmetic of a run. Each pair of panels has its own, on each rank.
#[derive(Serialize)]
pub struct Arithmetic {
    /// What was asked for.
    pub asked: Method,
    /// `native`, `residues` or `mixed`.
    pub ran: &'static str,
    /// The most that were used.
    pub moduli: Option<usize>,
    /// Each choice and its reason, in words.
    pub why: String,
}

/// What was checked.
#[derive(Default, Serialize)]
pub struct Checks {
    /// The elements of C, over all ranks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked: Option<u64>,
    /// For random reals, the root mean square error of a sample, in units of u |A||B|.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rms_error: Option<f64>,
    /// That of native arithmetic, on the same elements.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub native_rms_error: Option<f64>,
}

/// What is said of one way to multiply.
#[derive(Serialize)]
pub struct Rating {
    /// The part of the product that a peer was timed on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timed_mnk: Option<[usize; 3]>,
    /// Whether it is a plain use of the library, timed as a yardstick.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub peer: bool,
}
