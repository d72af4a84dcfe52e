//! Puts the batch where each back end's kernel reads it.

use kernels::asum::Vectors;
use kernels::cuda::asum::Asum;
use kernels::cuda::runtime::{Buffer, Gpu, View};
use kernels::{Complex64, Scalar, cpu};
use measure::{Error, Result, interrupt};

use super::{Placement, Problem};
use crate::gpu::{Candidate, PointerMode};

/// Past this many, separate vectors share allocations: the driver takes microseconds for each.
const MAX_ALLOCATIONS: usize = 1 << 15;

fn nan<R: Scalar>() -> R {
    R::narrow(Complex64::from(f64::NAN))
}

pub(super) struct OnCpu<'a, T: Scalar> {
    problem: &'a Problem,
    x: &'a [T],
    separate: Vec<&'a [T]>,
    sums: Vec<T::Real>,
}

impl<'a, T: Scalar> OnCpu<'a, T> {
    pub(super) fn new(problem: &'a Problem, x: &'a [T]) -> Self {
        let separate = match problem.placement {
            Placement::Separate if !x.is_empty() => x.chunks(problem.stride() as usize).collect(),
            _ => Vec::new(),
        };
        let sums = vec![nan(); problem.batch.sums()];
        Self {
            problem,
            x,
            separate,
            sums,
        }
    }
}

impl<T: Scalar> Candidate for OnCpu<'_, T> {
    type Output = Vec<T::Real>;

    fn poison(&mut self) -> Result<()> {
        self.sums.fill(nan());
        Ok(())
    }

    fn call(&mut self, _: PointerMode) -> Result<()> {
        let x = match self.problem.placement {
            Placement::Separate => Vectors::Separate(&self.separate),
            Placement::Strided(stride) => Vectors::Strided {
                data: self.x,
                stride,
            },
        };
        cpu::asum::asum(self.problem.batch, x, &mut self.sums).map_err(Error::input)
    }

    fn output(&mut self, _: PointerMode) -> Result<Self::Output> {
        Ok(self.sums.clone())
    }
}

/// The batch on a card.
pub(super) struct Uploaded<'a, T> {
    problem: &'a Problem,
    buffers: Vec<Buffer<T>>,
}

impl<'a, T: Scalar> Uploaded<'a, T> {
    pub(super) fn new(gpu: &Gpu, problem: &'a Problem, x: &[T]) -> Result<Self> {
        let upload = |part| {
            interrupt::check()?;
            Ok(gpu.upload(part)?)
        };
        let buffers = match problem.placement {
            Placement::Separate if x.is_empty() => Vec::new(),
            Placement::Separate => {
                let vectors = problem.batch.sums().div_ceil(MAX_ALLOCATIONS);
                let parts = x.chunks(vectors * problem.stride() as usize);
                parts.map(upload).collect::<Result<_>>()?
            }
            Placement::Strided(_) => vec![upload(x)?],
        };
        Ok(Self { problem, buffers })
    }

    pub(super) fn with_vectors<'b, R>(&'b self, work: impl FnOnce(Vectors<View<'b, T>>) -> R) -> R {
        if let Placement::Strided(stride) = self.problem.placement {
            let data = self.buffers[0].view(0);
            return work(Vectors::Strided { data, stride });
        }
        let vectors = |buffer: &'b Buffer<T>| {
            let starts = (0..buffer.len()).step_by(self.problem.stride() as usize);
            starts.map(|start| buffer.view(start))
        };
        let views: Vec<_> = self.buffers.iter().flat_map(vectors).collect();
        work(Vectors::Separate(&views))
    }
}

pub(super) struct OnCard<'a, T: Scalar> {
    asum: Asum<'a, T>,
    on_host: Vec<T::Real>,
}

impl<'a, T: Scalar> OnCard<'a, T> {
    pub(super) fn new(asum: Asum<'a, T>) -> Self {
        let on_host = vec![nan(); asum.result().len()];
        Self { asum, on_host }
    }
}

impl<T: Scalar> Candidate for OnCard<'_, T> {
    type Output = Vec<T::Real>;

    fn poison(&mut self) -> Result<()> {
        self.on_host.fill(nan());
        Ok(self.asum.poison()?)
    }

    fn call(&mut self, mode: PointerMode) -> Result<()> {
        Ok(match mode {
            PointerMode::Host => self.asum.to_host(&mut self.on_host),
            PointerMode::Device => self.asum.queue(),
        }?)
    }

    fn output(&mut self, mode: PointerMode) -> Result<Self::Output> {
        Ok(match mode {
            PointerMode::Host => self.on_host.clone(),
            PointerMode::Device => self.asum.result().download()?,
        })
    }
}
