//! Access patterns, and their translation into a descriptor's dimensions.

use crate::TileKind;
use crate::registers::{Descriptor, Dimension, Iteration};

/// Four nested loops over a buffer, as mlir-aie writes them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pattern {
    pub(super) element_bytes: usize,
    /// The first element.
    pub(super) start: usize,
    /// (count, stride in elements), outermost first. The innermost is contiguous.
    pub(super) loops: [(usize, usize); 4],
}

/// A loop in words.
#[derive(Clone, Copy)]
struct Loop {
    count: u32,
    step: u32,
}

impl Pattern {
    /// A memory tile's descriptor that walks this pattern from `buffer`'s base.
    pub(super) fn over(&self, buffer: Descriptor) -> Option<Descriptor> {
        let fit = |loops: &[Loop]| {
            let descriptor = with_dimensions(buffer, loops)?;
            descriptor.encode(TileKind::Memory).map(|_| descriptor)
        };
        let loops = self.in_words()?;
        fit(&loops).or_else(|| fit(&simplified(&loops)))
    }

    /// A shim's descriptor for this pattern, and the repeat count that completes it. `None`
    /// if a count or a stride is more than the descriptor holds.
    pub(super) fn for_shim(&self, template: Descriptor) -> Option<(Descriptor, u8)> {
        let base = (self.start * self.element_bytes / 4) as u64;
        // The outermost loop becomes the task's repeats, and the descriptor's iteration if it moves.
        let fit = |inner: &[Loop], outer: Loop| {
            let mut descriptor = with_dimensions(Descriptor { base, ..template }, inner)?;
            if outer.count > 1 && outer.step > 0 {
                descriptor.iteration = Iteration {
                    wrap: outer.count,
                    step: outer.step,
                    current: 0,
                };
            }
            descriptor.encode(TileKind::Shim)?;
            Some((descriptor, u8::try_from(outer.count - 1).ok()?))
        };
        let loops = self.in_words()?;
        fit(&loops[..3], loops[3]).or_else(|| {
            let loops = simplified(&loops);
            let (&outer, inner) = loops.split_last()?;
            fit(&loops, Loop { count: 1, step: 0 }).or_else(|| fit(inner, outer))
        })
    }

    /// The loops in words, innermost first.
    fn in_words(&self) -> Option<[Loop; 4]> {
        let words = |elements: usize| u32::try_from(elements * self.element_bytes / 4).ok();
        let mut loops = [Loop {
            count: words(self.loops[3].0)?,
            step: 1,
        }; 4];
        for (converted, &(count, stride)) in loops[1..].iter_mut().rev().zip(&self.loops) {
            // The stride of a loop that runs once is never taken, so it need not fit.
            let step = if count > 1 { words(stride)? } else { 1 };
            *converted = Loop {
                count: count.try_into().ok()?,
                step,
            };
        }
        Some(loops)
    }
}

/// The same walk in fewer loops: none that runs once, and none that just continues another.
fn simplified(loops: &[Loop; 4]) -> Vec<Loop> {
    let mut kept = vec![loops[0]];
    for &outer in loops[1..].iter().filter(|outer| outer.count > 1) {
        match kept.last_mut() {
            Some(inner) if inner.count.checked_mul(inner.step) == Some(outer.step) => {
                inner.count *= outer.count;
            }
            _ => kept.push(outer),
        }
    }
    kept
}

/// `descriptor` with `loops` (innermost first) as its length and dimensions.
fn with_dimensions(mut descriptor: Descriptor, loops: &[Loop]) -> Option<Descriptor> {
    descriptor.length = 1;
    for (level, &Loop { count, step }) in loops.iter().enumerate() {
        descriptor.length = descriptor.length.checked_mul(count)?;
        // The length ends the outermost loop.
        let wrap = if level + 1 < loops.len() { count } else { 0 };
        descriptor.dimensions[level] = Dimension { wrap, step };
    }
    Some(descriptor)
}
