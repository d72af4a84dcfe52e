//! Partial sums of the rows that are cut between blocks, and the launch that adds them to y.
#![allow(unsafe_code)]

use super::method::{CardMatrix, WARP};
use crate::csr::{PathPoint, Pattern};
use crate::cuda::runtime::{Buffer, GpuKernel, Grid, Result};

const THREADS: u32 = 256;

pub(super) struct Carries {
    /// One element for each block: what it has of the row in which it stops.
    pub(super) sums: Buffer<u32>,
    /// For each cut row: the row, the first block that stops in it, and how many do.
    cuts: Buffer<[u32; 3]>,
    kernel: GpuKernel,
}

impl Carries {
    /// For blocks that stop at `stops`, in order.
    pub(super) fn new(on: &CardMatrix, pattern: &Pattern, stops: &[PathPoint]) -> Result<Self> {
        let mut cuts: Vec<[u32; 3]> = Vec::new();
        for (block, stop) in (0..).zip(stops) {
            match cuts.last_mut() {
                Some([row, _, blocks]) if *row == stop.row as u32 => *blocks += 1,
                _ if stop.is_inside_row(pattern) => cuts.push([stop.row as u32, block, 1]),
                _ => {}
            }
        }
        Ok(Self {
            sums: on.elements(stops.len())?,
            cuts: on.gpu.upload(&cuts)?,
            kernel: on.module.kernel("add_carries")?,
        })
    }

    /// Queues the additions. With no cut row there is no launch.
    pub(super) fn queue(&self, y: u64) -> Result<()> {
        let count = self.cuts.len() as u32;
        let grid = Grid::new(self.cuts.len().div_ceil(THREADS as usize / WARP), THREADS);
        // SAFETY: each cut names a row of y and a range of `sums`.
        unsafe {
            self.kernel
                .launch(grid, &[&self.cuts, &count, &self.sums, &y])
        }
    }
}
