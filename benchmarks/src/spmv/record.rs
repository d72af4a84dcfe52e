//! What a run of SpMV adds to the record.

use kernels::Precision;
use measure::record::{Measurement, Verdict, Workload};
use serde::Serialize;

use crate::harness::{Conditions, DeviceDetails, OnceKnown, Rating};

/// The record's own keys.
#[derive(Default, Serialize)]
pub struct Spmv {
    /// The seed and the read ceiling.
    #[serde(flatten)]
    pub conditions: Conditions,
    /// `None` on the CPU, where no kind has a set-up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setup_rival: Option<SetupRival>,
}

impl Workload for Spmv {
    type Problem = OnceKnown<Problem>;
    type Device = DeviceDetails;
    type Checks = Checks;
    type Rating = Rating<Outcome>;

    fn is_peer(result: &Measurement<Self::Rating>) -> bool {
        result.details.peer
    }
}

/// What is multiplied.
#[derive(Serialize)]
pub struct Problem {
    /// The file's name, or the generator.
    pub matrix: String,
    /// The type of an element.
    pub precision: Precision,
    /// `None` until the matrix is built.
    #[serde(flatten)]
    pub size: Option<MatrixSize>,
}

/// The size of a sparse matrix.
#[derive(Clone, Copy, Serialize)]
pub struct MatrixSize {
    /// Its rows.
    pub rows: usize,
    /// Its columns.
    pub cols: usize,
    /// Its stored entries.
    pub nnz: usize,
}

/// What was checked.
#[derive(Default, Serialize)]
pub struct Checks {
    /// The name of each x.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub vectors: Vec<&'static str>,
}

/// What one kind did besides taking time. Its fields are keys of the kind's result.
#[derive(Debug, Serialize)]
pub struct Outcome {
    /// The kernel and layout that ran.
    pub kernel: String,
    /// Whether every y was right.
    pub verdict: Verdict,
    /// The rows outside their bound, over all vectors.
    pub errors: u64,
    /// The sum of y with x all ones: its real and imaginary parts.
    pub y_sum: [f64; 2],
    /// The absolute difference from the CPU's wider product with x all ones, over the rows.
    pub difference_sum: f64,
    /// Its mean over the rows.
    pub difference_mean: f64,
    /// The size of the matrix as this kind reads it.
    pub matrix_bytes: u64,
    /// From CSR on the device to being ready for the first product.
    pub setup_us: f64,
    /// The products whose saving over the record's `setup_rival` repays the set-up, if any do.
    pub repaid_after: Option<u64>,
}

/// The product against which set-up has to pay.
#[derive(Debug, Serialize)]
pub struct SetupRival {
    /// What it is.
    pub name: &'static str,
    /// Its time.
    pub median_us: f64,
}
