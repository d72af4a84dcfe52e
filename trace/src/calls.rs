//! The lengths of a core's kernel calls, and which of them zero a tile of C.
//!
//! The stock zeroing kernel raises the same two events as the product, so only length and order
//! tell them apart: it is clearly shorter, and never runs twice in a row.

use serde::Serialize;

/// Lengths are grouped by their top bits, in steps of at most an eighth.
const MANTISSA_BITS: u32 = 3;
const GROUPS: usize = 64 << MANTISSA_BITS;

/// A product loads and stores all of C, where zeroing only stores it.
const LEAST_RATIO: f64 = 1.5;
/// The ratio that is needed when nothing else speaks for a zeroing kernel.
const CLEAR_RATIO: f64 = 3.0;

/// The cycles from entry to exit of some calls.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct CallStats {
    /// How many calls there are.
    pub count: u64,
    /// The length of the earliest.
    pub first: u64,
    /// The shortest.
    pub min: u64,
    /// Their mean length.
    pub mean: f64,
    /// The longest.
    pub max: u64,
}

/// Calls of about the same length.
#[derive(Clone, Copy)]
struct Group {
    count: u64,
    cycles: u64,
    min: u64,
    max: u64,
    /// The index and the length of the earliest.
    first: (u64, u64),
    last_index: u64,
}

impl Group {
    fn merge(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            cycles: self.cycles + other.cycles,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            first: self.first.min(other.first),
            last_index: self.last_index.max(other.last_index),
        }
    }

    fn of(groups: &[Self]) -> Option<Self> {
        groups.iter().copied().reduce(Self::merge)
    }

    fn stats(self) -> CallStats {
        CallStats {
            count: self.count,
            first: self.first.1,
            min: self.min,
            mean: self.cycles as f64 / self.count as f64,
            max: self.max,
        }
    }

    /// Whether the calls can be evenly spaced among the others.
    fn is_periodic(self) -> bool {
        self.count > 1 && (self.last_index - self.first.0).is_multiple_of(self.count - 1)
    }
}

/// A histogram of call lengths.
pub(super) struct Calls {
    groups: Vec<Option<Group>>,
    pub(super) count: u64,
    pub(super) last_length: Option<u64>,
    /// No two calls in a row were both shorter than this.
    never_twice_below: u64,
}

/// The calls by kind.
pub(super) struct Sorted {
    pub(super) all: CallStats,
    pub(super) kernel: CallStats,
    pub(super) zeroing: Option<CallStats>,
}

impl Calls {
    pub(super) fn new() -> Self {
        Self {
            groups: vec![None; GROUPS],
            count: 0,
            last_length: None,
            never_twice_below: u64::MAX,
        }
    }

    /// Adds `count` calls in a row, each of `length` cycles.
    pub(super) fn add(&mut self, length: u64, count: u64) {
        let shift = (length | 1).ilog2().saturating_sub(MANTISSA_BITS);
        let index = ((shift as usize) << MANTISSA_BITS) + (length >> shift) as usize;
        let added = Group {
            count,
            cycles: length * count,
            min: length,
            max: length,
            first: (self.count, length),
            last_index: self.count + count - 1,
        };
        let group = &mut self.groups[index];
        *group = Some(group.map_or(added, |group| group.merge(added)));
        self.count += count;
        let neighbour = if count > 1 {
            Some(length)
        } else {
            self.last_length
        };
        if let Some(neighbour) = neighbour {
            self.never_twice_below = self.never_twice_below.min(length.max(neighbour));
        }
        self.last_length = Some(length);
    }

    /// `None` if no call is complete. `is_product` says that the design is a matrix product.
    pub(super) fn sort(&self, is_product: bool) -> Option<Sorted> {
        let groups: Vec<Group> = self.groups.iter().flatten().copied().collect();
        let all = Group::of(&groups)?;
        let splits = (1..groups.len()).filter_map(|split| {
            let (short, long) = (Group::of(&groups[..split])?, Group::of(&groups[split..])?);
            let ratio = long.min as f64 / short.max as f64;
            let expected = is_product || short.is_periodic() && long.count > 1;
            let needed = if expected { LEAST_RATIO } else { CLEAR_RATIO };
            // One long call and then one short one is more likely a slow start.
            let in_order = short.first.0 < long.last_index || long.count > 1;
            (ratio >= needed && in_order && short.max < self.never_twice_below)
                .then_some((ratio, short, long))
        });
        let best = splits.max_by(|a, b| a.0.total_cmp(&b.0));
        Some(Sorted {
            all: all.stats(),
            kernel: best.map_or(all, |(_, _, long)| long).stats(),
            zeroing: best.map(|(_, short, _)| short.stats()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The counts of kernel and zeroing calls.
    fn sort(lengths: &[u64], is_product: bool) -> (u64, u64) {
        let mut calls = Calls::new();
        lengths.iter().for_each(|&length| calls.add(length, 1));
        let sorted = calls.sort(is_product).unwrap();
        (sorted.kernel.count, sorted.zeroing.map_or(0, |z| z.count))
    }

    #[test]
    fn short_calls_between_long_ones_are_zeroing() {
        assert_eq!(
            sort(&[430, 3700, 3900, 600, 3800, 3750, 420], false),
            (4, 3)
        );
        assert_eq!(sort(&[500, 800, 500, 800, 500, 90_000], false), (3, 3));
        assert_eq!(sort(&[500, 800, 810], true), (2, 1));
        assert_eq!(sort(&[3700, 3800, 430], false), (2, 1));
    }

    #[test]
    fn jitter_outliers_and_slow_starts_are_not() {
        assert_eq!(sort(&[72, 72, 75, 72], true), (4, 0));
        assert_eq!(sort(&[100, 100, 5000, 100], true), (4, 0));
        assert_eq!(sort(&[100, 300, 200], false), (3, 0));
        assert_eq!(sort(&[1000, 100], false), (2, 0));
        assert_eq!(sort(&[1, u64::MAX >> 2, 1, 1], false), (4, 0));
    }
}
