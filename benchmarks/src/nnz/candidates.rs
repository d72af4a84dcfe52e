//! Each back end's kernel, with a place for its results.

use kernels::cuda::nnz::Nnz;
use kernels::cuda::runtime;
use kernels::{Scalar, cpu, nnz};
use measure::{Error, Result};

use super::input::Problem;
use crate::harness::{Backend, Candidate, Entry, Harness, PointerMode, TryOut};

/// Hands each candidate to `try_out`, ours first.
pub(super) fn for_each<T: Scalar>(
    harness: Harness,
    problem: &Problem,
    a: &[T],
    try_out: TryOut<Counts>,
) -> Result<()> {
    let (shape, work) = (problem.shape, problem.work());
    let Backend::Cuda(gpu) = harness.backend else {
        harness.skip_compare("the vendor's library needs a GPU");
        return try_out(Entry::new("nnz", work, OnCpu::new(shape, a)));
    };
    let a = gpu.upload(a)?;
    let vendor = match (harness.options.compare).then(|| Nnz::cusparse(gpu, shape, a.view(0))) {
        Some(Err(runtime::Error::Unsupported(reason))) => {
            harness.skip_compare(&reason);
            None
        }
        vendor => vendor.transpose()?,
    };
    let entry = |name, nnz| Entry::new(name, work, OnCard::new(nnz));
    try_out(entry("nnz", Nnz::new(gpu, shape, a.view(0))?))?;
    vendor.map_or(Ok(()), |nnz| try_out(entry("cusparse", nnz).into_peer()))
}

#[derive(Clone, Default)]
pub(super) struct Counts {
    /// One for each row or column.
    pub(super) each: Vec<u32>,
    pub(super) total: u64,
}

pub(super) struct OnCpu<'a, T> {
    shape: nnz::Problem,
    a: &'a [T],
    counts: Counts,
}

impl<'a, T> OnCpu<'a, T> {
    pub(super) fn new(shape: nnz::Problem, a: &'a [T]) -> Self {
        let counts = Counts {
            each: vec![0; shape.counts()],
            total: 0,
        };
        Self { shape, a, counts }
    }
}

impl<T: Scalar> Candidate for OnCpu<'_, T> {
    type Case = PointerMode;
    type Output = Counts;

    fn reset(&mut self, _: PointerMode) -> Result<()> {
        self.counts.each.fill(u32::MAX);
        self.counts.total = u64::MAX;
        Ok(())
    }

    fn call(&mut self) -> Result<()> {
        let total = cpu::nnz::nnz(self.shape, self.a, &mut self.counts.each);
        self.counts.total = total.map_err(Error::input)?;
        Ok(())
    }

    fn output(&mut self) -> Result<Counts> {
        Ok(self.counts.clone())
    }
}

/// As in hipSPARSE, the pointer mode is the total's: a call leaves the counts on the card.
struct OnCard<'a, T> {
    nnz: Nnz<'a, T>,
    total_on_host: u64,
    mode: PointerMode,
}

impl<'a, T> OnCard<'a, T> {
    fn new(nnz: Nnz<'a, T>) -> Self {
        Self {
            nnz,
            total_on_host: 0,
            mode: PointerMode::Device,
        }
    }
}

impl<T: Scalar> Candidate for OnCard<'_, T> {
    type Case = PointerMode;
    type Output = Counts;

    fn reset(&mut self, mode: PointerMode) -> Result<()> {
        self.mode = mode;
        self.total_on_host = u64::MAX;
        Ok(self.nnz.poison()?)
    }

    fn call(&mut self) -> Result<()> {
        match self.mode {
            PointerMode::Host => self.total_on_host = self.nnz.to_host(None)?,
            PointerMode::Device => self.nnz.queue()?,
        }
        Ok(())
    }

    fn output(&mut self) -> Result<Counts> {
        Ok(Counts {
            each: self.nnz.counts().download()?,
            total: match self.mode {
                PointerMode::Host => self.total_on_host,
                PointerMode::Device => self.nnz.total().download()?[0],
            },
        })
    }
}
