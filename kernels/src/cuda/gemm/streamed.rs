//! A product larger than the card: one block of C at a time stays on it while panels pass through.
//!
//! Uploads, products and downloads each have a stream. To spare the memory of a second block, the
//! block leaves in strips: a strip is downloaded as soon as its last product ends, and the next
//! block's first product takes it over as soon as it has left.
#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::ops::Range;

use cudarc::driver::CudaEvent;

use super::card::Window;
use super::lane::{DoubleBuffer, Lane, new_event};
use super::multiplier::Multiplier;
use super::plan::StreamingPlan;
use super::residues::Workspace;
use crate::Scalar;
use crate::cpu::gemm::Update;
use crate::cuda::runtime::{Buffer, Gpu, Result};
use crate::dense::{MatMut, MatRef, runs};
use crate::gemm::{Choice, Extent, Step};

/// More strips shorten the last download, which nothing hides, and make each call smaller.
const STRIPS: usize = 8;
/// Strips start where the kernels' tiles do.
const STRIP_ALIGNMENT: usize = 256;

/// The card's side of a product whose matrices are on the host.
pub struct Streamed<T> {
    gpu: Gpu,
    multiplier: Multiplier<T>,
    uploads: Lane,
    downloads: Lane,
    /// The rows and columns of all of C.
    shape: (usize, usize),
    block: Extent,
    a: DoubleBuffer<T>,
    b: DoubleBuffer<T>,
    c: Buffer<T>,
    /// For each strip of `c`, the end of its last download.
    drained: Vec<CudaEvent>,
}

impl<T: Scalar> Streamed<T> {
    /// Allocates what `plan` says, for a C of `shape` that is not empty.
    pub fn new(
        gpu: &Gpu,
        shape: (usize, usize),
        plan: StreamingPlan,
        workspace: Workspace,
    ) -> Result<Self> {
        let block = plan.block();
        let streamed = Self {
            gpu: gpu.clone(),
            multiplier: Multiplier::new(gpu, (block.m, block.n), workspace)?,
            uploads: Lane::new(gpu)?,
            downloads: Lane::new(gpu)?,
            shape,
            block,
            a: DoubleBuffer::new(gpu, block.m * block.k)?,
            b: DoubleBuffer::new(gpu, block.n * block.k)?,
            c: gpu.zeros(block.m * block.n)?,
            drained: (0..STRIPS).map(|_| new_event(gpu)).collect::<Result<_>>()?,
        };
        // The buffers are cleared on the card's stream, which the first upload does not follow.
        gpu.synchronize()?;
        Ok(streamed)
    }

    /// Each way in which a pair of panels has been multiplied.
    pub fn choices(&self) -> &BTreeSet<Choice> {
        &self.multiplier.choices
    }

    /// Computes one step into `c`, and waits for it. Copies overlap only from pinned memory.
    pub fn multiply(&mut self, step: Step<T>, c: &mut [T]) -> Result<()> {
        let (m, n) = self.shape;
        let a = MatRef::row_major(step.a.values, step.depth, m);
        let b = MatRef::row_major(step.b.values, step.depth, n);
        let Extent {
            m: height,
            n: width,
            ..
        } = self.block;
        let mut blocks = runs(0..m, height)
            .flat_map(|rows| runs(0..n, width).map(move |cols| (rows.clone(), cols)));
        let queued = blocks.try_for_each(|(rows, cols)| {
            let (a, b) = (
                a.block(0..step.depth, rows.clone()),
                b.block(0..step.depth, cols.clone()),
            );
            let corner = &mut c[rows.start * n + cols.start..];
            // SAFETY: both lanes are waited for below, whatever happens here.
            unsafe { self.queue_block(corner, step.update, a, b) }
        });
        let waited = [&self.uploads, &self.downloads].map(|lane| lane.stream().synchronize());
        queued?;
        Ok(waited.into_iter().collect::<std::result::Result<(), _>>()?)
    }

    /// The rows of `a` and `b` are k, and `c` starts at the block's first element.
    ///
    /// # Safety
    /// The three matrices must stay borrowed until both lanes have been waited for.
    unsafe fn queue_block(
        &mut self,
        c: &mut [T],
        update: Update,
        a: MatRef<T>,
        b: MatRef<T>,
    ) -> Result<()> {
        let (m, n, k) = (a.cols(), b.cols(), a.rows());
        let (uploads, downloads, products) = (&self.uploads, &self.downloads, self.gpu.stream());
        let strip_rows = self
            .block
            .m
            .div_ceil(STRIPS)
            .next_multiple_of(STRIP_ALIGNMENT);
        let c_window = |rows: Range<usize>| Window::new(&self.c, self.block.n, rows, 0..n);
        for ks in runs(0..k, self.block.k) {
            // SAFETY: the caller keeps A and B.
            let (a, b) = unsafe {
                (
                    self.a.fill(uploads, a.block(ks.clone(), 0..m))?,
                    self.b.fill(uploads, b.block(ks.clone(), 0..n))?,
                )
            };
            let (first, last) = (ks.start == 0, ks.end == k);
            let panels = [(a, m), (b, n)]
                .map(|(panel, width)| Window::new(panel, width, 0..ks.len(), 0..width));
            let operands = self.multiplier.choose(panels)?;
            let multiply = |rows: Range<usize>| {
                let (c, update) = (c_window(rows.clone()), update.at_depth(ks.start));
                self.multiplier.queue(c, update, operands, rows)
            };
            if !first && !last {
                multiply(0..m)?;
                continue;
            }
            for (rows, drained) in runs(0..m, strip_rows).zip(&self.drained) {
                let (strip, host) = (c_window(rows.clone()), &mut c[rows.start * self.shape.1..]);
                let (shape, strides) = ((rows.len(), n), (self.shape.1, 1));
                if first && update == Update::Accumulate {
                    uploads.stream().wait(drained)?;
                    // SAFETY: the caller keeps C, and this strip's download follows its upload.
                    unsafe { uploads.upload(strip, MatRef::strided(host, shape, strides)) }?;
                    products.join(uploads.stream())?;
                } else if first {
                    products.wait(drained)?;
                }
                multiply(rows)?;
                if last {
                    downloads.stream().join(products)?;
                    // SAFETY: the caller keeps C.
                    unsafe { downloads.download(MatMut::strided(host, shape, strides), strip) }?;
                    drained.record(downloads.stream())?;
                }
            }
        }
        Ok(())
    }
}
