//! Tells an element-wise design from a product with the same buffers, which only its programs can.

use std::sync::Arc;

use designs::DecodedDesign;

use super::Product;
use crate::{Limits, Simulator};

/// Enough for the first output of an element-wise kernel, even in software floats.
const BUNDLES: u64 = 1 << 21;
/// A design with larger buffers is not tried.
const MAX_BYTES: u64 = 1 << 28;
/// Two words that are neither zero nor huge in any element type.
const WORDS: [u32; 2] = [0x3F81_3F81, 0x4043_4043];
/// What the elements of one word can become: four bytes, each widened to four.
const REACH: usize = 16;

/// Whether changing the first word of the larger input changes the first elements of the output
/// and no others. In a product it changes a row or a column.
pub(super) fn shows(design: &Arc<DecodedDesign>, product: &Product) -> bool {
    let (shape, [a_bytes, b_bytes, _]) = (product.problem.shape, product.problem.operand_bytes());
    if shape.m.min(shape.n) * product.problem.dtype_out.bytes() <= REACH {
        return false;
    }
    let [a, b, c] = product.arguments;
    let changed = if a_bytes >= b_bytes { a } else { b };
    let [Some(one), Some(other)] = WORDS.map(|word| output(design, changed, word, c)) else {
        return false;
    };
    one[..REACH] != other[..REACH] && one[REACH..] == other[REACH..]
}

/// What a short launch leaves in buffer `written` when buffer `changed` starts with `word`.
fn output(
    design: &Arc<DecodedDesign>,
    changed: usize,
    word: u32,
    written: usize,
) -> Option<Vec<u8>> {
    let dataflow = &design.dataflow;
    let data = dataflow.buffers.iter().map(|it| (it.index, it.bytes));
    let traces = (dataflow.traces.iter()).map(|it| (it.argument, it.offset + it.bytes));
    let mut buffers: Vec<Vec<u8>> = Vec::new();
    for (index, bytes) in data.chain(traces) {
        if bytes > MAX_BYTES || index > u8::MAX.into() {
            return None;
        }
        buffers.resize(buffers.len().max(index + 1), Vec::new());
        if buffers[index].len() < bytes as usize {
            buffers[index] = WORDS[0].to_le_bytes().repeat(bytes.div_ceil(4) as usize);
        }
    }
    buffers[changed][..4].copy_from_slice(&word.to_le_bytes());
    let limits = Limits {
        bundles: Some(BUNDLES),
        ..Limits::default()
    };
    let mut slices: Vec<_> = buffers.iter_mut().map(Vec::as_mut_slice).collect();
    // A launch that is cut short has still written its first elements.
    let _ = Simulator::executing(design, false)
        .ok()?
        .launch(&mut slices, limits);
    Some(buffers.swap_remove(written))
}
