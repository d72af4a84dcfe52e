//! What every way to multiply is given, and what it must do.

use std::cell::RefCell;

use crate::Precision;
use crate::cuda::runtime::{Buffer, Gpu, Module, Result};

pub(super) const WARP: usize = 32;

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

    pub(super) fn queue(&self, method: &mut dyn Method) -> Result<()> {
        method.queue(self.x.borrow().address(0), self.y.borrow().address(0))
    }
}
