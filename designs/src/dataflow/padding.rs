//! Zero padding: which words of a descriptor's stream come from memory.

use crate::registers::{Descriptor, Zeros};

/// Stands for the wrap of a dimension that has none: more words than a descriptor can move.
const ENDLESS: usize = 1 << 18;

/// For each of a descriptor's three inner dimensions: its steps of zeros, of data, and in all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Padding([[usize; 3]; 3]);

/// A stretch of a padded stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stretch {
    /// The words of data that come before it.
    pub data_before: usize,
    /// Its length, at least 1.
    pub words: usize,
    /// Whether it is data, and not zeros.
    pub is_data: bool,
}

impl Padding {
    /// `None` for a descriptor that does not pad.
    pub fn of(descriptor: &Descriptor) -> Option<Self> {
        let level = |level: usize| {
            let Zeros { before, after } = descriptor.padding[level];
            let data = match descriptor.dimensions[level].wrap {
                0 => ENDLESS,
                wrap => wrap as usize,
            };
            [before.into(), data, usize::from(before + after) + data]
        };
        (descriptor.padding != [Zeros::default(); 3]).then(|| Self(std::array::from_fn(level)))
    }

    /// The stretch of one kind that starts at `position` of the stream.
    pub fn stretch(&self, position: usize) -> Stretch {
        let product = |levels: usize, of: usize| -> usize {
            self.0[..levels].iter().map(|level| level[of]).product()
        };
        let mut data_before = position / product(3, 2) * product(3, 1);
        for (level, &[before, data, steps]) in self.0.iter().enumerate().rev() {
            let (step_words, step_data) = (product(level, 2), product(level, 1));
            let step = position / step_words % steps;
            data_before += step.saturating_sub(before).min(data) * step_data;
            let is_data = (before..before + data).contains(&step);
            if level == 0 || !is_data {
                let ends = [before, before + data].into_iter();
                let end = { ends }.find(|&end| end > step).unwrap_or(steps);
                return Stretch {
                    data_before,
                    words: (end - step) * step_words - position % step_words,
                    is_data,
                };
            }
        }
        unreachable!("the innermost dimension ends the search")
    }
}
