//! One sum for each vector of a batch, in one launch: what asum and nnz by column have in common.
#![allow(unsafe_code)]

mod shape;

use bytemuck::{Pod, Zeroable};
use shape::Shape;

use super::runtime::{Argument, Buffer, Gpu, GpuKernel, Grid, Program, Result};

/// The device addresses of a batch's vectors.
pub(super) enum Starts {
    /// The stride is in elements.
    Strided {
        first: u64,
        stride: usize,
    },
    Table(Vec<u64>),
}

/// A batch of at least one vector of at least one element.
pub(super) struct Segments {
    pub(super) starts: Starts,
    pub(super) element_bytes: usize,
    pub(super) n: usize,
    pub(super) incx: usize,
    pub(super) count: usize,
}

impl Segments {
    /// The address of vector `index`.
    pub(super) fn start(&self, index: usize) -> u64 {
        match &self.starts {
            Starts::Strided { first, stride } => {
                first + (index * stride * self.element_bytes) as u64
            }
            Starts::Table(table) => table[index],
        }
    }
}

/// `Vectors` of `sums.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Parameter {
    first: u64,
    table: u64,
    stride: u64,
    n: u64,
    incx: u64,
    count: u64,
    blocks_per_vector: u32,
    piece: u32,
    partials: u64,
    arrivals: u64,
}

/// A kernel built on `sums.cuh`, ready to run on one batch.
pub(super) struct Sums {
    kernel: GpuKernel,
    pub(super) grid: Grid,
    parameter: Parameter,
    /// What `parameter` points to.
    _memory: (Option<Buffer<u64>>, Buffer<f64>, Buffer<u32>),
}

impl Sums {
    /// Compiles the kernel `name` of `program` for `batch`.
    pub(super) fn new(gpu: &Gpu, program: Program, name: &str, batch: &Segments) -> Result<Self> {
        let shape = Shape::new(batch.element_bytes, batch.n, batch.incx);
        let grid = shape.grid(batch.count);
        let (first, stride, table) = match &batch.starts {
            Starts::Strided { first, stride } => (*first, *stride, None),
            Starts::Table(table) => (0, 0, Some(gpu.upload(table)?)),
        };
        let shared = usize::from(shape.blocks_per_vector > 1);
        let (partials, arrivals) = (
            gpu.zeros(shared * grid.blocks)?,
            gpu.zeros(shared * batch.count)?,
        );
        Ok(Self {
            kernel: gpu.load(&shape.specialise(program))?.kernel(name)?,
            grid,
            parameter: Parameter {
                first,
                table: table.as_ref().map_or(0, |table| table.address(0)),
                stride: stride as u64,
                n: batch.n as u64,
                incx: batch.incx as u64,
                count: batch.count as u64,
                blocks_per_vector: shape.blocks_per_vector as u32,
                piece: shape.piece as u32,
                partials: partials.address(0),
                arrivals: arrivals.address(0),
            },
            _memory: (table, partials, arrivals),
        })
    }

    /// Queues the kernel.
    ///
    /// # Safety
    /// The batch's vectors must be allocated, and `outputs` must suit the kernel's parameters
    /// after the first.
    pub(super) unsafe fn queue(&self, outputs: &[&dyn Argument]) -> Result<()> {
        let arguments = [&[&self.parameter as &dyn Argument], outputs].concat();
        // SAFETY: the caller vouches for the vectors and the outputs, and the rest is ours.
        unsafe { self.kernel.launch(self.grid, &arguments) }
    }
}

/// Compiles `program` in each kind of shape: by elements, by teams, split, and with an increment.
#[cfg(test)]
pub(super) fn compile_each_shape(program: &Program, element_bytes: usize) {
    for (n, incx) in [(1, 1), (100, 1), (1 << 27, 1), (1000, 2)] {
        let shape = Shape::new(element_bytes, n, incx);
        if let Err(error) = shape.specialise(program.clone()).compile(90) {
            panic!("{shape:?}: {error}");
        }
    }
}
