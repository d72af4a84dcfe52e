//! The innermost loop of the integer product: all that differs between instruction sets.

#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

use bytemuck::{Pod, cast_slice};

use super::Update;
use super::packing::{LANES, Line, PackedRow, WORDS};
use crate::cpu::isa::{CACHE_LINE, Isa, Level, prefetch};
use crate::dense::MatMut;

/// How far ahead of its use B is prefetched, in words.
const AHEAD: usize = 6;

/// A routine that this CPU can run, and the form in which it takes its operands.
#[derive(Clone, Copy)]
pub(super) struct Kernel {
    /// The rows of a tile.
    pub rows: usize,
    /// Its columns.
    pub cols: usize,
    /// The columns of packed B that fill about half of the L2 cache of such CPUs.
    pub width: usize,
    /// The consecutive k in a word: 2 signed halves, or 4 bytes, which in A are unsigned.
    pub group: usize,
    routine: unsafe fn(Tile),
}

/// The work of one call: C gets `start + a * b`, shifted left.
pub(super) struct Tile<'a> {
    pub c: MatMut<'a, i32>,
    pub update: Update,
    pub shift: u32,
    pub start: &'a [Line],
    pub a: &'a [PackedRow],
    /// The word at which the rows of `a` begin.
    pub first_word: usize,
    pub b: &'a [Line],
    pub wanted: Wanted,
}

/// Memory that is read soon, and so is prefetched during a tile: as many rows as the tile has.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    pub start: *const u8,
    pub row_stride: usize,
    /// The bytes to move along the rows for every [`LANES`] words.
    pub step: usize,
}

impl Kernel {
    /// The fastest for operands that are both `bytes`, or not.
    pub(super) fn new(isa: Isa, bytes: bool) -> Self {
        let (rows, cols, width, group, routine): (_, _, _, _, unsafe fn(Tile)) =
            match (isa.level(), bytes) {
                #[cfg(target_arch = "x86_64")]
                (Level::Vnni, true) => (8, 48, 288, 4, vnni_bytes),
                #[cfg(target_arch = "x86_64")]
                (Level::Vnni, false) => (8, 48, 288, 2, vnni),
                #[cfg(target_arch = "x86_64")]
                (Level::Avx512, _) => (8, 48, 288, 2, avx512),
                #[cfg(target_arch = "x86_64")]
                (Level::Avx2, _) => (6, 16, 144, 2, avx2),
                (Level::Portable, _) => (2, 16, 96, 2, portable),
            };
        Self {
            rows,
            cols,
            width,
            group,
            routine,
        }
    }

    pub(super) fn multiply(self, tile: Tile) {
        // SAFETY: the routine was chosen for an `Isa`, whose instructions the CPU has.
        unsafe { (self.routine)(tile) }
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512bw,avx512vnni")]
fn vnni_bytes(tile: Tile) {
    multiply::<_, 8, 3>(tile, |sums, a, b| {
        _mm512_dpbusd_epi32(sums, _mm512_set1_epi32(a), b)
    });
}

/// 24 of the 32 registers hold sums.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512bw,avx512vnni")]
fn vnni(tile: Tile) {
    multiply::<_, 8, 3>(tile, |sums, a, b| {
        _mm512_dpwssd_epi32(sums, _mm512_set1_epi32(a), b)
    });
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512bw")]
fn avx512(tile: Tile) {
    multiply::<_, 8, 3>(tile, |sums, a, b| {
        _mm512_add_epi32(sums, _mm512_madd_epi16(_mm512_set1_epi32(a), b))
    });
}

/// 12 of the 16 registers hold sums.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn avx2(tile: Tile) {
    multiply::<_, 6, 2>(tile, |sums, a, b| {
        _mm256_add_epi32(sums, _mm256_madd_epi16(_mm256_set1_epi32(a), b))
    });
}

/// Compilers vectorise the shifts, where they would not vectorise a cast to i16 pairs.
fn portable(tile: Tile) {
    multiply::<_, 2, 1>(tile, |mut sums: [i32; 16], a, b| {
        let low = |pair: i32| (pair << 16) >> 16;
        for (sum, b) in sums.iter_mut().zip(b) {
            *sum = sum.wrapping_add((low(a) * low(b)).wrapping_add((a >> 16) * (b >> 16)));
        }
        sums
    });
}

/// Holds `ROWS` by `VECTORS` vectors `V` of sums in registers. `dot(sums, a, b)` adds to each lane
/// the dot product of the word `a` and that lane's word in `b`.
///
/// Prefetches are spread over the loop: all at once, their misses would hold up the loads of B.
#[inline(always)]
fn multiply<V: Pod, const ROWS: usize, const VECTORS: usize>(
    mut tile: Tile,
    dot: impl Fn(V, i32, V) -> V,
) {
    let lines = |lines| cast_slice::<Line, V>(lines).as_chunks::<VECTORS>().0;
    let (a, b) = (&tile.a[..ROWS], lines(tile.b));
    assert!(tile.first_word <= WORDS && b.len() <= WORDS - tile.first_word);
    let (c, c_stride) = (tile.c.as_mut_ptr(), tile.c.strides().0);
    let mut wanted = tile.wanted;
    let mut sums = [lines(tile.start)[0]; ROWS];
    for (turn, b) in b.chunks(LANES).enumerate() {
        if turn < ROWS {
            // One more element, because a row need not start on a cache line.
            let len = size_of::<[V; VECTORS]>() / size_of::<i32>() + 1;
            prefetch(c.wrapping_add(turn.wrapping_mul(c_stride)), len);
        }
        let mut address = wanted.start;
        for _ in 0..ROWS {
            prefetch(address, 1);
            address = address.wrapping_add(wanted.row_stride);
        }
        wanted.start = wanted.start.wrapping_add(wanted.step);
        for (word, line) in (tile.first_word + turn * LANES..).zip(b) {
            // Wide tiles outrun the hardware's prefetching.
            if size_of_val(line) > CACHE_LINE {
                prefetch(std::ptr::from_ref(line).wrapping_add(AHEAD), 1);
            }
            for row in 0..ROWS {
                // SAFETY: the assertion above keeps `word` below `WORDS`.
                let a = unsafe { *a[row].0.get_unchecked(word) };
                for vector in 0..VECTORS {
                    sums[row][vector] = dot(sums[row][vector], a, line[vector]);
                }
            }
        }
    }
    store(tile, &{ sums });
}

/// Writes the part of a tile that lies inside C.
#[inline(always)]
fn store<V: Pod, const VECTORS: usize>(tile: Tile, sums: &[[V; VECTORS]]) {
    let (mut c, update, shift) = (tile.c, tile.update, tile.shift);
    let write = |out: &mut i32, sum: i32| update.apply(out, sum.wrapping_shl(shift));
    for (row, line) in sums.iter().enumerate().take(c.rows()) {
        let sums: &[i32] = cast_slice(line);
        match c.dense_row(row) {
            Some(out) if out.len() == sums.len() => {
                (out.iter_mut().zip(sums)).for_each(|(out, &sum)| write(out, sum));
            }
            _ => (0..c.cols()).for_each(|col| write(c.at(row, col), sums[col])),
        }
    }
}
