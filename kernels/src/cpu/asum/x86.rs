//! The order of additions of [`super::leaf`], in AVX2 and AVX-512.
//!
//! The pairs in which a row's totals are added stay the same if the row is rotated. So the loads
//! may start at the aligned address before the first term, and never straddle two cache lines,
//! while the bits of the result do not change.

#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::{Pod, cast, cast_slice};

use super::leaf::{BLOCK_ROWS, early_blocks, fold};
use crate::Real;
use crate::cpu::isa::{PAGE_BYTES, prefetch_later_page};

/// The shortest part for which aligned loads repay their masked first one.
const ALIGNED_BYTES: usize = 1024;

#[target_feature(enable = "avx512f")]
pub(super) fn avx512<R: Real>(x: &[R], uncached: bool) -> f64 {
    let load = |words: &[u32], first: usize| {
        let mask = (((1u32 << words.len()) - 1) << first) as u16;
        // SAFETY: only the lanes of the mask are read, and those are `words`.
        unsafe { _mm512_maskz_loadu_epi32(mask, words.as_ptr().wrapping_sub(first).cast()) }
    };
    let abs = |a: __m512i| match size_of::<R>() {
        4 => cast(_mm512_abs_ps(cast(a))),
        _ => cast(_mm512_abs_pd(cast(a))),
    };
    let add = |a: __m512i, b: __m512i| match size_of::<R>() {
        4 => cast(_mm512_add_ps(cast(a), cast(b))),
        _ => cast(_mm512_add_pd(cast(a), cast(b))),
    };
    let split = |a, mask| (_mm512_and_si512(mask, a), _mm512_andnot_si512(mask, a));
    let sum = totals::<_, 4>(cast_slice(x), uncached, load, (abs, add), split);
    fold_avx2::<R>(cast(sum))
}

#[target_feature(enable = "avx2")]
pub(super) fn avx2<R: Real>(x: &[R], uncached: bool) -> f64 {
    let load = |words: &[u32], first: usize| {
        let lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
        let below = |end: usize| _mm256_cmpgt_epi32(_mm256_set1_epi32(end as i32), lanes);
        let mask = _mm256_andnot_si256(below(first), below(first + words.len()));
        // SAFETY: only the lanes of the mask are read, and those are `words`.
        unsafe { _mm256_maskload_epi32(words.as_ptr().wrapping_sub(first).cast(), mask) }
    };
    let abs = |a: __m256i| match size_of::<R>() {
        4 => cast(_mm256_andnot_ps(_mm256_set1_ps(-0.0), cast(a))),
        _ => cast(_mm256_andnot_pd(_mm256_set1_pd(-0.0), cast(a))),
    };
    let add = |a: __m256i, b: __m256i| match size_of::<R>() {
        4 => cast(_mm256_add_ps(cast(a), cast(b))),
        _ => cast(_mm256_add_pd(cast(a), cast(b))),
    };
    let split = |a, mask| (_mm256_and_si256(mask, a), _mm256_andnot_si256(mask, a));
    let sum = totals::<_, 8>(cast_slice(x), uncached, load, (abs, add), split);
    fold_avx2::<R>([sum, _mm256_setzero_si256()])
}

/// Adds the lanes of two vectors in the pairs of [`fold`].
#[target_feature(enable = "avx2")]
#[inline]
fn fold_avx2<R: Real>([low, high]: [__m256i; 2]) -> f64 {
    if size_of::<R>() == 4 {
        let [low, high]: [__m128; 2] = cast(_mm256_add_ps(cast(low), cast(high)));
        fold::<f32>(&mut cast::<_, [f32; 4]>(_mm_add_ps(low, high))).into()
    } else {
        let [low, high]: [__m128d; 2] = cast(_mm256_add_pd(cast(low), cast(high)));
        fold::<f64>(&mut cast::<_, [f64; 2]>(_mm_add_pd(low, high)))
    }
}

/// The totals, in `N` vectors `V`, folded to one vector.
///
/// `load(words, first)` puts no more words than fit in the lanes from `first`, with zeros
/// around them. `split(a, mask)` is the lanes of `a` in the mask, and the others.
#[inline(always)]
fn totals<V: Pod, const N: usize>(
    words: &[u32],
    uncached: bool,
    load: impl Fn(&[u32], usize) -> V,
    (abs, add): (impl Fn(V) -> V, impl Fn(V, V) -> V),
    split: impl Fn(V, V) -> (V, V),
) -> V {
    let lanes = size_of::<V>() / size_of::<u32>();
    // SAFETY: the slice is as long as a vector, and any bits make one.
    let read = |words: &[u32]| unsafe { words[..lanes].as_ptr().cast::<V>().read_unaligned() };
    let add_row = |sums: &mut [V], row: &[u32]| {
        for (index, sum) in sums.iter_mut().enumerate() {
            *sum = add(*sum, abs(read(&row[index * lanes..])));
        }
    };
    let head = match size_of_val(words) >= ALIGNED_BYTES {
        true => words.as_ptr().addr().wrapping_neg() % size_of::<V>() / size_of::<u32>(),
        false => 0,
    };
    // The first terms of a block are in the last lanes of the vector before its aligned rows.
    let (mut sums, mut heads) = ([V::zeroed(); N], V::zeroed());
    if head > 0 {
        sums[N - 1] = abs(load(&words[..head], lanes - head));
        heads = load(&[u32::MAX; 16][..head], lanes - head);
    }
    let (row, block) = (N * lanes, BLOCK_ROWS * N * lanes);
    let (early, last) = words[head..].split_at(early_blocks(words) * block);
    let mut totals = [V::zeroed(); N];
    for block in early.chunks_exact(block) {
        if uncached {
            for page in block.chunks(PAGE_BYTES / size_of::<u32>()) {
                prefetch_later_page(page.as_ptr());
            }
        }
        let (rows, end) = block.split_at(block.len() - row);
        rows.chunks_exact(row)
            .for_each(|row| add_row(&mut sums, row));
        add_row(&mut sums[..N - 1], end);
        let (next, own) = split(abs(read(&end[row - lanes..])), heads);
        sums[N - 1] = add(sums[N - 1], own);
        (0..N).for_each(|index| totals[index] = add(totals[index], sums[index]));
        sums = [V::zeroed(); N];
        sums[N - 1] = next;
    }
    let mut rows = last.chunks_exact(row);
    rows.by_ref().for_each(|row| add_row(&mut sums, row));
    let mut rest = rows.remainder();
    for sum in &mut sums {
        if rest.len() >= lanes {
            *sum = add(*sum, abs(read(rest)));
            rest = &rest[lanes..];
        } else if !rest.is_empty() {
            *sum = add(*sum, abs(load(rest, 0)));
            rest = &[];
        }
    }
    if !early.is_empty() {
        (0..N).for_each(|index| sums[index] = add(totals[index], sums[index]));
    }
    for level in (0..N.ilog2()).rev() {
        for index in 0..1 << level {
            sums[index] = add(sums[index], sums[index + (1 << level)]);
        }
    }
    sums[0]
}
