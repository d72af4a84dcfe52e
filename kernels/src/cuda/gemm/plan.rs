//! How to cut a product so that it passes through a given amount of device memory.

use crate::gemm::Extent;

/// The depth at which a product hides the download of its C at PCIe rates, and more buys nothing.
const GOOD_DEPTH: usize = 4096;
/// Spare memory deepens the panels down to this many: the first one's upload is not hidden.
const MIN_PANELS: usize = 16;

/// What a [`Streamed`](super::Streamed) product keeps on the card: a block of C, and two panels
/// each of A and B.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StreamingPlan(Extent);

impl StreamingPlan {
    /// The least memory that any plan needs, in elements.
    pub const MIN_ELEMENTS: usize = 5;

    /// The plan within `elements` that uploads the least. A is uploaded once for each column of
    /// blocks, and B once for each row. Cuts fall between tiles unless a tile is too large.
    pub fn new(product: Extent, tile: Extent, elements: usize) -> Option<Self> {
        let Extent { m, n, k } = product;
        // With square blocks this depth gives the panels about two fifths of the memory.
        let depth = whole_tiles((elements.isqrt() / 8).clamp(1, GOOD_DEPTH), tile.k, k);
        let row_cuts =
            std::iter::successors(Some(1), |&cuts| (cuts < m).then(|| cuts + 1 + cuts / 16));
        let blocks = row_cuts.filter_map(|cuts| {
            let rows = even_share(m, cuts, tile.m);
            let room = elements.checked_sub(2 * depth * rows)? / (rows + 2 * depth);
            let widest = whole_tiles(room, tile.n, n);
            (widest > 0).then(|| (rows, even_share(n, n.div_ceil(widest), tile.n).min(widest)))
        });
        let uploads = |&(rows, cols): &(usize, usize)| m * n.div_ceil(cols) + n * m.div_ceil(rows);
        let (rows, cols) = blocks.min_by_key(uploads)?;
        let room = (elements - rows * cols) / (2 * (rows + cols));
        let depth = depth.max(whole_tiles(room.min(k / MIN_PANELS), tile.k, k));
        Some(Self(Extent {
            m: rows,
            n: cols,
            k: depth,
        }))
    }

    /// The rows and columns of a block of C, and the depth of a panel.
    pub fn block(self) -> Extent {
        self.0
    }
}

/// The longest run of `len` within `limit` that cuts no tile, if a tile fits at all.
fn whole_tiles(limit: usize, tile: usize, len: usize) -> usize {
    match limit {
        _ if limit >= len => len,
        _ if limit >= tile => limit - limit % tile,
        _ => limit,
    }
}

/// The shortest run that covers `len` in `cuts`, rounded up to whole tiles if it exceeds one.
fn even_share(len: usize, cuts: usize, tile: usize) -> usize {
    match len.div_ceil(cuts) {
        share if share > tile => share.next_multiple_of(tile).min(len),
        share => share,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn cube(side: usize) -> Extent {
        Extent {
            m: side,
            n: side,
            k: side,
        }
    }

    fn extents() -> impl Strategy<Value = Extent> {
        let side = || prop_oneof![1..9usize, 1..50_000usize, 1..=i32::MAX as usize];
        (side(), side(), side()).prop_map(|(m, n, k)| Extent { m, n, k })
    }

    #[test]
    fn a_third_of_the_data_holds_half_of_c() {
        let plan = StreamingPlan::new(cube(32768), cube(1024), 32768 * 32768).unwrap();
        assert_eq!(
            plan.block(),
            Extent {
                m: 32768,
                n: 16384,
                k: 4096
            }
        );
    }

    #[test]
    fn there_is_no_plan_below_the_least_memory() {
        assert_eq!(
            StreamingPlan::new(cube(9), cube(4), StreamingPlan::MIN_ELEMENTS - 1),
            None
        );
        assert_eq!(
            StreamingPlan::new(cube(9), cube(4), StreamingPlan::MIN_ELEMENTS),
            Some(StreamingPlan(cube(1)))
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_plan_fits(product in extents(), tile in extents(), bits in 3..40, seed: usize) {
            let elements = StreamingPlan::MIN_ELEMENTS + seed % (1usize << bits);
            let Extent { m, n, k } = StreamingPlan::new(product, tile, elements).unwrap().block();
            prop_assert!(m * n + 2 * k * (m + n) <= elements);
            prop_assert!((1..=product.m).contains(&m));
            prop_assert!((1..=product.n).contains(&n));
            prop_assert!((1..=product.k).contains(&k));
        }
    }
}
