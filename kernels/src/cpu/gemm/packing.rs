//! Copies blocks of the integer operands into the form that the tiles read: 32-bit words, each of
//! two or four consecutive k, as `vpdpwssd` and `vpdpbusd` take them.
//!
//! A 32-bit element is `low + high * 2^16`, and all its low halves come before its high ones.

use bytemuck::{Pod, Zeroable, cast_slice_mut};

use super::factor::Factor;
use super::tile::Kernel;
use crate::cpu::isa::{Isa, prefetch};
use crate::dense::MatRef;

/// The most words of a row of A, or of a column of B, that are packed at a time.
pub(super) const WORDS: usize = 512;

/// The words in a cache line.
pub(super) const LANES: usize = 16;

/// How many rows of B ahead of their packing they are prefetched.
const AHEAD: usize = 12;

/// What makes a byte of A unsigned.
const BIAS: i32 = 128;

/// A row of A. The extra cache line spreads a tile's rows over the cache's sets.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct PackedRow(pub [i32; WORDS], [i32; LANES]);

/// A word from each of 16 columns of B.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Line([i32; LANES]);

/// The low half counts as signed, so the high half takes a carry when that is negative.
#[inline(always)]
fn high_half(value: i32) -> i32 {
    value.wrapping_add(0x8000) >> 16
}

/// Copies rows. What follows them is stale: it meets zeros in B, or gives sums that are not stored.
pub(super) fn pack_a(isa: Isa, kernel: Kernel, packed: &mut [PackedRow], a: Factor) {
    match a {
        Factor::I8(a) if kernel.group == 4 => {
            copy_rows(isa, packed, 0, a, |value| (i32::from(value) + BIAS) as u8);
        }
        Factor::I8(a) => copy_rows(isa, packed, 0, a, i16::from),
        Factor::I16(a) => copy_rows(isa, packed, 0, a, |value| value),
        Factor::I32(a) => {
            let high = a.cols().div_ceil(2);
            copy_rows(isa, packed, 0, a, |value| value as i16);
            copy_rows(isa, packed, high, a, |value| high_half(value) as i16);
        }
    }
}

fn copy_rows<T: Copy, U: Pod>(
    isa: Isa,
    packed: &mut [PackedRow],
    first_word: usize,
    a: MatRef<T>,
    convert: impl Fn(T) -> U,
) {
    for (row, packed) in packed[..a.rows()].iter_mut().enumerate() {
        let packed = &mut cast_slice_mut(&mut packed.0[first_word..])[..a.cols()];
        match a.dense_row(row) {
            Some(values) => isa.run(
                #[inline(always)]
                || (packed.iter_mut().zip(values)).for_each(|(to, &from)| *to = convert(from)),
            ),
            None => (0..a.cols()).for_each(|k| packed[k] = convert(a.at(row, k))),
        }
    }
}

/// A block of B, as a strip for each tile's columns.
pub(super) struct PackedB {
    lines: Vec<Line>,
    /// What each column's sums start from, which cancels the bias of A's bytes.
    starts: Vec<Line>,
    /// The lines across a strip.
    across: usize,
    /// The words down one half of a strip.
    words: usize,
    strips: usize,
}

impl PackedB {
    /// Room for blocks no larger than `b`.
    pub(super) fn new(kernel: Kernel, b: Factor) -> Self {
        let across = b.cols().next_multiple_of(kernel.cols) / LANES;
        let down = b.rows().div_ceil(kernel.group) * b.halves();
        Self {
            lines: vec![Line::zeroed(); across * down],
            starts: vec![Line::zeroed(); across],
            across: kernel.cols / LANES,
            words: 0,
            strips: 0,
        }
    }

    /// The lines of a strip's low (0) or high (1) halves, and the start of its sums.
    pub(super) fn strip(&self, strip: usize, half: usize) -> (&[Line], &[Line]) {
        let len = self.words * self.across;
        let lines = &self.lines[(half * self.strips + strip) * len..][..len];
        (lines, &self.starts[strip * self.across..][..self.across])
    }

