//! The batched asum benchmark, after hipBLAS's test of `asum_batched`.

mod candidates;
mod input;
mod reference;
#[cfg(test)]
mod tests;

use candidates::{OnCard, OnCpu, Uploaded};
use files::npy;
use files::npy::Storable;
pub use input::{Initialization, Placement, Problem};
use kernels::cuda::asum::Asum;
use kernels::{Scalar, with_scalar};
use measure::observer::Observer;
use measure::record::Record;
use measure::{Result, memory};

use crate::gpu::{Backend, Candidate, Settings, Trials};
use reference::{Order, Reference};

/// A longer loop of cuBLAS calls would take seconds for each sample.
const MAX_CUBLAS_CALLS: usize = 1 << 17;

/// Runs, times and judges `problem`, and fills the record.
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
    let footprint = problem.footprint()?;
    let saved = settings.save.as_ref().map_or(0.0, |_| problem.work().bytes);
    memory::require(footprint.host + saved, "the batch")?;
    backend.require(footprint.card, "the batch")?;
    let trials = Trials::new(settings, backend, footprint.touched, observer, record)?;
    with_scalar!(problem.precision, T => {
        let x = problem.generate::<T>(settings.seed);
        Run::new(problem, &x, trials).on(backend, observer)
    })
}

struct Run<'a, T> {
    problem: &'a Problem,
    x: &'a [T],
    /// `None` with verification off.
    reference: Option<Reference>,
    trials: Trials<'a>,
}

impl<'a, T: Scalar<Real: Storable> + Storable> Run<'a, T> {
    fn new(problem: &'a Problem, x: &'a [T], mut trials: Trials<'a>) -> Self {
        let reference = trials.reference(|| Reference::new(problem, x));
        Self {
            problem,
            x,
            reference,
            trials,
        }
    }

    fn on(mut self, backend: &Backend, observer: &dyn Observer) -> Result<()> {
        let (problem, batch) = (self.problem, self.problem.batch);
        let mut compare = self.trials.settings.compares_on(backend, observer);
        if compare && batch.sums() > MAX_CUBLAS_CALLS {
            observer.warn(&format!(
                "--compare is skipped: cuBLAS takes a call for each vector, and the limit is \
                 {MAX_CUBLAS_CALLS}"
            ));
            compare = false;
        }
        let sums = match backend {
            Backend::Cpu => self.trial("asum", Order::Fixed, OnCpu::new(problem, self.x))?,
            Backend::Cuda(gpu) => {
                let uploaded = Uploaded::new(gpu, problem, self.x)?;
                let ours = uploaded.with_vectors(|x| Asum::new(gpu, batch, x))?;
                let vendor = || uploaded.with_vectors(|x| Asum::cublas(gpu, batch, x));
                let vendor = compare.then(vendor).transpose()?;
                let sums = self.trial("asum", Order::Fixed, OnCard::new(ours))?;
                if let Some(vendor) = vendor {
                    self.trial("cublas", Order::Unknown, OnCard::new(vendor))?;
                }
                sums
            }
        };
        self.finish(&sums)
    }

    /// Times and checks one kernel, and returns its sums.
    fn trial(
        &mut self,
        name: &str,
        order: Order,
        candidate: impl Candidate<Output = Vec<T::Real>>,
    ) -> Result<Vec<T::Real>> {
        let outputs = self.trials.try_out(name, self.problem.work(), candidate)?;
        if let Some(reference) = &self.reference {
            let check = |findings: &mut _| reference.check(name, order, &outputs, findings);
            let errors = self.trials.findings.timed(check);
            if let Some(result) = self.trials.record.results.last_mut() {
                for (mode, error) in errors {
                    result
                        .details
                        .set(&format!("norm_error_{}_ptr", mode.name()), error);
                }
            }
        }
        let [(_, sums), _] = outputs;
        Ok(sums)
    }

    fn finish(self, sums: &[T::Real]) -> Result<()> {
        if let Some(folder) = self.trials.conclude() {
            let (n, x) = self.problem.gather(self.x);
            npy::write(
                &folder.join("a.npy"),
                &[sums.len(), n],
                npy::Order::RowMajor,
                &x,
            )?;
            npy::write(
                &folder.join("c.npy"),
                &[sums.len()],
                npy::Order::RowMajor,
                sums,
            )?;
        }
        Ok(())
    }
}
