//! The counts in 64 bits, found from the elements' bits where the kernels compare values.

use kernels::Scalar;
use kernels::nnz::{Direction, Problem};
use measure::record::Empty;
use rayon::prelude::*;

use super::candidates::Counts;
use crate::harness::{PointerMode, Reference, Tally};

/// The rows, or the columns, that one thread takes at a time.
const CHUNK: usize = 1024;

pub(super) struct ExactCounts {
    direction: Direction,
    each: Vec<u64>,
}

impl ExactCounts {
    pub(super) fn new<T: Scalar>(shape: Problem, a: &[T]) -> Self {
        let (direction, mut each) = (shape.direction, vec![0; shape.counts()]);
        let Problem { m, n, lda, .. } = shape;
        let across = if direction == Direction::Row { n } else { m };
        // Tiles of the matrix are counted apart, and added up along the direction.
        let band = |(band, counts): (usize, &mut [u64])| {
            let own = band * CHUNK..band * CHUNK + counts.len();
            let tile = |tile: usize| {
                let (mut counts, other) = (
                    vec![0; own.len()],
                    tile * CHUNK..across.min((tile + 1) * CHUNK),
                );
                match direction {
                    Direction::Row => other.for_each(|column| {
                        let part = &a[column * lda..][own.clone()];
                        counts
                            .iter_mut()
                            .zip(part)
                            .for_each(|(count, x)| *count += is_set(x));
                    }),
                    Direction::Column => {
                        counts
                            .iter_mut()
                            .zip(own.clone())
                            .for_each(|(count, column)| {
                                *count = a[column * lda..][other.clone()].iter().map(is_set).sum();
                            })
                    }
                }
                counts
            };
            let add = |a: Vec<u64>, b: Vec<u64>| a.into_iter().zip(b).map(|(a, b)| a + b).collect();
            let tiles = (0..across.div_ceil(CHUNK)).into_par_iter().map(tile);
            if let Some(sums) = tiles.reduce_with(add) {
                counts.copy_from_slice(&sums);
            }
        };
        each.par_chunks_mut(CHUNK).enumerate().for_each(band);
        Self { direction, each }
    }
}

impl Reference<Counts> for ExactCounts {
    type Accuracy = Empty;

    /// A value that is wrong in both outputs counts once.
    fn check(
        &self,
        name: &str,
        _: bool,
        outputs: &[(PointerMode, Counts); 2],
        tally: &mut Tally,
    ) -> Empty {
        let mut compare = |expected: u64,
                           what: &dyn Fn() -> String,
                           found: &dyn Fn(&Counts) -> u64| {
            if let Some((mode, counts)) =
                outputs.iter().find(|(_, counts)| found(counts) != expected)
            {
                let (what, found) = (what(), found(counts));
                tally.wrong(1, || {
                    format!("{name}, result on the {mode}: {what} is {found}, expected {expected}")
                });
            }
        };
        compare(self.each.iter().sum(), &|| "the total".into(), &|counts| {
            counts.total
        });
        for (index, &expected) in self.each.iter().enumerate() {
            let what = || format!("the count of {} {index}", self.direction);
            compare(expected, &what, &|counts| counts.each[index].into());
        }
        Empty {}
    }
}

/// 1 if any bit but a sign is set.
fn is_set<T: Scalar>(value: &T) -> u64 {
    let value = value.widen();
    u64::from((value.re.to_bits() | value.im.to_bits()) << 1 != 0)
}
