//! Panels, the layout for scattered columns.
//!
//! A gather of x moves a 32-byte sector from the L2 cache for each entry, and that traffic is the
//! limit. A panel is as many rows as shared memory has room to sum, visited in column order:
//! entries that share a sector meet in one load, and all blocks sweep x together, so even an x
//! larger than the cache is read from memory about once for each wave of blocks.
#![allow(unsafe_code)]

mod layout;
#[cfg(test)]
mod tests;

use rayon::prelude::*;

use super::carries::Carries;
use super::method::{CardMatrix, Method};
use super::words::{self, Entries};
use crate::cuda::runtime::{Buffer, GpuKernel, Grid, Result};
use layout::{EXTRA_SLOTS, Panel};

pub(super) const THREADS: u32 = 1024;
/// A key has 16 bits for the slot.
const MAX_SLOTS: usize = 1 << 16;

pub(super) struct Panels {
    panels: Buffer<Panel>,
    words: Buffer<u32>,
    carries: Carries,
    grid: Grid,
    kernel: GpuKernel,
}

impl Panels {
    pub(super) fn new(on: &CardMatrix, matrix: Entries) -> Result<Self> {
        let (card, value_bytes) = (on.gpu.properties(), 4 * matrix.value_words);
        let slots = (card.shared_bytes_per_block as usize / value_bytes).min(MAX_SLOTS);
        let blocks = card.multiprocessors as usize;
        let plan = layout::plan(matrix.pattern, blocks, slots - EXTRA_SLOTS - 1);
        let build = |ends: &[_]| layout::build(matrix, ends[0], ends[1]);
        let (mut panels, data): (Vec<_>, Vec<_>) = plan.par_windows(2).map(build).unzip();
        let data: Vec<_> = data.iter().map(Vec::as_slice).collect();
        let (words, starts) = words::upload(&on.gpu, &data)?;
        for (panel, start) in panels.iter_mut().zip(starts) {
            panel.line = start;
        }
        let kernel = on.module.kernel("panels")?;
        kernel.allow_shared_bytes(card.shared_bytes_per_block)?;
        let used_slots = panels.iter().map(|panel| panel.slots).max().unwrap_or(0);
        Ok(Self {
            grid: Grid {
                shared_bytes: used_slots * value_bytes as u32,
                ..Grid::new(panels.len(), THREADS)
            },
            panels: on.gpu.upload(&panels)?,
            words,
            carries: Carries::new(on, matrix.pattern, &plan[1..])?,
            kernel,
        })
    }
}

impl Method for Panels {
    fn describe(&self) -> String {
        format!("{} panels in column order", self.panels.len())
    }

    fn layout_bytes(&self) -> Option<usize> {
        Some(self.panels.len() * size_of::<Panel>() + self.words.len() * 4)
    }

    fn queue(&mut self, x: u64, y: u64) -> Result<()> {
        let sums = &self.carries.sums;
        // SAFETY: the panels describe `words`, name only rows and columns of the matrix, and each
        // has a carry and shared memory for its slots.
        unsafe { (self.kernel).launch(self.grid, &[&self.panels, &self.words, sums, &x, &y]) }?;
        self.carries.queue(y)
    }
}
