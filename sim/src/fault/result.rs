//! C in its host buffer, addressed by element and by tile, for the faults that rearrange it.

use designs::{Dtype, Layout, Shape};
use half::bf16;

use crate::StockKernel;

/// A rectangle of C: its first row and column, and its size.
#[derive(Clone, Copy)]
pub(super) struct Block {
    pub(super) corner: [usize; 2],
    pub(super) size: [usize; 2],
}

pub(super) struct Product<'a> {
    pub(super) bytes: &'a mut [u8],
    pub(super) shape: Shape,
    pub(super) kernel: &'a StockKernel,
}

impl Product<'_> {
    pub(super) fn tiles(&self) -> usize {
        self.shape.m / self.kernel.tile.m * (self.shape.n / self.kernel.tile.n)
    }

    /// The tile with this number, counted row by row.
    pub(super) fn tile(&self, number: usize) -> Block {
        let Shape { m, n, .. } = self.kernel.tile;
        let across = self.shape.n / n;
        Block {
            corner: [number / across * m, number % across * n],
            size: [m, n],
        }
    }

    /// Fills `block` from the block at `corner` of `source`, which is laid out like C.
    pub(super) fn copy(&mut self, block: Block, source: &[u8], corner: [usize; 2]) {
        let (along, pitch) = match self.kernel.c_layout {
            Layout::RowMajor => (1, self.shape.n),
            Layout::ColumnMajor => (0, self.shape.m),
        };
        let width = self.kernel.dtype_out.bytes();
        let start =
            |corner: [usize; 2], line| ((corner[1 - along] + line) * pitch + corner[along]) * width;
        let length = block.size[along] * width;
        for line in 0..block.size[1 - along] {
            self.bytes[start(block.corner, line)..][..length]
                .copy_from_slice(&source[start(corner, line)..][..length]);
        }
    }

    pub(super) fn elements(&mut self) -> impl ExactSizeIterator<Item = Element<'_>> {
        let dtype = self.kernel.dtype_out;
        self.bytes
            .chunks_exact_mut(dtype.bytes())
            .map(move |bytes| Element { bytes, dtype })
    }
}

/// One element of C.
pub(super) struct Element<'a> {
    pub(super) bytes: &'a mut [u8],
    dtype: Dtype,
}

impl Element<'_> {
    pub(super) fn get(&self) -> f64 {
        // Aligned to the top of a word, bf16 is an f32 and an integer keeps its sign.
        let mut word = [0; 4];
        word[4 - self.bytes.len()..].copy_from_slice(self.bytes);
        if self.dtype.is_float() {
            f32::from_le_bytes(word).into()
        } else {
            (i32::from_le_bytes(word) >> (32 - 8 * self.bytes.len())).into()
        }
    }

    /// Stores the nearest value; integers wrap.
    pub(super) fn set(&mut self, value: f64) {
        let bits = match self.dtype {
            Dtype::Bf16 => bf16::from_f64(value).to_bits().into(),
            Dtype::F32 => (value as f32).to_bits(),
            _ => value.round() as i64 as u32,
        };
        self.bytes
            .copy_from_slice(&bits.to_le_bytes()[..self.dtype.bytes()]);
    }
}

/// Writes to `to` the transpose of `from`, which has `lines` lines of `width`-byte elements.
pub(super) fn transpose(from: &[u8], lines: usize, width: usize, to: &mut [u8]) {
    for (line, elements) in from.chunks_exact(from.len() / lines).enumerate() {
        let places = to.chunks_exact_mut(width).skip(line).step_by(lines);
        for (place, element) in places.zip(elements.chunks_exact(width)) {
            place.copy_from_slice(element);
        }
    }
}