    pub(super) fn pack(&mut self, isa: Isa, kernel: Kernel, b: Factor) {
        self.words = b.rows().div_ceil(kernel.group);
        self.strips = b.cols().div_ceil(kernel.cols);
        match b {
            Factor::I8(b) if kernel.group == 4 => {
                self.interleave::<_, 4>(isa, 0, b, i32::from);
                self.cancel_bias(isa);
            }
            Factor::I8(b) => self.interleave::<_, 2>(isa, 0, b, i32::from),
            Factor::I16(b) => self.interleave::<_, 2>(isa, 0, b, i32::from),
            Factor::I32(b) => {
                self.interleave::<_, 2>(isa, 0, b, |value| value);
                self.interleave::<_, 2>(isa, 1, b, high_half);
            }
        }
    }

    /// A word's k past the last are zero. Lanes past the last column are stale, and give sums that
    /// are not stored.
    fn interleave<T: Copy, const GROUP: usize>(
        &mut self,
        isa: Isa,
        half: usize,
        b: MatRef<T>,
        part: impl Fn(T) -> i32,
    ) {
        let bits = 32 / GROUP;
        let placed = |value: T, k: usize| (part(value) & ((1 << bits) - 1)) << (bits * k);
        let (across, words) = (self.across, self.words);
        let lines = &mut self.lines[half * self.strips * words * across..];
        let whole_words = b.dense_row(0).map_or(0, |_| b.rows() / GROUP);
        let whole_lines = b.cols() / LANES;
        isa.run(
            #[inline(always)]
            || {
                for word in 0..whole_words {
                    let mut rows: [&[[T; LANES]]; GROUP] = [&[]; GROUP];
                    for (k, row) in (word * GROUP..).zip(&mut rows) {
                        // The rows are too short, and too far apart, for the hardware to see them coming.
                        let later = (k + AHEAD).wrapping_mul(b.strides().0);
                        prefetch(b.as_ptr().wrapping_add(later), b.cols() + 1);
                        *row = &b.dense_row(k).unwrap_or_default().as_chunks().0[..whole_lines];
                    }
                    let (mut first, mut place) = (word * across, 0);
                    for index in 0..whole_lines {
                        let mut line = [0; LANES];
                        for (k, row) in rows.iter().enumerate() {
                            for lane in 0..LANES {
                                line[lane] |= placed(row[index][lane], k);
                            }
                        }
                        lines[first + place] = Line(line);
                        place += 1;
                        if place == across {
                            (first, place) = (first + words * across, 0);
                        }
                    }
                }
            },
        );
        // The edges, and all of a B whose rows are not dense.
        for col in 0..b.cols() {
            let index = col / LANES;
            let strip = &mut lines[index / across * words * across + index % across..];
            let done = if index < whole_lines { whole_words } else { 0 };
            let column = b.transposed().dense_row(col).unwrap_or_default();
            let groups = column.as_chunks::<GROUP>().0;
            for word in done..words {
                strip[word * across].0[col % LANES] = match groups.get(word) {
                    Some(group) => (0..GROUP).fold(0, |word, k| word | placed(group[k], k)),
                    None => (word * GROUP..b.rows())
                        .take(GROUP)
                        .fold(0, |word, k| word | placed(b.at(k, col), k % GROUP)),
                };
            }
        }
    }

    fn cancel_bias(&mut self, isa: Isa) {
        let strips = self.lines.chunks(self.words * self.across);
        for (strip, starts) in strips.zip(self.starts.chunks_mut(self.across)) {
            for (place, start) in starts.iter_mut().enumerate() {
                isa.run(
                    #[inline(always)]
                    || {
                        let mut sums = [0i32; LANES];
                        for line in strip[place..].iter().step_by(self.across) {
                            for (sum, word) in sums.iter_mut().zip(line.0) {
                                for shift in [0, 8, 16, 24] {
                                    *sum = sum.wrapping_add((word << shift) >> 24);
                                }
                            }
                        }
                        *start = Line(sums.map(|sum| -BIAS * sum));
                    },
                );
            }
        }
    }
}
