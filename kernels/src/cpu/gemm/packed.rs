//! The serial integer product, blocked for the caches and generic over the vector instructions.
//!
//! Both operands are packed as pairs of consecutive k, the form that `pmaddwd` and `vpdpwssd` take.
//! A few rows of A stay in L1 while a block of B streams past them from L2. Everything is inlined
//! into the entry points in `isa`, and so is compiled once for each instruction set.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::integer::{Product, TILE_MULTIPLE};
use super::isa::{CACHE_LINE, prefetch};
use super::{Update, thin};
use crate::dense::{MatMut, MatRef, runs};

/// The k of one pass over C.
const DEPTH: usize = 1024;

/// Rows of A packed for each packing of B.
const HEIGHT: usize = 64 * TILE_MULTIPLE;

/// How far ahead of its use B is prefetched, in pairs of k: while packing it, and in the tile.
const AHEAD: usize = 6;

/// A packed row of A, in pairs. The extra cache line spreads a tile's rows over the cache's sets.
type PackedRow = [i32; DEPTH / 2 + 16];

/// Multiplies matrices that are not empty, in register tiles of `ROWS` by `VECTORS` vectors `V` of
/// i32 lanes, and `width` columns of B at a time.
///
/// `dot(sums, a, b)` adds to each lane the dot product of the pair `a` and that lane's pair in `b`.
#[inline(always)]
pub(super) fn multiply<V: Pod, const ROWS: usize, const VECTORS: usize>(
    product: Product,
    width: usize,
    dot: impl Fn(V, i32, V) -> V + Copy,
) {
    if thin::suits(&product) {
        return thin::multiply(product);
    }
    let (row_stride, col_stride) = product.c.strides();
    let Product {
        mut c,
        update,
        a,
        b,
    } = if row_stride < col_stride {
        product.transposed()
    } else {
        product
    };
    let (m, k, n) = (a.rows(), a.cols(), b.cols());
    let tile_cols = size_of::<[V; VECTORS]>() / size_of::<i32>();

    // With one block of B, each slab of A is used once: one slot, which stays in the cache, will do.
    let kept_rows = if n > width { HEIGHT } else { TILE_MULTIPLE };
    let mut packed_a: Vec<PackedRow> = vec![[0; _]; kept_rows.min(m.next_multiple_of(ROWS))];
    let lines = k.min(DEPTH).div_ceil(2) * n.min(width).div_ceil(tile_cols);
    let mut packed_b = vec![[V::zeroed(); VECTORS]; lines];

    for rows in runs(0..m, HEIGHT) {
        for ks in runs(0..k, DEPTH) {
            let update = if ks.start == 0 {
                update
            } else {
                Update::Accumulate
            };
            let pairs = ks.len().div_ceil(2);
            for cols in runs(0..n, width) {
                pack_b(&mut packed_b, b.block(ks.clone(), cols.clone()));
                for slab in runs(rows.clone(), TILE_MULTIPLE) {
                    let slot = &mut packed_a[(slab.start - rows.start) % kept_rows..];
                    if cols.start == 0 {
                        pack_a(slot, a.block(slab.clone(), ks.clone()));
                    }
                    for (rows, a) in runs(slab, ROWS).zip(slot.as_chunks::<ROWS>().0) {
                        for (cols, b) in runs(cols.clone(), tile_cols).zip(packed_b.chunks(pairs)) {
                            let mut c = c.block(rows.clone(), cols);
                            let sums = tile(a, b, (c.as_mut_ptr(), c.strides().0), dot);
                            store(c, update, &sums);
                        }
                    }
                }
            }
        }
    }
}

/// Copies rows. What follows them is stale: it meets zeros in B, or gives sums that are not stored.
#[inline(always)]
fn pack_a(packed: &mut [PackedRow], a: MatRef<i16>) {
    let packed = &mut packed[..a.rows()];
    if a.dense_row(0).is_some() {
        for (row, packed) in packed.iter_mut().enumerate() {
            let source = a.dense_row(row).unwrap_or_default();
            cast_slice_mut(packed)[..source.len()].copy_from_slice(source);
        }
    } else {
        for k in 0..a.cols() {
            for (row, packed) in packed.iter_mut().enumerate() {
                cast_slice_mut(packed)[k] = a.at(row, k);
            }
        }
    }
}

