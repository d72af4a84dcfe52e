//! What every way to multiply is given, and what it must do.
#![allow(unsafe_code)]

use std::cell::RefCell;

use crate::Precision;
use crate::cuda::runtime::{Buffer, Gpu, Grid, Module, Result};

pub(super) const WARP: usize = 32;
/// As in `stream.cuh`: the entries that a warp loads at once, and the words of a cache line.
pub(super) const GROUP_ENTRIES: usize = 4 * WARP;
pub(super) const LINE_WORDS: usize = 32;
pub(super) const SCAN_THREADS: u32 = 1024;
pub(super) const BUILD_THREADS: u32 = 128;
/// The rows that are cut together: three slices of diagonals, or a whole number of blocks.
pub(super) const WINDOW: usize = 384;
/// So much of the L2 cache holds on to the vectors and a part of the matrix between products.
const KEPT_OF_CACHE: f64 = 0.375;

/// A warp for each of `count` things.
pub(super) fn warps(count: usize, threads: u32) -> Grid {
    Grid::new(count.div_ceil(threads as usize / WARP), threads)
}

/// A prepared way to multiply one matrix.
pub(super) trait Method {
    /// The kernel and layout, for a reader.
    fn describe(&self) -> String;

    /// The size of the matrix in its own layout, if it has one.
    fn layout_bytes(&self) -> Option<usize> {
        None
    }

    /// Queues the product, given the addresses of the vectors that it was prepared for.
    fn queue(&mut self, x: u64, y: u64) -> Result<()>;
}

/// What every kind finds on the card. Elements are held as words, whatever their precision.
pub(super) struct CardMatrix {
    pub(super) gpu: Gpu,
    pub(super) module: Module,
    pub(super) precision: Precision,
    pub(super) offsets: Buffer<u32>,
    pub(super) columns: Buffer<u32>,
    pub(super) values: Buffer<u32>,
    pub(super) x: RefCell<Buffer<u32>>,
    pub(super) y: RefCell<Buffer<u32>>,
}

impl CardMatrix {
    pub(super) fn elements(&self, len: usize) -> Result<Buffer<u32>> {
        self.gpu.zeros(len * self.precision.bytes() / 4)
    }

    /// The size of `Piece` of `pieces.cuh`.
    pub(super) fn piece_words(&self) -> usize {
        2 * (self.precision.bytes() / 4 + 1)
    }

    /// How much of `layout` the cache should keep from one product to the next, as `Reader` of
    /// `stream.cuh` takes it. Left to itself, the cache evicts each line before it is read again.
    pub(super) fn kept_share(&self, layout: &Buffer<u32>) -> u32 {
        let vectors = self.x.borrow().len() + self.y.borrow().len();
        let room = KEPT_OF_CACHE * self.gpu.properties().l2_bytes as f64 / 4.0 - vectors as f64;
        (room / layout.len() as f64 * f64::from(u32::MAX)) as u32
    }

    /// Replaces the first `len` of `counts` with the sum of those before each, and the next with
    /// their total, which it waits for and returns.
    pub(super) fn counts_to_starts(&self, counts: &mut Buffer<u32>, len: usize) -> Result<usize> {
        assert!(len < counts.len());
        let (scan, mut total) = (self.module.kernel("scan")?, [0]);
        // SAFETY: the kernel touches the elements up to `len`.
        unsafe { scan.launch(Grid::new(1, SCAN_THREADS), &[&*counts, &(len as u32)]) }?;
        counts.read(len, &mut total)?;
        Ok(total[0] as usize)
    }

    pub(super) fn queue(&self, method: &mut dyn Method) -> Result<()> {
        method.queue(self.x.borrow().address(0), self.y.borrow().address(0))
    }
}
