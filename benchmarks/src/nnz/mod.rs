//! The benchmark of counting a dense matrix's non-zero elements, after hipSPARSE's test of `nnz`.

mod candidates;
mod input;
mod reference;
#[cfg(test)]
mod tests;

use candidates::{Counts, OnCard, OnCpu};
use files::npy;
use files::npy::Storable;
pub use input::Problem;
use kernels::cuda::nnz::Nnz;
use kernels::cuda::runtime;
use kernels::{Scalar, with_scalar};
use measure::observer::Observer;
use measure::record::Record;
use measure::{Result, memory};

use crate::gpu::{Backend, Candidate, Settings, Trials};
use reference::Reference;

/// The host's bytes for each count: its reference and three copies.
const HOST_BYTES_PER_COUNT: f64 = 20.0;
/// The card's: ours and the vendor's.
const CARD_BYTES_PER_COUNT: f64 = 8.0;

/// Runs, times and judges `problem`, and fills the record. The total is its key `nnz`.
pub fn run(
    problem: &Problem,
    settings: &Settings,
    backend: &Backend,
    observer: &dyn Observer,
    record: &mut Record,
) -> Result<()> {
    problem.describe(&mut record.problem);
    record
        .problem
        .set("pointer_mode", settings.pointer_mode.name());
    let matrix = problem.shape.span() as f64 * problem.precision.bytes() as f64;
    let (counts, touched) = (problem.shape.counts() as f64, problem.work().bytes);
    let repacked = settings.save.is_some() && problem.shape.lda > problem.shape.m;
    let saved = if repacked { touched } else { 0.0 };
    memory::require(matrix + counts * HOST_BYTES_PER_COUNT + saved, "the matrix")?;
    backend.require(matrix + counts * CARD_BYTES_PER_COUNT, "the matrix")?;
    let trials = Trials::new(settings, backend, touched, observer, record)?;
    with_scalar!(problem.precision, T => {
        let a = problem.generate::<T>(settings.seed);
        Run::new(problem, &a, trials).on(backend, observer)
    })
}

struct Run<'a, T> {
    problem: &'a Problem,
    a: &'a [T],
    /// `None` with verification off.
    reference: Option<Reference>,
    trials: Trials<'a>,
}

impl<'a, T: Scalar + Storable> Run<'a, T> {
    fn new(problem: &'a Problem, a: &'a [T], mut trials: Trials<'a>) -> Self {
        let reference = trials.reference(|| Reference::new(problem.shape, a));
        Self {
            problem,
            a,
            reference,
            trials,
        }
    }

    fn on(mut self, backend: &Backend, observer: &dyn Observer) -> Result<()> {
        let (shape, compare) = (
            self.problem.shape,
            self.trials.settings.compares_on(backend, observer),
        );
        let Backend::Cuda(gpu) = backend else {
            let counts = self.trial("nnz", OnCpu::new(shape, self.a))?;
            return self.finish(&counts);
        };
        let a = gpu.upload(self.a)?;
        let vendor = match compare.then(|| Nnz::cusparse(gpu, shape, a.view(0))) {
            Some(Err(runtime::Error::Unsupported(reason))) => {
                observer.warn(&format!("--compare is skipped: {reason}"));
                None
            }
            vendor => vendor.transpose()?,
        };
        let counts = self.trial("nnz", OnCard::new(Nnz::new(gpu, shape, a.view(0))?))?;
        if let Some(vendor) = vendor {
            self.trial("cusparse", OnCard::new(vendor))?;
        }
        self.finish(&counts)
    }

    /// Times and checks one kernel, and returns its counts.
    fn trial(&mut self, name: &str, candidate: impl Candidate<Output = Counts>) -> Result<Counts> {
        let outputs = self.trials.try_out(name, self.problem.work(), candidate)?;
        if let Some(reference) = &self.reference {
            self.trials
                .findings
                .timed(|findings| reference.check(name, &outputs, findings));
        }
        let [(_, counts), _] = outputs;
        Ok(counts)
    }

    fn finish(self, counts: &Counts) -> Result<()> {
        self.trials.record.details.set("nnz", counts.total);
        if let Some(folder) = self.trials.conclude() {
            let (shape, each) = (self.problem.shape, &counts.each);
            let a = self.problem.without_padding(self.a);
            npy::write(
                &folder.join("a.npy"),
                &[shape.m, shape.n],
                npy::Order::ColumnMajor,
                &a,
            )?;
            npy::write(
                &folder.join("c.npy"),
                &[each.len()],
                npy::Order::RowMajor,
                each,
            )?;
        }
        Ok(())
    }
}
