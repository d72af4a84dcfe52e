//! Each back end's kernel, with a place for its results.

use kernels::cuda::nnz::Nnz;
use kernels::nnz::Problem;
use kernels::{Scalar, cpu};
use measure::{Error, Result};

use crate::gpu::{Candidate, PointerMode};

#[derive(Clone)]
pub(super) struct Counts {
    /// One for each row or column.
    pub(super) each: Vec<u32>,
    pub(super) total: u64,
}

pub(super) struct OnCpu<'a, T> {
    shape: Problem,
    a: &'a [T],
    counts: Counts,
}

impl<'a, T> OnCpu<'a, T> {
    pub(super) fn new(shape: Problem, a: &'a [T]) -> Self {
        let counts = Counts {
            each: vec![0; shape.counts()],
            total: 0,
        };
        Self { shape, a, counts }
    }
}

impl<T: Scalar> Candidate for OnCpu<'_, T> {
    type Output = Counts;

    fn poison(&mut self) -> Result<()> {
        self.counts.each.fill(u32::MAX);
        self.counts.total = u64::MAX;
        Ok(())
    }

    fn call(&mut self, _: PointerMode) -> Result<()> {
        let total = cpu::nnz::nnz(self.shape, self.a, &mut self.counts.each);
        self.counts.total = total.map_err(Error::input)?;
        Ok(())
    }

    fn output(&mut self, _: PointerMode) -> Result<Counts> {
        Ok(self.counts.clone())
    }
}

/// As in hipSPARSE, the pointer mode is the total's: a call leaves the counts on the card.
pub(super) struct OnCard<'a, T> {
    nnz: Nnz<'a, T>,
    total_on_host: u64,
}

impl<'a, T> OnCard<'a, T> {
    pub(super) fn new(nnz: Nnz<'a, T>) -> Self {
        Self {
            nnz,
            total_on_host: 0,
        }
    }
}

impl<T: Scalar> Candidate for OnCard<'_, T> {
    type Output = Counts;

    fn poison(&mut self) -> Result<()> {
        self.total_on_host = u64::MAX;
        Ok(self.nnz.poison()?)
    }

    fn call(&mut self, mode: PointerMode) -> Result<()> {
        match mode {
            PointerMode::Host => self.total_on_host = self.nnz.to_host(None)?,
            PointerMode::Device => self.nnz.queue()?,
        }
        Ok(())
    }

    fn output(&mut self, mode: PointerMode) -> Result<Counts> {
        Ok(Counts {
            each: self.nnz.counts().download()?,
            total: match mode {
                PointerMode::Host => self.total_on_host,
                PointerMode::Device => self.nnz.total().download()?[0],
            },
        })
    }
}
