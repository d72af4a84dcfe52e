//! A run in which the blocks of one product take the place of each launch.

use designs::{Problem, Shape};
use measure::Result;
use measure::observer::Observer;
use serde::Serialize;
use verify::Operands;
use verify::matrix::Matrix;

use super::blocks::{Blocks, Right, Start, Usage};
use super::view::View;
use crate::matmul::session::Session;
use crate::npu::Launch;

/// How a product of another shape lies on a design.
#[derive(Clone, Copy, Serialize)]
pub struct Fit {
    /// The shape of one launch.
    pub design: Shape,
    /// The launches of one product.
    pub launches: u64,
    /// The share of their multiply-adds that goes to padding.
    pub padding: f64,
}

impl Fit {
    /// For a product of shape `product`.
    pub fn new(design: Shape, product: Shape) -> Self {
        let Usage {
            launches, padding, ..
        } = Usage::of(design, product, 1);
        Self {
            design,
            launches,
            padding,
        }
    }
}

/// The user's product, which no one launch computes.
pub(in crate::matmul) struct Fitted<'a> {
    blocks: Blocks,
    operands: &'a Operands,
    /// What the last product left.
    pub(in crate::matmul) c: Matrix,
}

impl<'a> Fitted<'a> {
    /// `None` if `operands` have the design's own shape.
    pub(in crate::matmul) fn new(design: &Problem, operands: &'a Operands) -> Option<Self> {
        let shape = operands.shape();
        (shape != design.shape).then(|| Self {
            blocks: Blocks::new(),
            operands,
            c: Matrix::zeros(design.dtype_out, shape.m, shape.n),
        })
    }

    /// Poisons C and launches every block. The time is the sum of theirs.
    pub(in crate::matmul) fn launch(
        &mut self,
        session: &mut Session,
        observer: &dyn Observer,
    ) -> Result<Launch> {
        let (a, b) = (View::of(&self.operands.a), View::of(&self.operands.b));
        let dtype = self.c.dtype();
        self.c = verify::poison(dtype, self.c.rows(), self.c.cols());
        let (operands, c) = ((&a, Right::View(&b)), (self.c.bytes_mut(), dtype));
        let ending = self
            .blocks
            .multiply(session, operands, c, Start::CallersC, observer)?;
        Ok(ending.map_or_else(Launch::Unfinished, |usage| Launch::Completed(usage.elapsed)))
    }
}
