//! The kernels of `csr.cu`, which need no layout of their own.
#![allow(unsafe_code)]

use bytemuck::{Pod, Zeroable};

use super::carries::Carries;
use super::method::{CardMatrix, Method, WARP};
use crate::csr::Pattern;
use crate::cuda::runtime::{Buffer, GpuKernel, Grid, Result};

const THREADS: u32 = 256;
/// How often a warp goes to the counter for rows, at most. All visits queue on one address.
const VISITS: usize = 16;
pub(super) const MERGE_THREADS: usize = 128;
/// Odd, so that the threads of a warp start in different banks of shared memory.
pub(super) const MERGE_STEPS: usize = 7;

/// `Csr` of `csr.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Arrays {
    offsets: u64,
    columns: u64,
    values: u64,
    rows: u32,
    lanes: u32,
}

impl Arrays {
    pub(super) fn new(on: &CardMatrix, lanes: usize) -> Self {
        Self {
            offsets: on.offsets.address(0),
            columns: on.columns.address(0),
            values: on.values.address(0),
            rows: on.offsets.len() as u32 - 1,
            lanes: lanes as u32,
        }
    }
}

/// The threads for each row that leave each about two entries of an average row.
pub(super) fn lanes_for(pattern: &Pattern) -> usize {
    let mean = pattern.nnz() / pattern.rows().max(1);
    (mean / 2).next_power_of_two().clamp(2, WARP)
}

/// A fixed number of threads for each row.
pub(super) struct Vector {
    arrays: Arrays,
    kernel: GpuKernel,
}

impl Vector {
    pub(super) fn new(on: &CardMatrix, lanes: usize) -> Result<Self> {
        Ok(Self {
            arrays: Arrays::new(on, lanes),
            kernel: on.module.kernel("vector")?,
        })
    }
}

impl Method for Vector {
    fn describe(&self) -> String {
        match self.arrays.lanes {
            1 => "CSR, a thread a row".into(),
            lanes => format!("CSR-vector, {lanes} threads a row"),
        }
    }

    fn queue(&mut self, x: u64, y: u64) -> Result<()> {
        let blocks = self.arrays.rows.div_ceil(THREADS / self.arrays.lanes);
        let grid = Grid::new(blocks as usize, THREADS);
        // SAFETY: the arrays hold a valid matrix, and the vectors match it.
        unsafe { self.kernel.launch(grid, &[&self.arrays, &x, &y]) }
    }
}

/// Warps that take rows from a counter.
pub(super) struct Dynamic {
    arrays: Arrays,
    next_row: Buffer<u32>,
    batch: u32,
    grid: Grid,
    kernel: GpuKernel,
}

impl Dynamic {
    pub(super) fn new(on: &CardMatrix, lanes: usize) -> Result<Self> {
        let (arrays, kernel) = (Arrays::new(on, lanes), on.module.kernel("dynamic")?);
        let enough = arrays.rows.div_ceil(THREADS / arrays.lanes) as usize;
        let blocks = kernel.resident_blocks(THREADS, 0)?.min(enough);
        let rounds = enough.div_ceil(blocks.max(1) * VISITS).max(1);
        Ok(Self {
            arrays,
            batch: (rounds * WARP / lanes) as u32,
            next_row: on.gpu.zeros(1)?,
            grid: Grid::new(blocks, THREADS),
            kernel,
        })
    }
}

impl Method for Dynamic {
    fn describe(&self) -> String {
        format!("CSR, rows handed out, {} threads a row", self.arrays.lanes)
    }

    fn queue(&mut self, x: u64, y: u64) -> Result<()> {
        self.next_row.zero()?;
        // SAFETY: the arrays hold a valid matrix, and the vectors match it.
        unsafe {
            (self.kernel).launch(
                self.grid,
                &[&self.arrays, &self.next_row, &self.batch, &x, &y],
            )
        }
    }
}

/// Equal shares of rows and entries.
pub(super) struct MergePath {
    arrays: Arrays,
    tile_rows: Buffer<u32>,
    path_len: u32,
    carries: Carries,
    kernel: GpuKernel,
}

impl MergePath {
    pub(super) fn new(on: &CardMatrix, pattern: &Pattern) -> Result<Self> {
        const TILE: usize = MERGE_THREADS * MERGE_STEPS;
        let tiles = pattern.path_len().div_ceil(TILE);
        let points: Vec<_> = (0..=tiles).map(|i| pattern.path_point(i * TILE)).collect();
        let tile_rows: Vec<_> = points.iter().map(|point| point.row as u32).collect();
        Ok(Self {
            arrays: Arrays::new(on, 1),
            tile_rows: on.gpu.upload(&tile_rows)?,
            path_len: pattern.path_len() as u32,
            carries: Carries::new(on, pattern, &points[1..])?,
            kernel: on.module.kernel("merge_path")?,
        })
    }
}

impl Method for MergePath {
    fn describe(&self) -> String {
        "CSR, merge-path".into()
    }

    fn queue(&mut self, x: u64, y: u64) -> Result<()> {
        let grid = Grid::new(self.tile_rows.len() - 1, MERGE_THREADS as u32);
        let (tiles, len, sums) = (&self.tile_rows, &self.path_len, &self.carries.sums);
        // SAFETY: the tiles cover the matrix's path, each has a carry, and the vectors match.
        unsafe { (self.kernel).launch(grid, &[&self.arrays, tiles, len, sums, &x, &y]) }?;
        self.carries.queue(y)
    }
}
