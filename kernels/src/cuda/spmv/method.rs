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
