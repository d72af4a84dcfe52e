//! Sums of absolute values: ours in one launch, and a loop of cuBLAS calls to compare with.
#![allow(unsafe_code)]

mod cublas;

use std::marker::PhantomData;

use super::runtime::{Buffer, Gpu, Program, Result, View};
use super::sums::{Segments, Starts, Sums};
use crate::asum::{Batch, Vectors};
use crate::{Precision, Scalar};

fn program(precision: Precision) -> Program {
    let source = concat!(
        include_str!("../sums/sums.cuh"),
        "#line 1 \"asum.cu\"\n",
        include_str!("asum.cu")
    );
    Program::new("sums.cuh", source, precision)
}

/// The sum of |re| + |im| over each vector of one batch, ready to run any number of times.
pub struct Asum<'a, T: Scalar> {
    batch: Batch,
    /// `None` for an empty batch.
    method: Option<Method>,
    result: Buffer<T::Real>,
    vectors: PhantomData<View<'a, T>>,
}

enum Method {
    Ours(Sums),
    Cublas(cublas::Loop),
}

impl<'a, T: Scalar> Asum<'a, T> {
    /// Our kernel. A vector's sum has the same bits on every run, at every address and in every batch.
    pub fn new(gpu: &Gpu, batch: Batch, x: Vectors<View<'a, T>>) -> Result<Self> {
        Self::prepare(gpu, batch, x, |segments| {
            Sums::new(gpu, program(T::PRECISION), "asum", &segments).map(Method::Ours)
        })
    }

    /// One cuBLAS call for each vector, since cuBLAS has no batched asum.
    pub fn cublas(gpu: &Gpu, batch: Batch, x: Vectors<View<'a, T>>) -> Result<Self> {
        Self::prepare(gpu, batch, x, |segments| {
            cublas::Loop::new(gpu, T::PRECISION, segments).map(Method::Cublas)
        })
    }

    fn prepare(
        gpu: &Gpu,
        batch: Batch,
        x: Vectors<View<'a, T>>,
        method: impl FnOnce(Segments) -> Result<Method>,
    ) -> Result<Self> {
        batch.check(&x, |array| array.len)?;
        let segments = || Segments {
            starts: match x {
                Vectors::Separate(arrays) => {
                    Starts::Table(arrays[..batch.sums()].iter().map(|a| a.address).collect())
                }
                Vectors::Strided { data, stride } => Starts::Strided {
                    first: data.address,
                    stride: stride as usize,
                },
            },
            element_bytes: size_of::<T>(),
            n: batch.n as usize,
            incx: batch.incx as usize,
            count: batch.sums(),
        };
        Ok(Self {
            batch,
            result: gpu.zeros(batch.sums())?,
            method: (!batch.is_empty()).then(segments).map(method).transpose()?,
            vectors: PhantomData,
        })
    }

    /// Queues the sums, which stay on the card in [`Self::result`].
    pub fn queue(&mut self) -> Result<()> {
        match &self.method {
            None => self.result.zero(),
            // SAFETY: the vectors were checked and are borrowed, and each has a place in `result`.
            Some(Method::Ours(sums)) => unsafe { sums.queue(&[&self.result]) },
            // SAFETY: as above.
            Some(Method::Cublas(calls)) => unsafe { calls.queue(&self.result) },
        }
    }

    /// Runs the sums and waits for them on the host.
    pub fn to_host(&mut self, result: &mut [T::Real]) -> Result<()> {
        let result = self.batch.result(result)?;
        self.queue()?;
        self.result.read(0, result)
    }

    /// The sums on the card.
    pub fn result(&self) -> &Buffer<T::Real> {
        &self.result
    }

    /// Fills the result with NaN, so that a sum which is not written shows.
    pub fn poison(&mut self) -> Result<()> {
        self.result.poison()
    }
}

#[cfg(test)]
mod with_nvrtc {
    use super::*;
    use crate::cuda::sums::compile_each_shape;

    #[test]
    #[ignore = "needs NVRTC"]
    fn the_kernel_compiles_in_every_precision() {
        for precision in Precision::ALL {
            compile_each_shape(&program(precision), precision.bytes());
        }
    }
}
