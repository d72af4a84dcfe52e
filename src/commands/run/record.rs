//! What the command adds to the library's record of a run.

use files::input::Fingerprint;
use serde::Serialize;

pub(super) type Record = host::run::RunRecord<Extras>;

#[derive(Default, Serialize)]
pub(crate) struct Extras {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) operands: Option<OperandFiles>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) trace_summary: Option<trace::Summary>,
}

/// The files of `--a` and `--b`.
#[derive(Serialize)]
pub(super) struct OperandFiles {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) a: Option<Fingerprint>,
    pub(super) b: Fingerprint,
}
