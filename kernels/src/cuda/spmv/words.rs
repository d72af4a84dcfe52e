//! What the layouts are built from: the matrix and their own data as untyped 32-bit words, so
//! that one builder serves every precision.

use bytemuck::Pod;

use super::method::WARP;
use crate::Scalar;
use crate::csr::{Csr, Pattern};
use crate::cuda::runtime::{Buffer, Gpu, Result};

/// `GROUP` of `stream.cuh`: the steps that a lane loads at once.
pub(super) const GROUP: usize = 4;
/// The words of one 128-byte cache line, the unit in which layouts give their positions.
pub(super) const LINE_WORDS: usize = 32;

/// A matrix of any precision.
#[derive(Clone, Copy)]
pub(super) struct Entries<'a> {
    pub(super) pattern: &'a Pattern,
    pub(super) values: &'a [u32],
    /// The size of one value: 1, 2 or 4.
    pub(super) value_words: usize,
}

impl<'a> Entries<'a> {
    pub(super) fn of<T: Scalar>(matrix: &'a Csr<T>) -> Self {
        Self {
            pattern: matrix.pattern(),
            values: bytemuck::cast_slice(matrix.values()),
            value_words: size_of::<T>() / 4,
        }
    }

    /// Copies the value of `entry` to its place in the array `to`.
    #[inline]
    pub(super) fn copy(&self, entry: usize, to: &mut [u32], at: Position) {
        let words = self.value_words;
        let (from, place) = (entry * words, at.place(4 / words) * words);
        match words {
            1 => to[place] = self.values[from],
            2 => to[place..place + 2].copy_from_slice(&self.values[from..from + 2]),
            _ => to[place..place + 4].copy_from_slice(&self.values[from..from + 4]),
        }
    }
}

/// One lane's element at one step, in an array of `steps` steps.
#[derive(Clone, Copy)]
pub(super) struct Position {
    pub(super) step: usize,
    pub(super) lane: usize,
    pub(super) steps: usize,
}

impl Position {
    /// The index where `together` elements of a lane, a power of two, make one load. Steps after
    /// the last whole group lie one after another.
    #[inline]
    pub(super) fn place(self, together: usize) -> usize {
        if self.step >= self.steps - self.steps % GROUP {
            return self.step * WARP + self.lane;
        }
        let within = self.step & (together - 1);
        (self.step - within) * WARP + self.lane * together + within
    }
}

/// Appends `len` zeros of type `T`, in whole words, and returns them.
pub(super) fn extend<T: Pod>(words: &mut Vec<u32>, len: usize) -> &mut [T] {
    let start = words.len();
    words.resize(start + (len * size_of::<T>()).div_ceil(4), 0);
    bytemuck::cast_slice_mut(&mut words[start..])
}

/// Puts `parts` on the card one after another, each from the start of a cache line. Returns the
/// line at which each starts.
pub(super) fn upload(gpu: &Gpu, parts: &[&[u32]]) -> Result<(Buffer<u32>, Vec<u32>)> {
    let padded = |part: &&[u32]| part.len().next_multiple_of(LINE_WORDS);
    let mut buffer = gpu.zeros(parts.iter().map(padded).sum())?;
    let (mut starts, mut start) = (Vec::new(), 0);
    for part in parts {
        buffer.write(start, part)?;
        starts.push((start / LINE_WORDS) as u32);
        start += padded(part);
    }
    Ok((buffer, starts))
}
