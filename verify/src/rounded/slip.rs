//! Finds the k-tile that a device which follows a model left out, or added twice.
//!
//! In a long bf16 sum one k-tile weighs less than the roundings, so statistics cannot show it.
//! The model can: with that k-tile changed, it gives the very values of C.

use std::ops::{Range, RangeInclusive};

use designs::Dtype;
use kernels::cpu::gemm::Update;

use super::arithmetic::Arithmetic;
use super::emulation::Part;
use super::narrowing::accumulate;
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
        let (k, step, len) = (operands.a.cols(), arithmetic.step, block.len());
        if !K_TILES.contains(&k.div_ceil(step)) || arithmetic.span < k {
            return None;
        }
        let (terms, mut tiles) = (arithmetic.terms(k), vec![vec![0.0; len]; k.div_ceil(step)]);
        Part(operands, block, Dtype::Bf16).panels(&terms, |panels| {
            let converted = panels.converted(&arithmetic);
            let inputs = converted.as_ref().unwrap_or(panels);
            for ks in panels.segments(&[step]) {
                inputs.multiply(&ks, Update::Accumulate, &mut tiles[ks.start / step]);
            }
        });
        // The sums without a slip, then for each k-tile those without it and those with it twice.
        let (mut sums, narrowing) = (vec![0.0; len], Some(arithmetic.narrowing));
        for tile in &tiles {
            let dropped = sums[..len].to_vec();
            (sums.chunks_mut(len)).for_each(|sums| accumulate(sums, tile, narrowing));
            let mut doubled = sums[..len].to_vec();
            accumulate(&mut doubled, tile, narrowing);
            sums.extend(dropped.into_iter().chain(doubled));
        }
        let hits = |sums: &[f32]| sums.iter().zip(actual).filter(|(a, b)| a == b).count();
        let (best, most) =
            (sums.chunks(len).map(hits).enumerate().rev()).max_by_key(|&(_, hits)| hits)?;
        let start = terms[best.checked_sub(1)? / 2 * step];
        (most as f64 >= PATCH_SHARE * len as f64).then(|| Self {
            ks: start..k.min(start + step),
            doubled: best % 2 == 0,
        })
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
