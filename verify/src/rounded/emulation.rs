//! Computes blocks of C as a modelled device would.

use std::ops::Range;

use designs::Dtype;
use kernels::cpu::gemm::{Threads, Update, multiply};
use kernels::dense::{MatMut, MatRef};
use rayon::prelude::*;

use super::arithmetic::Arithmetic;
use super::limits::Sums;
use super::narrowing::{Panel, accumulate, flushed};
use crate::Operands;
use crate::matrix::Matrix;
use crate::selection::{Block, all, assemble, from_floats, select_floats};
use crate::simd::each;

/// The side of a block whose running sums stay in the second-level cache.
pub(super) const BLOCK_SIDE: usize = 96;

/// The k of A and B that are converted at a time; a multiple of bfp16's block.
const DEPTH: usize = 256;

/// A block of the product of some operands, and C's type.
#[derive(Clone, Copy)]
pub(super) struct Part<'a>(pub &'a Operands, pub &'a Block, pub Dtype);

/// `DEPTH` columns of a block's rows of A, and those rows of its columns of B.
#[derive(Default)]
pub(super) struct Panels {
    pub(super) a: Vec<f32>,
    pub(super) b: Vec<f32>,
    /// Their places in the order of summation.
    pub(super) ks: Range<usize>,
}

impl Panels {
    /// Moves on to the terms `ks`.
    fn load(&mut self, Part(operands, block, _): Part, ks: &[usize]) {
        self.ks = self.ks.end..self.ks.end + ks.len();
        select_floats(&operands.a, &block.rows, ks, &mut self.a);
        select_floats(&operands.b, ks, &block.cols, &mut self.b);
    }

    pub(super) fn map(&self, convert: impl Fn(Panel, &[f32]) -> Vec<f32>) -> Self {
        let (ks, width) = (self.ks.clone(), self.b.len() / self.ks.len());
        let a = convert(Panel::A { width: ks.len() }, &self.a);
        let b = convert(Panel::B { width }, &self.b);
        Self { a, b, ks }
    }

    /// The inputs as `arithmetic` multiplies them, if it changes them.
    pub(super) fn converted(&self, arithmetic: &Arithmetic) -> Option<Self> {
        match arithmetic.bfp16 {
            Some(narrowing) => Some(self.map(|panel, values| panel.to_bfp16(values, narrowing))),
            None => (arithmetic.flushes).then(|| self.map(|_, values| each(values, flushed))),
        }
    }

    /// Cuts the panels' k at every multiple of any of `steps`.
    pub(super) fn segments(&self, steps: &[usize]) -> impl Iterator<Item = Range<usize>> {
        let (mut start, end) = (self.ks.start, self.ks.end);
        std::iter::from_fn(move || {
            let next = |step: &usize| (start - start % step).saturating_add(*step);
            let segment = start..steps.iter().map(next).fold(end, usize::min);
            start = segment.end;
            (!segment.is_empty()).then_some(segment)
        })
    }

    pub(super) fn multiply(&self, ks: &Range<usize>, update: Update, sums: &mut [f32]) {
        let depth = self.ks.len();
        let (rows, cols) = (self.a.len() / depth, self.b.len() / depth);
        let ks = ks.start - self.ks.start..ks.end - self.ks.start;
        let a = MatRef::row_major(&self.a, rows, depth).block(0..rows, ks.clone());
        let b = MatRef::row_major(&self.b, depth, cols).block(ks, 0..cols);
        let sums = MatMut::row_major(sums, rows, cols);
        multiply(sums, update, a, b, Threads::One);
    }
}

impl Part<'_> {
    pub(super) fn k(self) -> usize {
        self.0.a.cols()
    }

    pub(super) fn zeros(self) -> Vec<f32> {
        vec![0.0; self.1.len()]
    }

    pub(super) fn panels(self, terms: &[usize], mut visit: impl FnMut(&Panels)) {
        let mut panels = Panels::default();
        for ks in terms.chunks(DEPTH) {
            panels.load(self, ks);
            visit(&panels);
        }
    }

    /// The block as each of `kin` gives it, from one product, which also goes into `exact`.
    /// Without that, the inputs are taken to be converted already.
    pub(super) fn run(self, kin: &[Arithmetic], mut exact: Option<&mut Sums>) -> Vec<Vec<f32>> {
        let (first, k, narrows) = (kin[0], self.k(), self.2 == Dtype::Bf16);
        let worst = exact.as_ref().and_then(|exact| exact.worst);
        let steps = [first.step, first.span, worst.map_or(k, |worst| worst.step)];
        let [mut sums, mut totals] = [(); 2].map(|()| vec![self.zeros(); kin.len()]);
        let mut terms = self.zeros();
        self.panels(&first.terms(k), |panels| {
            let converted = exact.as_ref().and_then(|_| panels.converted(&first));
            for ks in panels.segments(&steps) {
                panels.multiply(&ks, Update::Overwrite, &mut terms);
                exact.iter_mut().for_each(|sums| sums.add(&terms));
                if let Some(inputs) = &converted {
                    inputs.multiply(&ks, Update::Overwrite, &mut terms);
                }
                for ((model, sums), total) in kin.iter().zip(&mut sums).zip(&mut totals) {
                    let (of_sum, of_total) = model.stores(ks.end, k);
                    model.add_drift(sums, &terms, ks.len());
                    accumulate(sums, &terms, of_sum.filter(|_| narrows));
                    if model.joins(ks.end, k) {
                        accumulate(total, sums, of_total.filter(|_| narrows));
                        sums.fill(0.0);
                    }
                }
            }
        });
        if first.span < k { totals } else { sums }
    }

    /// The block as each of `models` gives it. Neighbours share their inputs where they can.
    pub(super) fn model(self, models: &[Arithmetic]) -> Vec<Vec<f32>> {
        let (rows, k, cols) = (self.1.rows.len(), self.k(), self.1.cols.len());
        let (block, ks) = (Block::spanning(0..rows, 0..cols), all(k));
        let alike = |models: &[Arithmetic]| {
            let mut whole = Panels::default();
            whole.load(self, &ks);
            let Panels { a, b, .. } = whole.converted(&models[0]).unwrap_or(whole);
            let (a, b) = (Matrix::new(rows, k, a), Matrix::new(k, cols, b));
            let part = Part(&Operands { a, b }, &block, self.2);
            let kin = models.par_chunk_by(Arithmetic::is_kin);
            Vec::from_par_iter(kin.flat_map_iter(|kin| part.run(kin, None)))
        };
        let same_inputs = models.chunk_by(|one, other| one.inputs() == other.inputs());
        same_inputs.flat_map(alike).collect()
    }
}

/// The elements of `block` as a device that follows `model` writes them, on every thread.
pub(crate) fn emulate(of: &Operands, block: &Block, model: Arithmetic, dtype: Dtype) -> Matrix {
    let pieces = Vec::from_iter(block.pieces(BLOCK_SIDE));
    let run = |piece| Sums::of(Part(of, piece, dtype), model, None).1;
    let values = assemble(block, BLOCK_SIDE, pieces.par_iter().map(run).collect());
    from_floats(dtype, block.rows.len(), block.cols.len(), values)
}
