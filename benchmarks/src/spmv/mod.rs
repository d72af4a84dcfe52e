//! The SpMV workload: times and checks y = A x for each kind that is asked for.

mod engine;
mod kind;
mod probe;
mod reference;
mod source;
#[cfg(test)]
mod tests;
mod trial;

use std::path::Path;

use kernels::cuda::spmv::load_cusparse;
use kernels::{Precision, Scalar, with_scalar};

pub use kind::Kind;
pub use source::Source;
pub use trial::{Outcome, Report, Rival};

use files::npy;
use files::npy::Storable;
use measure::observer::Observer;
use measure::record::Record;
use measure::{Iterations, Result, memory};

use crate::gpu::{Backend, Bench};
use engine::{Engine, OnCpu, OnGpu};
use source::Opened;
use trial::{Trial, work_of};

/// The most copies of x on the host: three probes, and the CPU's own.
const X_COPIES: usize = 4;

/// What to multiply, and how.
pub struct Request<'a> {
    pub source: &'a Source,
    /// With none, `auto`.
    pub kinds: &'a [Kind],
    /// By default single precision, and complex if the file is.
    pub precision: Option<Precision>,
    pub plan: Iterations,
    pub seed: u64,
    /// Adds cuSPARSE to the kinds, on a GPU.
    pub compare: bool,
    /// The folder for the last kind's y, with x all ones.
    pub save: Option<&'a Path>,
}

/// Runs `request`, and fills `record`. A wrong result is a verdict there, not an error.
pub fn run(
    request: &Request,
    backend: &Backend,
    observer: &dyn Observer,
    record: &mut Record,
) -> Result<Report> {
    request.plan.check()?;
    let on_gpu = matches!(backend, Backend::Cuda(_));
    let kinds = kind::schedule(request.kinds, request.compare, on_gpu);
    if request.compare || request.kinds.iter().any(|kind| kind.is_vendor()) {
        match backend {
            Backend::Cuda(gpu) => load_cusparse(gpu)?,
            Backend::Cpu => observer.notice("cuSPARSE needs a GPU, so only CPU kernels run"),
        }
    }
    request.source.open(|opened| {
        let precision = request.precision.unwrap_or(opened.default_precision());
        (record.problem.set("matrix", request.source.name())).set("precision", precision.name());
        with_scalar!(precision, T => run_as::<T>(request, opened, &kinds, backend, observer, record))
    })
}

fn run_as<T: Scalar + Storable>(
    request: &Request,
    opened: Opened,
    kinds: &[Kind],
    backend: &Backend,
    observer: &dyn Observer,
    record: &mut Record,
) -> Result<Report> {
    let (rows, cols) = opened.shape();
    let what = format!("a product with {} ({rows} x {cols})", request.source.name());
    let vectors = ((X_COPIES * cols + rows) * size_of::<T>()) as f64;
    memory::require(vectors + 4.0 * rows as f64, &what)?;
    let matrix = opened.build::<T>(request.seed, observer)?;
    let nnz = matrix.pattern().nnz();
    (record.problem.set("rows", rows).set("cols", cols)).set("nnz", nnz);
    record.details.set("seed", request.seed);

    let work = work_of(&matrix);
    // A layout for the card is built here, and is about as large as CSR.
    let layout = match backend {
        Backend::Cpu => 0.0,
        Backend::Cuda(_) => 1.25 * matrix.bytes() as f64,
    };
    memory::require(vectors + layout, &what)?;
    backend.require(work.bytes, &what)?;
    let bench = Bench::new(backend, request.plan, work.bytes, observer, record)?;
    let mut engine: Box<dyn Engine<T>> = match backend {
        Backend::Cpu => Box::new(OnCpu::new(&matrix)),
        Backend::Cuda(gpu) => Box::new(OnGpu::new(gpu, &matrix)?),
    };
    let report = Trial::new(&matrix, request.seed, &mut *engine, bench).run(kinds, record)?;
    if let Some(folder) = request.save {
        npy::write(
            &folder.join("y.npy"),
            &[rows],
            npy::Order::RowMajor,
            &engine.y()?,
        )?;
    }
    Ok(report)
}
