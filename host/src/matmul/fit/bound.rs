//! A B that stays on the device, and the blocks that any B is cut into.

use std::fmt;
use std::ops::Range;

use designs::{Layout, Problem, Shape};
use measure::observer::Observer;
use measure::{Error, Result, memory};

use super::blocks::{Blocks, pieces};
use super::view::View;
use crate::matmul::session::Session;
use crate::npu::Kept;

/// A B that [`Matmul::bind`](crate::Matmul::bind) has put on the device, where it stays until this
/// is dropped.
pub struct BoundB {
    /// The [`Blocks::id`] of those that made it.
    pub(super) owner: u64,
    /// K and N.
    pub(super) shape: [usize; 2],
    /// Column of blocks after column.
    pub(super) blocks: Vec<Kept>,
}

impl BoundB {
    /// Its rows and columns: K and N.
    pub fn sizes(&self) -> (usize, usize) {
        self.shape.into()
    }
}

impl fmt::Debug for BoundB {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "BoundB({:?} in {} blocks)",
            self.shape,
            self.blocks.len()
        )
    }
}

impl Blocks {
    pub(in crate::matmul) fn bind(
        &mut self,
        session: &mut Session,
        b: &View,
        observer: &dyn Observer,
    ) -> Result<BoundB> {
        let problem = session.problem;
        super::blocks::check_type("B", b.dtype(), problem.dtype_in)?;
        if b.matrices() != 1 {
            return Err(Error::input(format!(
                "a bound B is one matrix, but this has shape {:?}",
                b.shape()
            )));
        }
        let (Shape { k, n, .. }, shape) = (problem.shape, [b.rows(), b.cols()]);
        let count = shape[0].div_ceil(k) * shape[1].div_ceil(n);
        memory::require(
            count as f64 * problem.operand_bytes()[1] as f64,
            &format!("a bound B of {} x {}", shape[0], shape[1]),
        )?;
        let mut blocks = Vec::with_capacity(count);
        for cols in pieces(shape[1], n).take(count) {
            for ks in pieces(shape[0], k) {
                observer.checkpoint()?;
                let block = self.block_of_b(&problem, b, ks, cols.clone());
                blocks.push(session.loaded.npu.keep(session.loaded.buffers.b, block)?);
            }
        }
        Ok(BoundB {
            owner: self.id,
            shape,
            blocks,
        })
    }

    /// A block of `b` as the device takes it. Weights kept as N x K need no transposing for a
    /// design whose B is column-major.
    pub(super) fn block_of_b<'a>(
        &'a mut self,
        problem: &Problem,
        b: &View<'a>,
        ks: Range<usize>,
        cols: Range<usize>,
    ) -> &'a [u8] {
        let Shape { k, n, .. } = problem.shape;
        match problem.b_layout {
            Layout::RowMajor => self.padded(b, ks, cols, (k, n)),
            Layout::ColumnMajor => self.padded(&b.clone().transposed(), cols, ks, (n, k)),
        }
    }
}
