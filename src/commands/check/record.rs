//! What `check` puts in its record. A key is absent until the check has come far enough to know it.

use designs::{Dtype, Shape};
use files::input::Fingerprint;
use host::run::Sizes;
use measure::record::{Empty, Workload};
use serde::Serialize;
use verify::{Diagnosis, Findings};

#[derive(Default, Serialize)]
pub(crate) struct Check {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) operands: Option<OperandFiles>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) seed: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) diagnosis: Option<Diagnosis>,
}

impl Workload for Check {
    type Problem = ProblemKeys;
    type Device = Empty;
    type Checks = Option<Findings>;
    type Rating = Empty;
}

#[derive(Serialize)]
pub(super) struct OperandFiles {
    pub(super) a: Fingerprint,
    pub(super) b: Fingerprint,
    pub(super) c: Fingerprint,
}

#[derive(Default, Serialize)]
pub(crate) struct ProblemKeys {
    #[serde(flatten)]
    pub(super) read: Option<Product>,
}

#[derive(Serialize)]
pub(super) struct Product {
    #[serde(flatten)]
    pub(super) sizes: Sizes,
    pub(super) dtype_in: Dtype,
    pub(super) dtype_out: Dtype,
    pub(super) tile: Option<Shape>,
}
