//! Address generation: the order in which a descriptor visits memory.

/// The count of a dimension that never wraps.
const ENDLESS: usize = usize::MAX;

/// One of the loops of a [`Walk`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level {
    /// How often it steps before it wraps.
    pub count: usize,
    /// How far, in words.
    pub step: usize,
}

/// Maps a position in a stream to a word of memory, counted from the descriptor's base.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Walk {
    /// Words that lie side by side in both stream and memory.
    pub run: usize,
    /// How runs follow each other, innermost first. The last one in use is endless.
    pub outer: [Level; 4],
}

impl Walk {
    /// From up to four (wrap, step) pairs, innermost first. The last, or any wrap of 0, is endless.
    pub fn new(dimensions: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let unused = Level {
            count: ENDLESS,
            step: 0,
        };
        let mut walk = Self {
            run: 1,
            outer: [unused; 4],
        };
        let mut used = 0;
        let mut dimensions = dimensions.into_iter().take(4).peekable();
        while let Some((wrap, step)) = dimensions.next() {
            let endless = wrap == 0 || dimensions.peek().is_none();
            let count = if endless { ENDLESS } else { wrap };
            if used == 0 && step == walk.run {
                walk.run = walk.run.saturating_mul(count);
            } else if count > 1 {
                walk.outer[used] = Level { count, step };
                used += 1;
            }
            if endless {
                break;
            }
        }
        walk
    }

    /// The index in each outer dimension of the run that holds `position`.
    #[inline]
    pub fn indices(&self, position: usize) -> [usize; 4] {
        let mut rest = position / self.run;
        self.outer.map(|dimension| {
            if rest < dimension.count {
                return std::mem::take(&mut rest);
            }
            let index = rest % dimension.count;
            rest /= dimension.count;
            index
        })
    }

    /// The first word of the run with these indices.
    #[inline]
    pub fn run_start(&self, indices: &[usize; 4]) -> usize {
        indices
            .iter()
            .zip(&self.outer)
            .map(|(index, dimension)| index * dimension.step)
            .sum()
    }

    /// The word visited at `position`.
    #[inline]
    pub fn address(&self, position: usize) -> usize {
        self.run_start(&self.indices(position)) + position % self.run
    }

    /// One past the highest word that the first `length` positions visit.
    #[inline]
    pub fn reach(&self, length: usize) -> usize {
        let Some(last) = length.checked_sub(1) else {
            return 0;
        };
        // Steps are never negative, so the highest word ends the transfer or ends the last whole
        // pass of some dimension.
        let mut highest = self.address(last);
        let mut pass = self.run;
        for dimension in &self.outer {
            if pass > length {
                break;
            }
            highest = highest.max(self.address(length / pass * pass - 1));
            pass = pass.saturating_mul(dimension.count);
        }
        highest + 1
    }
}
