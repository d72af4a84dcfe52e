//! Counts of non-zero elements: ours in one launch, and cuSPARSE's to compare with.
#![allow(unsafe_code)]

mod cusparse;
mod tiling;

use std::marker::PhantomData;

use tiling::Tiling;

use super::runtime::{Argument, Buffer, Error, Gpu, GpuKernel, Grid, Program, Result, View};
use super::sums::{Segments, Starts, Sums};
use crate::nnz::{Direction, Problem};
use crate::{Precision, Scalar};

/// How `count.cuh` divides a 64-bit word between the total and the number of blocks. Either
/// limit takes more than 256 GiB of matrix to reach.
const TOTAL_BITS: u32 = 38;

fn program(direction: Direction, precision: Precision) -> Program {
    let source = match direction {
        Direction::Row => concat!(
            include_str!("count.cuh"),
            "#line 1 \"by_row.cu\"\n",
            include_str!("by_row.cu")
        ),
        Direction::Column => concat!(
            include_str!("count.cuh"),
            "#line 1 \"sums.cuh\"\n",
            include_str!("../sums/sums.cuh"),
            "#line 1 \"by_column.cu\"\n",
            include_str!("by_column.cu")
        ),
    };
    Program::new("count.cuh", source, precision).define("TOTAL_BITS", TOTAL_BITS)
}

/// The counts of one matrix and their total, ready to run any number of times.
pub struct Nnz<'a, T> {
    problem: Problem,
    method: Method,
    counts: Buffer<u32>,
    total: Buffer<u64>,
    tally: Buffer<u64>,
    matrix: PhantomData<View<'a, T>>,
}

enum Method {
    Empty,
    ByRow(GpuKernel, Tiling),
    ByColumn(Sums),
    Cusparse(cusparse::Call),
}

impl<'a, T: Scalar> Nnz<'a, T> {
    /// Our kernels. NaN counts, and -0.0 does not.
    pub fn new(gpu: &Gpu, problem: Problem, a: View<'a, T>) -> Result<Self> {
        let program = program(problem.direction, T::PRECISION);
        Self::prepare(gpu, problem, a, || match problem.direction {
            Direction::Row => {
                let tiling = Tiling::new(problem, size_of::<T>(), a.address, a.len);
                check_tally(problem, tiling.grid)?;
                let kernel = gpu.load(&tiling.specialise(program))?.kernel("by_row")?;
                Ok(Method::ByRow(kernel, tiling))
            }
            Direction::Column => {
                let columns = Segments {
                    starts: Starts::Strided {
                        first: a.address,
                        stride: problem.lda,
                    },
                    element_bytes: size_of::<T>(),
                    n: problem.m,
                    incx: 1,
                    count: problem.n,
                };
                let sums = Sums::new(gpu, program, "by_column", &columns)?;
                check_tally(problem, sums.grid)?;
                Ok(Method::ByColumn(sums))
            }
        })
    }

    /// cuSPARSE's routine, whose sizes and total are 32-bit.
    pub fn cusparse(gpu: &Gpu, problem: Problem, a: View<'a, T>) -> Result<Self> {
        Self::prepare(gpu, problem, a, || {
            cusparse::Call::new(gpu, T::PRECISION, problem, a.address).map(Method::Cusparse)
        })
    }

    fn prepare(
        gpu: &Gpu,
        problem: Problem,
        a: View<'a, T>,
        method: impl FnOnce() -> Result<Method>,
    ) -> Result<Self> {
        problem.check_matrix(a.len)?;
        Ok(Self {
            problem,
            method: if problem.is_empty() {
                Method::Empty
            } else {
                method()?
            },
            counts: gpu.zeros(problem.counts())?,
            total: gpu.zeros(1)?,
            tally: gpu.zeros(1)?,
            matrix: PhantomData,
        })
    }

    /// Queues the count, whose results stay on the card in [`Self::counts`] and [`Self::total`].
    pub fn queue(&mut self) -> Result<()> {
        if let Method::Empty | Method::ByRow(_, Tiling { sliced: true, .. }) = self.method {
            self.counts.zero()?;
        }
        let [counts, tally, total]: [&dyn Argument; 3] = [&self.counts, &self.tally, &self.total];
        match &self.method {
            Method::Empty => self.total.zero(),
            // SAFETY: the matrix was checked and is borrowed, and the outputs were made for it.
            Method::ByRow(kernel, tiling) => unsafe {
                kernel.launch(tiling.grid, &[&tiling.parameter, counts, tally, total])
            },
            // SAFETY: as above.
            Method::ByColumn(sums) => unsafe { sums.queue(&[counts, tally, total]) },
            // SAFETY: as above.
            Method::Cusparse(call) => unsafe { call.queue(&self.counts, &self.total) },
        }
    }

    /// Runs the count and waits for the total on the host, and for the counts if they are wanted.
    pub fn to_host(&mut self, counts: Option<&mut [u32]>) -> Result<u64> {
        let counts = counts
            .map(|counts| self.problem.result(counts))
            .transpose()?;
        self.queue()?;
        if let Some(counts) = counts {
            self.counts.read(0, counts)?;
        }
        Ok(self.total.download()?[0])
    }

    /// The counts on the card.
    pub fn counts(&self) -> &Buffer<u32> {
        &self.counts
    }

    /// The total on the card.
    pub fn total(&self) -> &Buffer<u64> {
        &self.total
    }

    /// Fills the results with impossible values, so that one which is not written shows.
    pub fn poison(&mut self) -> Result<()> {
        self.counts.poison()?;
        match self.method {
            // It writes the low half only.
            Method::Cusparse(_) => self.total.write(0, &[u32::MAX.into()]),
            _ => self.total.poison(),
        }
    }
}

fn check_tally(Problem { m, n, .. }: Problem, grid: Grid) -> Result<()> {
    if (m * n) >> TOTAL_BITS > 0 || grid.blocks >> (u64::BITS - TOTAL_BITS) > 0 {
        let text = format!("a {m} x {n} matrix is more than one launch can count");
        return Err(Error::Unsupported(text));
    }
    Ok(())
}

#[cfg(test)]
mod with_nvrtc {
    use super::*;
    use crate::cuda::sums::compile_each_shape;

    #[test]
    #[ignore = "needs NVRTC"]
    fn both_kernels_compile_in_every_precision() {
        for precision in Precision::ALL {
            compile_each_shape(&program(Direction::Column, precision), precision.bytes());
            for (m, n) in [(4096, 4096), (4097, 4096), (1 << 20, 1)] {
                let problem = Problem::new(Direction::Row, m, n, m).unwrap();
                let tiling = Tiling::new(problem, precision.bytes(), 0, (m * n) as usize);
                let program = tiling.specialise(program(Direction::Row, precision));
                program.compile(90).unwrap();
            }
        }
    }
}
