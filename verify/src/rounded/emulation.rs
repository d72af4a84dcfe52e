//! Computes blocks of C as a modelled device would.

use std::ops::Range;

use designs::Dtype;
use kernels::cpu::gemm::{Threads, Update, multiply};
use kernels::dense::{MatMut, MatRef};
use rayon::prelude::*;

use super::arithmetic::{Arithmetic, BF16_ULP, Panel};
use crate::Operands;
use crate::matrix::Matrix;
use crate::selection::{Block, from_floats, select_floats};
use crate::simd::vectorised;

/// The side of a block whose running sums stay in the second-level cache.
pub(super) const BLOCK_SIDE: usize = 96;

/// The k of A and B that are converted at a time; a multiple of bfp16's block.
const DEPTH: usize = 256;

/// `DEPTH` columns of a block's rows of A, and those rows of its columns of B.
#[derive(Default)]
pub(super) struct Panels {
    a: Vec<f32>,
    b: Vec<f32>,
    pub(super) ks: Range<usize>,
}

impl Panels {
    pub(super) fn for_each(operands: &Operands, block: &Block, mut visit: impl FnMut(&Self)) {
        let (k, mut panels) = (operands.a.cols(), Self::default());
        for start in (0..k).step_by(DEPTH) {
            panels.ks = start..k.min(start + DEPTH);
            let ks: Vec<usize> = panels.ks.clone().collect();
            select_floats(&operands.a, &block.rows, &ks, &mut panels.a);
            select_floats(&operands.b, &ks, &block.cols, &mut panels.b);
            visit(&panels);
        }
    }

    pub(super) fn map(&self, convert: impl Fn(Panel, &[f32]) -> Vec<f32>) -> Self {
        let depth = self.ks.len();
        Self {
            a: convert(Panel::A { width: depth }, &self.a),
            b: convert(
                Panel::B {
                    width: self.b.len() / depth,
                },
                &self.b,
            ),
            ks: self.ks.clone(),
        }
    }

    /// The inputs as `arithmetic` multiplies them, if it changes them.
    pub(super) fn converted(&self, arithmetic: Arithmetic) -> Option<Self> {
        (arithmetic.bfp16)
            .then(|| self.map(|panel, values| panel.to_bfp16(values, arithmetic.narrowing)))
    }

    /// Cuts the panels' k at every multiple of either step.
    pub(super) fn segments(&self, steps: [usize; 2]) -> impl Iterator<Item = Range<usize>> {
        let (mut start, end) = (self.ks.start, self.ks.end);
        std::iter::from_fn(move || {
            let next = |step: usize| (start - start % step).saturating_add(step);
            let segment = start..next(steps[0]).min(next(steps[1])).min(end);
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
        multiply(
            MatMut::row_major(sums, rows, cols),
            update,
            a,
            b,
            Threads::One,
        );
    }
}

/// A block of C inside a modelled device.
pub(super) struct Modelled {
    pub(super) arithmetic: Arithmetic,
    pub(super) narrows: bool,
    pub(super) k: usize,
    pub(super) sums: Vec<f32>,
    /// An ulp for each step so small beside its sum that the accumulator's own rounding, which
    /// is not documented, decides the outcome.
    pub(super) doubt: Vec<f32>,
}

impl Modelled {
    pub(super) fn new(arithmetic: Arithmetic, dtype_out: Dtype, k: usize, len: usize) -> Self {
        let (sums, doubt) = (vec![0.0; len], vec![0.0; len]);
        Self {
            arithmetic,
            narrows: dtype_out == Dtype::Bf16,
            k,
            sums,
            doubt,
        }
    }

    pub(super) fn of(
        operands: &Operands,
        block: &Block,
        arithmetic: Arithmetic,
        dtype_out: Dtype,
    ) -> Self {
        let mut modelled = Self::new(arithmetic, dtype_out, operands.a.cols(), block.len());
        let mut terms = vec![0.0; block.len()];
        Panels::for_each(operands, block, |panels| {
            let converted = panels.converted(arithmetic);
            for ks in panels.segments([arithmetic.step; 2]) {
                converted
                    .as_ref()
                    .unwrap_or(panels)
                    .multiply(&ks, Update::Overwrite, &mut terms);
                modelled.add(&mut terms, ks.end);
            }
        });
        modelled
    }

    /// Adds `terms`, the products up to k = `end`.
    pub(super) fn add(&mut self, terms: &mut [f32], end: usize) {
        let Arithmetic {
            step,
            narrowing,
            narrow_terms,
            ..
        } = self.arithmetic;
        let stores = self.narrows && (end.is_multiple_of(step) || end == self.k);
        let ulp = if stores { BF16_ULP } else { 0.0 };
        if narrow_terms {
            narrowing.all_to_bf16(terms);
        }
        vectorised(
            #[inline(always)]
            || {
                for ((sum, doubt), &term) in self.sums.iter_mut().zip(&mut self.doubt).zip(&*terms)
                {
                    let is_absorbed = (term != 0.0) & (term.abs() * 65536.0 < sum.abs());
                    *doubt += if is_absorbed { ulp * sum.abs() } else { 0.0 };
                    *sum += term;
                }
            },
        );
        if stores {
            narrowing.all_to_bf16(&mut self.sums);
        }
    }
}

/// The elements of `block` as a device with this arithmetic writes them, on every thread.
pub(crate) fn emulate(
    operands: &Operands,
    block: &Block,
    arithmetic: Arithmetic,
    dtype_out: Dtype,
) -> Matrix {
    let (rows, cols) = (block.rows.len(), block.cols.len());
    let mut values = vec![0.0; block.len()];
    let bands = values
        .par_chunks_mut(BLOCK_SIDE * cols)
        .zip(block.rows.par_chunks(BLOCK_SIDE));
    bands.for_each(|(band, rows)| {
        for (index, piece) in block.cols.chunks(BLOCK_SIDE).enumerate() {
            let piece = Block {
                rows: rows.to_vec(),
                cols: piece.to_vec(),
            };
            let sums = Modelled::of(operands, &piece, arithmetic, dtype_out).sums;
            for (line, sums) in band.chunks_mut(cols).zip(sums.chunks(piece.cols.len())) {
                line[index * BLOCK_SIDE..][..sums.len()].copy_from_slice(sums);
            }
        }
    });
    from_floats(dtype_out, rows, cols, values)
}
