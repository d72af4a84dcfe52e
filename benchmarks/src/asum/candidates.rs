//! The kernels of each back end, with the batch where they read it.

use kernels::asum::Vectors;
use kernels::cuda::asum::Asum;
use kernels::cuda::runtime::{Buffer, Gpu, View};
use kernels::{Complex64, Scalar, cpu};
use measure::observer::Observer;
use measure::{Error, Result};

use super::input::Problem;
use crate::harness::{Backend, Candidate, Entry, Harness, PointerMode, TryOut};

/// A longer loop of cuBLAS calls would take seconds for each sample.
const MAX_CUBLAS_CALLS: usize = 1 << 17;
/// Past this many, separate vectors share allocations: the driver takes microseconds for each.
const MAX_ALLOCATIONS: usize = 1 << 15;

/// Hands each candidate to `try_out`, ours first.
pub(super) fn for_each<T: Scalar>(
    harness: Harness,
    problem: &Problem,
    x: &[T],
    try_out: TryOut<Vec<T::Real>>,
) -> Result<()> {
    let (batch, work) = (problem.batch(), problem.work());
    let Backend::Cuda(gpu) = harness.backend else {
        harness.skip_compare("the vendor's library needs a GPU");
        return try_out(Entry::new("asum", work, OnCpu::new(problem, x)));
    };
    let too_many = batch.sums() > MAX_CUBLAS_CALLS;
    if too_many {
        harness.skip_compare(&format!(
            "cuBLAS takes a call for each vector, and the limit is {MAX_CUBLAS_CALLS}"
        ));
    }
    let uploaded = Uploaded::new(gpu, problem, x, harness.observer)?;
    let ours = uploaded.with_vectors(|x| Asum::new(gpu, batch, x))?;
    let mut entries = vec![Entry::new("asum", work, OnCard::new(ours))];
    if harness.options.compare && !too_many {
        let vendor = uploaded.with_vectors(|x| Asum::cublas(gpu, batch, x))?;
        entries.push(Entry::new("cublas", work, OnCard::new(vendor)).into_peer());
    }
    entries.into_iter().try_for_each(try_out)
}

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
        let separate = match problem.stride_x {
            None if !x.is_empty() => x.chunks(problem.stride() as usize).collect(),
            _ => Vec::new(),
        };
        let sums = vec![nan(); problem.batch().sums()];
        Self {
            problem,
            x,
            separate,
            sums,
        }
    }
}

impl<T: Scalar> Candidate for OnCpu<'_, T> {
    type Case = PointerMode;
    type Output = Vec<T::Real>;

    fn reset(&mut self, _: PointerMode) -> Result<()> {
        self.sums.fill(nan());
        Ok(())
    }

    fn call(&mut self) -> Result<()> {
        let x = match self.problem.stride_x {
            None => Vectors::Separate(&self.separate),
            Some(stride) => Vectors::Strided {
                data: self.x,
                stride,
            },
        };
        cpu::asum::asum(self.problem.batch(), x, &mut self.sums).map_err(Error::input)
    }

    fn output(&mut self) -> Result<Self::Output> {
        Ok(self.sums.clone())
    }
}

/// The batch on a card.
struct Uploaded<'a, T> {
    problem: &'a Problem,
    buffers: Vec<Buffer<T>>,
}

impl<'a, T: Scalar> Uploaded<'a, T> {
    fn new(gpu: &Gpu, problem: &'a Problem, x: &[T], observer: &dyn Observer) -> Result<Self> {
        let upload = |part| {
            observer.checkpoint()?;
            Ok(gpu.upload(part)?)
        };
        let buffers = match problem.stride_x {
            None if x.is_empty() => Vec::new(),
            None => {
                let vectors = problem.batch().sums().div_ceil(MAX_ALLOCATIONS);
                let parts = x.chunks(vectors * problem.stride() as usize);
                parts.map(upload).collect::<Result<_>>()?
            }
            Some(_) => vec![upload(x)?],
        };
        Ok(Self { problem, buffers })
    }

    fn with_vectors<'b, R>(&'b self, work: impl FnOnce(Vectors<View<'b, T>>) -> R) -> R {
        if let Some(stride) = self.problem.stride_x {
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

struct OnCard<'a, T: Scalar> {
    asum: Asum<'a, T>,
    on_host: Vec<T::Real>,
    mode: PointerMode,
}

impl<'a, T: Scalar> OnCard<'a, T> {
    fn new(asum: Asum<'a, T>) -> Self {
        let on_host = vec![nan(); asum.result().len()];
        Self {
            asum,
            on_host,
            mode: PointerMode::Device,
        }
    }
}

impl<T: Scalar> Candidate for OnCard<'_, T> {
    type Case = PointerMode;
    type Output = Vec<T::Real>;

    fn reset(&mut self, mode: PointerMode) -> Result<()> {
        self.mode = mode;
        self.on_host.fill(nan());
        Ok(self.asum.poison()?)
    }

    fn call(&mut self) -> Result<()> {
        Ok(match self.mode {
            PointerMode::Host => self.asum.to_host(&mut self.on_host),
            PointerMode::Device => self.asum.queue(),
        }?)
    }

    fn output(&mut self) -> Result<Self::Output> {
        Ok(match self.mode {
            PointerMode::Host => self.on_host.clone(),
            PointerMode::Device => self.asum.result().download()?,
        })
    }
}
