//! Cuts a product into blocks whose residues fit a workspace, and predicts the time that it takes.
//!
//! The rates are those of an H100 SXM under load. Only their ratios matter, and other Hopper cards
//! are no worse for residues.

use std::iter::successors;

use crate::cuda::runtime::Gpu;
use crate::gemm::Extent;
use crate::{Precision, Scalar};

/// The rows and columns of a tile of C, and the k of one stage. Blocks are padded to these.
pub(super) const TILE: usize = 256;
pub(super) const STEP: usize = 128;
/// No int32 sum of so many products of bytes overflows.
const MAX_DEPTH: usize = 1 << 16;

/// In single precision, and in double.
const NATIVE_FLOPS_PER_MULTIPROCESSOR: [f64; 2] = [52e12 / 132.0, 57e12 / 132.0];
const BYTES_PER_SECOND: f64 = 2.6e12;
const STEP_SECONDS: f64 = 0.68e-6;
/// Reducing and storing a tile takes as long as this many steps.
const STEPS_TO_FINISH: usize = 3;
const LAUNCH_SECONDS: f64 = 6e-6;
/// To bring the survey's answer to the host, and start the card again.
const ROUND_TRIP_SECONDS: f64 = 20e-6;

/// The most that a survey may add to a native product, which is what it costs if it says no.
const MAX_SURVEY_SHARE: f64 = 0.04;
/// Residues must be predicted to take no more than this share of the native time.
const MAX_TIME_SHARE: f64 = 0.95;

/// A product on a card.
#[derive(Clone, Copy)]
pub(super) struct Task {
    size: Extent,
    precision: Precision,
    multiprocessors: usize,
}

/// The bytes of residues of A, of B and of C in one plane.
pub(super) fn plane_bytes(Extent { m, n, k }: Extent) -> [usize; 3] {
    let [m, n] = [m, n].map(|len| len.next_multiple_of(TILE));
    let k = k.min(MAX_DEPTH).next_multiple_of(STEP);
    [m * k, n * k, m * n]
}

impl Task {
    pub(super) fn on<T: Scalar>(gpu: &Gpu, size: Extent) -> Self {
        Self {
            size,
            precision: T::PRECISION,
            multiprocessors: gpu.properties().multiprocessors as usize,
        }
    }

    /// The fastest block whose `planes` fit in `bytes`. Panics unless one tile and step do.
    pub(super) fn block(self, planes: usize, bytes: usize) -> Extent {
        let (Extent { m, n, k }, room) = (self.size, bytes / planes);
        let blocks = shares(k, MAX_DEPTH, STEP).flat_map(|depth| {
            shares(n, n, TILE).filter_map(move |width| {
                let tallest = room.checked_sub(width * depth)? / (width + depth) / TILE * TILE;
                (tallest > 0).then(|| Extent {
                    m: m.div_ceil(m.div_ceil(tallest)).next_multiple_of(TILE),
                    n: width,
                    k: depth,
                })
            })
        });
        let timed = blocks.map(|block| (self.seconds(planes, block), block));
        let fastest = timed.min_by(|a, b| a.0.total_cmp(&b.0));
        fastest.expect("the workspace holds a tile").1
    }

    /// Whether residues in so many `planes` are worth a survey, and faster than cuBLAS.
    pub(super) fn pays(self, planes: usize, bytes: usize) -> bool {
        let [m, n, k] = [self.size.m, self.size.n, self.size.k].map(|len| len as f64);
        let parts = if self.precision.is_complex() { 2 } else { 1 };
        let rate = NATIVE_FLOPS_PER_MULTIPROCESSOR[self.precision.bytes() / parts / 8];
        let native = (2 * parts * parts) as f64 * m * n * k / rate / self.multiprocessors as f64;
        let survey =
            ROUND_TRIP_SECONDS + (m + n) * k * self.precision.bytes() as f64 / BYTES_PER_SECOND;
        survey <= MAX_SURVEY_SHARE * native
            && survey + self.seconds(planes, self.block(planes, bytes)) <= MAX_TIME_SHARE * native
    }

    /// A block of B is split once, and one of A for each block of C.
    fn seconds(self, planes: usize, block: Extent) -> f64 {
        let (size, element) = (self.size, self.precision.bytes());
        let [rows, cols, depths] = [(size.m, block.m), (size.n, block.n), (size.k, block.k)]
            .map(|(len, share)| len.div_ceil(share) as f64);
        let [a, b, c] = plane_bytes(block)
            .map(|len| LAUNCH_SECONDS + (len * (planes + element)) as f64 / BYTES_PER_SECOND);
        let tiles = planes * (block.m / TILE) * (block.n / TILE);
        let steps = tiles.div_ceil(self.multiprocessors / 2) * (block.k / STEP + STEPS_TO_FINISH);
        depths * cols * (b + rows * (a + LAUNCH_SECONDS + steps as f64 * STEP_SECONDS + c))
    }
}

/// Ever shorter even shares of `len`, in whole `unit`s: from the longest within `most` down to one.
fn shares(len: usize, most: usize, unit: usize) -> impl Iterator<Item = usize> {
    let share = move |cuts: usize| len.div_ceil(cuts).next_multiple_of(unit);
    let more = move |&cuts: &usize| (share(cuts) > unit).then(|| cuts + 1 + cuts / 2);
    successors(Some(len.div_ceil(most)), more).map(share)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::Workspace;
    use super::*;

    fn task(precision: Precision, [m, n, k]: [usize; 3]) -> Task {
        Task {
            size: Extent { m, n, k },
            precision,
            multiprocessors: 132,
        }
    }

    #[test]
    fn residues_pay_only_for_large_products_with_room() {
        let pays = |size, planes, bytes| task(Precision::D, size).pays(planes, bytes);
        assert!(pays([9000; 3], 14, 4 << 30));
        assert!(!pays([9000; 3], 14, Workspace::MIN_BYTES));
        assert!(!pays([9000; 3], 30, 8 << 30));
        for size in [[1000; 3], [50_000, 50_000, 200], [100, 50_000, 50_000]] {
            assert!(!pays(size, 14, 8 << 30), "{size:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_block_fits(
            size in prop::array::uniform3(prop_oneof![1..300usize, 1..200_000usize, 1..1usize << 31]),
            planes in 7..=44usize,
            spare in (0..33, any::<usize>()).prop_map(|(bits, seed)| seed % (1usize << bits)),
        ) {
            let bytes = Workspace::MIN_BYTES + spare;
            let Extent { m, n, k } = task(Precision::Z, size).block(planes, bytes);
            prop_assert!(planes * (k * (m + n) + m * n) <= bytes);
            prop_assert_eq!([m % TILE, n % TILE, k % STEP], [0; 3]);
            prop_assert!(m * n * k > 0 && k <= MAX_DEPTH);
        }
    }
}
