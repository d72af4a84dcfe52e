//! A rank whose share of A, B and C stays on the card. Only other ranks' panels are copied to it.
#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::ops::Range;

use super::card::Window;
use super::lane::{DoubleBuffer, Lane};
use super::multiplier::Multiplier;
use super::residues::Workspace;
use crate::Scalar;
use crate::cpu::gemm::Update;
use crate::cuda::runtime::{Buffer, Gpu, Result};
use crate::dense::MatRef;
use crate::gemm::{Choice, Panel, Step};

/// A or B: the rank's share, and room for other ranks' panels.
struct Operand<T> {
    share: Buffer<T>,
    remote_panels: DoubleBuffer<T>,
    /// Elements for each k.
    width: usize,
}

impl<T: Scalar> Operand<T> {
    fn new(gpu: &Gpu, share: &[T], width: usize, remote_depth: usize) -> Result<Self> {
        Ok(Self {
            share: gpu.upload(share)?,
            remote_panels: DoubleBuffer::new(gpu, width * remote_depth)?,
            width,
        })
    }

    /// Where the first `depth` k of `panel` are on the card, after any copy that this queues.
    ///
    /// # Safety
    /// As for [`Lane::upload`].
    unsafe fn place(
        &mut self,
        lane: &Lane,
        panel: Panel<T>,
        depth: usize,
    ) -> Result<Window<'_, T>> {
        let (buffer, first) = match panel.offset_in_share {
            Some(offset) => (&self.share, offset / self.width),
            None => {
                let values = MatRef::row_major(panel.values, depth, self.width);
                // SAFETY: the caller keeps the panel.
                (unsafe { self.remote_panels.fill(lane, values) }?, 0)
            }
        };
        Ok(Window::new(
            buffer,
            self.width,
            first..first + depth,
            0..self.width,
        ))
    }
}

/// A rank's matrices on the card.
pub struct Resident<T> {
    multiplier: Multiplier<T>,
    uploads: Lane,
    a: Operand<T>,
    b: Operand<T>,
    c: Buffer<T>,
}

impl<T: Scalar> Resident<T> {
    /// Copies the shares `a` and `b` to the card, for a C of `m` by `n` that is not empty.
    /// `remote_depths` are the most k in a panel of A, and of B, that comes from another rank.
    pub fn new(
        gpu: &Gpu,
        (m, n): (usize, usize),
        a: &[T],
        b: &[T],
        remote_depths: [usize; 2],
        workspace: Workspace,
    ) -> Result<Self> {
        let resident = Self {
            multiplier: Multiplier::new(gpu, (m, n), workspace)?,
            uploads: Lane::new(gpu)?,
            a: Operand::new(gpu, a, m, remote_depths[0])?,
            b: Operand::new(gpu, b, n, remote_depths[1])?,
            c: gpu.zeros(m * n)?,
        };
        // The buffers are cleared on the card's stream, which the first upload does not follow.
        gpu.synchronize()?;
        Ok(resident)
    }

    /// Queues one step. On return the host panels are free; the product may be running.
    pub fn multiply(&mut self, step: Step<T>) -> Result<()> {
        let (m, n) = (self.a.width, self.b.width);
        let mut queue = || {
            // SAFETY: the lane is waited for below, whatever happens here.
            let (a, b) = unsafe {
                (
                    self.a.place(&self.uploads, step.a, step.depth)?,
                    self.b.place(&self.uploads, step.b, step.depth)?,
                )
            };
            let operands = self.multiplier.choose([a, b])?;
            let c = Window::new(&self.c, n, 0..m, 0..n);
            self.multiplier.queue(c, step.update, operands, 0..m)
        };
        let queued = queue();
        self.uploads.stream().synchronize()?;
        queued
    }

    /// Queues one cuBLAS call on a block of the shares, which must both hold the same k.
    pub fn multiply_block(
        &mut self,
        [rows, cols, ks]: [Range<usize>; 3],
        update: Update,
    ) -> Result<()> {
        let (m, n) = (self.a.width, self.b.width);
        let a = Window::new(&self.a.share, m, ks.clone(), rows.clone());
        let b = Window::new(&self.b.share, n, ks, cols.clone());
        let c = Window::new(&self.c, n, rows, cols);
        self.multiplier.cublas.queue(c, update, a, b)
    }

    /// Each way in which a pair of panels has been multiplied.
    pub fn choices(&self) -> &BTreeSet<Choice> {
        &self.multiplier.choices
    }

    /// Queues filling C with NaN.
    pub fn poison(&mut self) -> Result<()> {
        self.c.poison()
    }

    /// Waits for the products, and copies C to the host.
    pub fn read(&self, c: &mut [T]) -> Result<()> {
        self.c.read(0, c)
    }
}
