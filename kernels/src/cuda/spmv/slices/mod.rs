//! Sliced ELL, the layout for matrices whose neighbouring rows use neighbouring columns. It wins
//! by moving fewer bytes than CSR, and on small matrices by needing one short launch.
#![allow(unsafe_code)]

mod cut;
mod diagonals;
mod indexed;
mod layout;
#[cfg(test)]
mod tests;

pub(super) use indexed::PAGE_BITS;

use super::method::{CardMatrix, Method, WARP};
use super::words::{self, Entries, GROUP};
use crate::csr::Pattern;
use crate::cuda::runtime::{Argument, Buffer, GpuKernel, Grid, Result};
use layout::{Placement, Slice};

pub(super) const THREADS: u32 = 256;

/// How much one warp is given to do in turn.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// The values of one lane, in a slice with indices.
    steps: usize,
    diagonals: usize,
}

impl Limits {
    /// One load for each lane, and so the most lanes for each row.
    pub(super) const SHORTEST: Self = Self {
        steps: GROUP,
        diagonals: 8,
    };
    /// Short enough still that the warps of a large matrix finish together.
    pub(super) const LONGEST: Self = Self {
        steps: 64,
        diagonals: 128,
    };

    /// Limits that leave about half a card's worth of warps or more. With fewer, the time is that
    /// of the longest chain of loads, and not of the bytes.
    pub(super) fn suiting(pattern: &Pattern, multiprocessors: u32) -> Self {
        let each = pattern.nnz() / (1024 * multiprocessors as usize);
        let (least, most) = (Self::SHORTEST, Self::LONGEST);
        Self {
            steps: each.next_power_of_two().clamp(least.steps, most.steps),
            diagonals: (each / GROUP).clamp(least.diagonals, most.diagonals),
        }
    }
}

pub(super) struct Slices {
    slices: Buffer<Slice>,
    words: Buffer<u32>,
    /// A sum and a counter for each slice up to the last piece of a long row.
    partials: Buffer<u32>,
    arrivals: Buffer<u32>,
    last_column: u32,
    description: String,
    kernel: GpuKernel,
}

impl Slices {
    pub(super) fn new(on: &CardMatrix, matrix: Entries, limits: Limits) -> Result<Self> {
        let parts = layout::build(matrix, limits);
        let data: Vec<_> = parts.iter().map(|part| &part.words[..]).collect();
        let (words, starts) = words::upload(&on.gpu, &data)?;
        let mut slices = Vec::new();
        for (part, start) in parts.iter().zip(starts) {
            slices.extend(part.slices.iter().map(|&slice| Slice {
                line: start + slice.line,
                ..slice
            }));
        }
        let is_piece = |slice: &Slice| slice.placement == Placement::Piece as u8;
        let scratch = slices.iter().rposition(is_piece).map_or(0, |last| last + 1);
        Ok(Self {
            slices: on.gpu.upload(&slices)?,
            words,
            partials: on.elements(scratch)?,
            arrivals: on.gpu.zeros(scratch)?,
            last_column: matrix.pattern.cols().saturating_sub(1) as u32,
            description: describe(&slices),
            kernel: on.module.kernel("slices")?,
        })
    }
}

/// Names each coding that holds at least one value in a hundred.
fn describe(slices: &[Slice]) -> String {
    let (mut by_coding, mut in_runs) = ([0; 3], 0);
    for slice in slices {
        let values = usize::from(slice.steps) * usize::from(slice.run);
        by_coding[usize::from(slice.coding)] += values;
        in_runs += if slice.run > 1 { values } else { 0 };
    }
    let total = by_coding.iter().sum::<usize>().max(1) as f64;
    let names = [
        "on diagonals",
        "16-bit indices",
        "32-bit indices",
        "in runs",
    ];
    let shares =
        (by_coding.into_iter().chain([in_runs])).map(|values| 100.0 * values as f64 / total);
    let shown = shares.zip(names).filter(|&(share, _)| share >= 1.0);
    let shown: String = shown
        .map(|(share, name)| format!(", {share:.0}% {name}"))
        .collect();
    format!("sliced ELL{shown}")
}

impl Method for Slices {
    fn describe(&self) -> String {
        self.description.clone()
    }

    fn layout_bytes(&self) -> Option<usize> {
        Some(self.slices.len() * size_of::<Slice>() + self.words.len() * 4)
    }

    fn queue(&mut self, x: u64, y: u64) -> Result<()> {
        let count = self.slices.len() as u32;
        let grid = Grid::new(count.div_ceil(THREADS / WARP as u32) as usize, THREADS);
        let arguments: [&dyn Argument; _] = [
            &self.slices,
            &count,
            &self.words,
            &self.last_column,
            &self.partials,
            &self.arrivals,
            &x,
            &y,
        ];
        // SAFETY: the slices describe `words`, name only rows and columns of the matrix, and
        // have scratch up to the last piece.
        unsafe { self.kernel.launch(grid, &arguments) }
    }
}
