//! Finds the k-tile that a device which follows a model left out, or added twice.
//!
//! In a long bf16 sum one k-tile weighs less than the roundings, so statistics cannot show it.
//! The model can: with that k-tile changed, it gives the very values of C.

use std::ops::{Range, RangeInclusive};

use kernels::cpu::gemm::Update;

use super::arithmetic::Arithmetic;
use super::emulation::Panels;
use super::sampling::PATCH_SHARE;
use crate::Operands;
use crate::selection::Block;

/// How many k-tiles are searched. Among fewer, another order of sums can give the same values and
/// the worst-case bound shows a slip anyway. The cost grows with the square of the number.
const K_TILES: RangeInclusive<usize> = 8..=512;

/// A stretch of k that was dropped or doubled.
#[derive(Clone, Debug)]
pub(crate) struct Slip {
    pub(crate) ks: Range<usize>,
    pub(crate) doubled: bool,
}

impl Slip {
    /// The slip with which `arithmetic` best reproduces `actual`, the bf16 values of a small
    /// `block`, if it reproduces nearly all of them and more than it does without a slip.
    pub(crate) fn find(
        operands: &Operands,
        block: &Block,
        arithmetic: Arithmetic,
        actual: &[f32],
    ) -> Option<Self> {
        let (k, step) = (operands.a.cols(), arithmetic.step);
        if !K_TILES.contains(&k.div_ceil(step)) || arithmetic.narrow_terms {
            return None;
        }
        let mut tiles = vec![vec![0.0; block.len()]; k.div_ceil(step)];
        Panels::for_each(operands, block, |panels| {
            let converted = panels.converted(arithmetic);
            let inputs = converted.as_ref().unwrap_or(panels);
            for ks in panels.segments([step; 2]) {
                inputs.multiply(&ks, Update::Accumulate, &mut tiles[ks.start / step]);
            }
        });
        let add = |mut sums: Vec<f32>, terms: &Vec<f32>| {
            (sums.iter_mut().zip(terms)).for_each(|(sum, term)| *sum += term);
            arithmetic.narrowing.all_to_bf16(&mut sums);
            sums
        };
        let hits = |sums: &[f32], rest: &[Vec<f32>]| {
            let sums = rest.iter().fold(sums.to_vec(), add);
            sums.iter().zip(actual).filter(|(a, b)| a == b).count()
        };

        let mut before = vec![0.0; block.len()];
        let (mut best, mut most) = (None, hits(&before, &tiles));
        for (index, terms) in tiles.iter().enumerate() {
            let after = add(before.clone(), terms);
            for (doubled, hits) in [
                (false, hits(&before, &tiles[index + 1..])),
                (true, hits(&after, &tiles[index..])),
            ] {
                if hits > most {
                    let ks = index * step..k.min((index + 1) * step);
                    (best, most) = (Some(Self { ks, doubled }), hits);
                }
            }
            before = after;
        }
        best.filter(|_| most as f64 >= PATCH_SHARE * block.len() as f64)
    }

    /// The terms that the device summed, of `k`, in their order.
    pub(crate) fn terms(&self, k: usize) -> Vec<usize> {
        let Range { start, end } = self.ks;
        match self.doubled {
            true => (0..end).chain(start..k).collect(),
            false => (0..start).chain(end..k).collect(),
        }
    }
}
