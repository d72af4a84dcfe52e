//! Bundles, the layout for matrices that fit the cache. A product then takes as long as its chains
//! of loads, and here they are two long: the matrix, and then x. `kernel.cu` describes the data,
//! which the card builds.
#![allow(unsafe_code)]

use bytemuck::{Pod, Zeroable};

use super::csr::Arrays;
use super::method::{BUILD_THREADS, CardMatrix, Method, WARP, WINDOW, warps};
use crate::csr::Pattern;
use crate::cuda::runtime::{Buffer, GpuKernel, Result};

pub(super) const THREADS: u32 = 256;
/// The numbers of entries for a lane that have kernels.
pub(super) const STEPS: [usize; 6] = [2, 3, 4, 5, 6, 8];
/// What a lane costs beyond its entries, counted in entries.
const LANE_COST: usize = 2;
/// So many rows have a say in the number of steps.
const SAMPLED_ROWS: usize = 500;
/// A longer row counts as this long, since a sampled hub seldom stands for others.
const LONGEST_SAMPLED: usize = 1024;

/// `Bundle` of `kernel.cu`, which only the card reads.
type Bundle = [u32; 4];

/// `Places` of `kernel.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Places {
    values: u64,
    indices: u64,
    bundles: u32,
    steps: u32,
    index_bytes: u32,
    kept: u32,
}

/// `Census` of `build.cu`, which follows the bundles.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Census {
    bundles: u32,
    pieces_end: u32,
    reach: u32,
    unused: u32,
}

pub(super) struct Bundles {
    bundles: Buffer<Bundle>,
    /// The values, the indices, and a `Piece` for each bundle up to the last of a long row.
    words: Buffer<u32>,
    places: Places,
    pieces: u64,
    kernel: GpuKernel,
}

fn kernel_name(steps: usize, index_bytes: u32) -> String {
    format!("bundles_{steps}_u{}", 8 * index_bytes)
}

pub(super) fn kernel_names() -> impl Iterator<Item = String> {
    (STEPS.into_iter()).flat_map(|steps| [2, 4].map(|bytes| kernel_name(steps, bytes)))
}

/// The entries for each lane that cost least in lanes and padding.
pub(super) fn steps_for(pattern: &Pattern) -> usize {
    // Odd, so as to meet every unknown of a node.
    let rows = (0..pattern.rows()).step_by((pattern.rows() / SAMPLED_ROWS) | 1);
    let lengths = Vec::from_iter(rows.map(|row| pattern.row(row).len().clamp(1, LONGEST_SAMPLED)));
    let cost = |&steps: &usize| {
        let lanes = lengths.iter().map(|len| len.div_ceil(steps));
        lanes.sum::<usize>() * (steps + LANE_COST)
    };
    STEPS.into_iter().min_by_key(cost).unwrap_or(STEPS[0])
}

impl Bundles {
    /// For a matrix that has a column, and whose places can be counted in 32 bits.
    pub(super) fn new(on: &CardMatrix, pattern: &Pattern, steps: usize) -> Result<Self> {
        let (csr, kernel) = (&Arrays::new(on, 1), |name| on.module.kernel(name));
        let windows = pattern.rows().div_ceil(WINDOW);
        // At worst a row of 33 lanes makes two bundles, and ends a third early.
        let lanes = pattern.nnz() / steps + pattern.rows();
        let most = 3 * lanes.div_ceil(WARP) + windows;
        let bundles = on.gpu.zeros(most + 1)?;
        let (cut, census) = (kernel("cut_bundles")?, bundles.address(most));
        let grid = warps(windows, BUILD_THREADS);
        // SAFETY: there is room for the most bundles that the rows can make.
        unsafe { cut.launch(grid, &[csr, &(steps as u32), &bundles, &census]) }?;
        let mut census = [Census::zeroed()];
        bundles.read(most, bytemuck::cast_slice_mut(&mut census))?;
        let [census] = census;

        let index_bytes = if census.reach < 1 << 16 { 2 } else { 4 };
        let len = census.bundles as usize * steps * WARP;
        let indices_at = len * on.precision.bytes() / 4;
        let pieces_at = indices_at + len * index_bytes as usize / 4;
        let words = (on.gpu).zeros(pieces_at + census.pieces_end as usize * on.piece_words())?;
        let places = Places {
            values: words.address(0),
            indices: words.address(indices_at),
            bundles: census.bundles,
            steps: steps as u32,
            index_bytes,
            kept: on.kept_share(&words),
        };
        let grid = warps(census.bundles as usize, BUILD_THREADS);
        // SAFETY: each lane of each bundle has its places.
        unsafe { kernel("fill_bundles")?.launch(grid, &[csr, &bundles, &places]) }?;
        Ok(Self {
            bundles,
            pieces: words.address(pieces_at),
            words,
            places,
            kernel: on.module.kernel(&kernel_name(steps, index_bytes))?,
        })
    }
}

impl Method for Bundles {
    fn describe(&self) -> String {
        let (steps, bits) = (self.places.steps, 8 * self.places.index_bytes);
        format!("bundles, {steps} a lane, {bits}-bit indices")
    }

    fn layout_bytes(&self) -> Option<usize> {
        Some(self.places.bundles as usize * size_of::<Bundle>() + self.words.len() * 4)
    }

    fn queue(&mut self, x: u64, y: u64) -> Result<()> {
        let grid = warps(self.places.bundles as usize, THREADS);
        // SAFETY: the bundles describe `words`, name only rows and columns of the matrix, and have
        // scratch up to the last piece.
        unsafe { (self.kernel).launch(grid, &[&self.bundles, &self.places, &self.pieces, &x, &y]) }
    }
}