/// Lays out a strip for each tile's columns, each a line for each pair of k. An odd k is paired
/// with zero. Lanes past the last column are stale, and give sums that are not stored.
#[inline(always)]
fn pack_b<V: Pod, const VECTORS: usize>(packed: &mut [[V; VECTORS]], b: MatRef<i16>) {
    let lanes = size_of::<[V; VECTORS]>() / size_of::<i32>();
    let (whole, pairs) = (b.rows() / 2, b.rows().div_ceil(2));
    let packed: &mut [[i16; 2]] = cast_slice_mut(packed.as_flattened_mut());
    let position = |pair: usize, col: usize| (col / lanes * pairs + pair) * lanes + col % lanes;
    if b.dense_row(0).is_some() {
        for pair in 0..whole {
            // The rows are too short, and too far apart, for the hardware to see them coming.
            for k in [2 * (pair + AHEAD), 2 * (pair + AHEAD) + 1] {
                prefetch(
                    b.as_ptr().wrapping_add(k.wrapping_mul(b.strides().0)),
                    b.cols(),
                );
            }
            let strips = |k| b.dense_row(k).unwrap_or_default().chunks(lanes);
            for (strip, (even, odd)) in strips(2 * pair).zip(strips(2 * pair + 1)).enumerate() {
                let line = &mut packed[position(pair, strip * lanes)..][..lanes];
                // A constant length lets the compiler use whole vectors.
                if even.len() == lanes {
                    interleave(line, &even[..lanes], &odd[..lanes]);
                } else {
                    interleave(line, even, odd);
                }
            }
        }
    } else {
        for col in 0..b.cols() {
            let lane = packed[position(0, col)..].iter_mut().step_by(lanes);
            match b.transposed().dense_row(col) {
                Some(column) => (lane.zip(column.as_chunks().0)).for_each(|(to, from)| *to = *from),
                None => (lane.zip(0..whole))
                    .for_each(|(to, pair)| *to = [b.at(2 * pair, col), b.at(2 * pair + 1, col)]),
            }
        }
    }
    if whole < pairs {
        for col in 0..b.cols() {
            packed[position(whole, col)] = [b.at(2 * whole, col), 0];
        }
    }
}

#[inline(always)]
fn interleave(line: &mut [[i16; 2]], even: &[i16], odd: &[i16]) {
    for ((pair, &even), &odd) in line.iter_mut().zip(even).zip(odd) {
        *pair = [even, odd];
    }
}

/// The innermost loop: one tile of sums, held in registers.
///
/// Wide tiles outrun the hardware's prefetching. They ask for B, and for their place in C (a start
/// and a row stride) a row at a time: all at once, its misses would hold up the loads of B.
#[inline(always)]
fn tile<V: Pod, const ROWS: usize, const VECTORS: usize>(
    a: &[PackedRow; ROWS],
    b: &[[V; VECTORS]],
    (mut c_row, c_stride): (*const i32, usize),
    dot: impl Fn(V, i32, V) -> V,
) -> [[V; VECTORS]; ROWS] {
    let mut sums = [[V::zeroed(); VECTORS]; ROWS];
    // The bound spares the loop its checks of `a`.
    for (pair, line) in b[..b.len().min(DEPTH / 2)].iter().enumerate() {
        if size_of_val(line) > CACHE_LINE {
            prefetch(b.as_ptr().wrapping_add(pair + AHEAD), 1);
            if pair % (DEPTH / 2 / ROWS) == 0 {
                // One more element, because a row need not start on a cache line.
                prefetch(c_row, size_of_val(line) / size_of::<i32>() + 1);
                c_row = c_row.wrapping_add(c_stride);
            }
        }
        for row in 0..ROWS {
            for vector in 0..VECTORS {
                sums[row][vector] = dot(sums[row][vector], a[row][pair], line[vector]);
            }
        }
    }
    sums
}

/// Writes the part of a tile that lies inside C.
#[inline(always)]
fn store<V: Pod, const VECTORS: usize>(mut c: MatMut<i32>, update: Update, tile: &[[V; VECTORS]]) {
    for (row, line) in tile.iter().enumerate().take(c.rows()) {
        let sums: &[i32] = cast_slice(line);
        match c.dense_row(row) {
            Some(out) if out.len() == sums.len() => {
                (out.iter_mut().zip(sums)).for_each(|(out, &sum)| update.apply(out, sum));
            }
            _ => (0..c.cols()).for_each(|col| update.apply(c.at(row, col), sums[col])),
        }
    }
}
