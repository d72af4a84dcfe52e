//! The SpMV workload: times and checks y = A x for each kind that is asked for.

mod candidates;
mod kind;
mod probe;
mod record;
mod reference;
mod source;
#[cfg(test)]
mod tests;
mod trial;

use files::npy::{Order::RowMajor, Storable};
use files::{npy, output};
use kernels::{Precision, Scalar, with_scalar};
use measure::record::Record;
use measure::{Result, memory};

use crate::harness::{Backend, Bench, Harness};
use candidates::{Placed, work_of};
pub use kind::Kind;
pub use record::{Checks, MatrixSize, Outcome, Problem, SetupRival, Spmv};
pub use source::MatrixSource;
use source::Opened;

/// What is saved: A as the three arrays of SciPy's `csr_array`, then x and y.
pub const SAVED_FILES: [&str; 5] = [
    "a_indptr.npy",
    "a_indices.npy",
    "a_data.npy",
    "x.npy",
    "y.npy",
];

/// The most copies of x on the host, one for each probe.
const X_COPIES: usize = 3;
/// And of y: the last that was checked, and the next.
const Y_COPIES: usize = 2;

/// Runs `kinds`, or `auto` if there are none, and fills `record`. The precision is by default
/// single, and complex if the file is. The y that is saved is the last kind's, for x all ones.
/// `admit` hears of the problem and the kinds, and may refuse them before anything is timed.
pub fn run(
    source: &MatrixSource,
    kinds: &[Kind],
    precision: Option<Precision>,
    harness: Harness,
    admit: &dyn Fn(&Problem, &[&str]) -> Result<()>,
    record: &mut Record<Spmv>,
) -> Result<()> {
    let (compare, on_gpu) = (
        harness.options.compare,
        matches!(harness.backend, Backend::Cuda(_)),
    );
    harness.options.calls.check()?;
    if compare || kinds.iter().any(|kind| kind.is_vendor()) {
        candidates::load_vendor(harness)?;
    }
    let (kinds, name) = (kind::schedule(kinds, compare, on_gpu), source.name());
    source.open(|opened| {
        let precision = precision.unwrap_or(opened.default_precision());
        with_scalar!(precision, T => run_as::<T>(name, opened, kinds, harness, admit, record))
    })
}

fn run_as<T: Scalar + Storable>(
    name: String,
    opened: Opened,
    mut kinds: Vec<Kind>,
    harness: Harness,
    admit: &dyn Fn(&Problem, &[&str]) -> Result<()>,
    record: &mut Record<Spmv>,
) -> Result<()> {
    let Harness {
        options,
        backend,
        observer,
    } = harness;
    let (rows, cols) = opened.shape();
    let what = format!("a product with {name} ({rows} x {cols})");
    let problem = record.problem.known.insert(Problem {
        matrix: name,
        precision: T::PRECISION,
        size: None,
    });
    // Once before the matrix is built, which can take long, and once with its size.
    let names = Vec::from_iter(kinds.iter().map(|kind| kind.name));
    admit(problem, &names)?;
    let vectors = ((X_COPIES * cols + Y_COPIES * rows) * size_of::<T>()) as f64;
    memory::require(vectors + 4.0 * rows as f64, &what)?;
    let matrix = opened.build::<T>(options.seed, observer)?;
    let nnz = matrix.pattern().nnz();
    problem.size = Some(MatrixSize { rows, cols, nnz });
    admit(problem, &names)?;
    record.details.conditions.seed = Some(options.seed);

    let bytes = work_of(&matrix).bytes;
    memory::require(vectors, &what)?;
    backend.require(bytes, &what)?;
    let bench = Bench::new(harness, bytes, &mut record.details.conditions)?;
    let placed = Placed::new(backend, &matrix)?;
    placed.drop_unfit(&mut kinds, observer)?;
    let probes = probe::probes(matrix.pattern(), options.seed);
    let plain_csr_us = placed.plain_csr_us(&probes[0].x)?;
    let prepare = |kind| placed.prepare(kind);
    let y = trial::try_all(&matrix, &probes, &kinds, prepare, bench, observer, record)?;
    trial::weigh_setup(&kinds, plain_csr_us, record);
    let Some(folder) = &options.save else {
        return Ok(());
    };
    let x = &probes[probes.len() - 1].x;
    output::as_set(folder, |folder| {
        let [indptr, indices, data, x_path, y_path] = SAVED_FILES.map(|name| folder.join(name));
        let (offsets, columns, values) = matrix.arrays();
        npy::write(&indptr, &[rows + 1], RowMajor, offsets)?;
        npy::write(&indices, &[nnz], RowMajor, columns)?;
        npy::write(&data, &[nnz], RowMajor, values)?;
        npy::write(&x_path, &[cols], RowMajor, x)?;
        npy::write(&y_path, &[rows], RowMajor, &y)
    })
}
