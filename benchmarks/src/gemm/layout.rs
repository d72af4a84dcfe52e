//! Which rank owns which tile, where it keeps it, and the steps of SUMMA that follow from that.
//!
//! Tiles are dealt out block-cyclically: on a p x q grid, tile (i, j) of any of the three matrices
//! belongs to rank (i mod p, j mod q). A rank keeps its tiles of a matrix as one dense matrix, so
//! that one call multiplies them all.
//!
//! The k-tiles whose numbers agree modulo lcm(p, q) form a *class*: they have one owner in each
//! grid row for A, and one in each grid column for B. A rank keeps its k class by class, and a
//! step takes a run of one class. Both panels are then contiguous, and are sent without packing.

use kernels::dense::runs;
use kernels::gemm::Extent;

/// The tiles of one axis that fall to `part` when they are dealt out to `parts`.
#[derive(Clone, Copy, Debug)]
pub(super) struct CyclicAxis {
    axis: usize,
    tile: usize,
    parts: usize,
    part: usize,
}

impl CyclicAxis {
    /// How many elements it has.
    pub(super) fn len(self) -> usize {
        self.count_below(self.axis)
    }

    /// How many of its elements come before `index` of the axis.
    pub(super) fn count_below(self, index: usize) -> usize {
        let round = self.tile * self.parts;
        index / round * self.tile
            + (index % round)
                .saturating_sub(self.part * self.tile)
                .min(self.tile)
    }

    pub(super) fn holds(self, index: usize) -> bool {
        index / self.tile % self.parts == self.part
    }

    /// Where its element `local` lies on the axis.
    pub(super) fn global(self, local: usize) -> usize {
        (local / self.tile * self.parts + self.part) * self.tile + local % self.tile
    }

    /// Where each of its elements lies on the axis.
    pub(super) fn indices(self) -> impl Iterator<Item = u32> {
        (0..self.len()).map(move |local| self.global(local) as u32)
    }
}

/// Where a panel comes from.
#[derive(Clone, Copy, Debug)]
pub(super) struct PanelSource {
    /// The owner's place in this rank's grid row, for A, or grid column, for B.
    pub owner: usize,
    /// If this rank is the owner, the panel's first k within its share.
    pub own_start: Option<usize>,
}

/// One step of SUMMA.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stage {
    pub depth: usize,
    /// For A and for B.
    pub sources: [PanelSource; 2],
}

/// The whole arrangement, as one rank sees it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub size: Extent,
    /// No larger than `size`.
    pub tile: Extent,
    /// The grid's rows and columns.
    pub grid: (usize, usize),
    /// This rank's row and column.
    pub place: (usize, usize),
    /// The most k in a step: whole tiles, unless it is all of K.
    panel_depth: usize,
}

impl Layout {
    /// A step fuses as many k-tiles as fit in `panel_depth`, and at least one. A lone rank has no
    /// broadcast to hide, so its one step is the whole product.
    pub(super) fn new(
        size: Extent,
        tile: Extent,
        panel_depth: usize,
        rank: usize,
        ranks: usize,
    ) -> Self {
        let tile = Extent {
            m: tile.m.min(size.m),
            n: tile.n.min(size.n),
            k: tile.k.min(size.k),
        };
        let short = (1..=ranks.isqrt())
            .rfind(|&side| ranks.is_multiple_of(side))
            .unwrap_or(1);
        // Dividing the longer side of C more finely makes the panels smaller.
        let grid = if size.m > size.n {
            (ranks / short, short)
        } else {
            (short, ranks / short)
        };
        Self {
            size,
            tile,
            grid,
            place: (rank / grid.1, rank % grid.1),
            panel_depth: if ranks == 1 {
                size.k
            } else {
                (panel_depth / tile.k).max(1) * tile.k
            },
        }
    }

    /// This rank's rows of A and C.
    pub(super) fn rows(&self) -> CyclicAxis {
        CyclicAxis {
            axis: self.size.m,
            tile: self.tile.m,
            parts: self.grid.0,
            part: self.place.0,
        }
    }

    /// This rank's columns of B and C.
    pub(super) fn cols(&self) -> CyclicAxis {
        CyclicAxis {
            axis: self.size.n,
            tile: self.tile.n,
            parts: self.grid.1,
            part: self.place.1,
        }
    }

    /// The elements that this rank has for each k: of A, and of B.
    pub(super) fn widths(&self) -> [usize; 2] {
        [self.rows().len(), self.cols().len()]
    }

    /// The rank that owns an element of C.
    pub(super) fn owner(&self, row: usize, col: usize) -> usize {
        row / self.tile.m % self.grid.0 * self.grid.1 + col / self.tile.n % self.grid.1
    }

    /// For A and for B: over how many ranks its k is dealt, and which of them this is.
    fn k_deals(&self) -> [(usize, usize); 2] {
        [(self.grid.1, self.place.1), (self.grid.0, self.place.0)]
    }

    fn classes(&self) -> impl Iterator<Item = CyclicAxis> + use<> {
        let (p, q) = self.grid;
        let parts = (1..=q)
            .map(|times| times * p)
            .find(|n| n.is_multiple_of(q))
            .unwrap_or(p * q);
        let (axis, tile) = (self.size.k, self.tile.k);
        (0..parts).map(move |part| CyclicAxis {
            axis,
            tile,
            parts,
            part,
        })
    }

    /// The classes in this rank's share of A and of B, in the order in which it keeps them.
    pub(super) fn own_classes(&self) -> [Vec<CyclicAxis>; 2] {
        self.k_deals().map(|(parts, part)| {
            self.classes()
                .filter(|class| class.part % parts == part)
                .collect()
        })
    }

    /// The elements in this rank's share of A, of B and of C.
    pub(super) fn share_lens(&self) -> [usize; 3] {
        let [a, b] = self
            .own_classes()
            .map(|classes| classes.into_iter().map(CyclicAxis::len).sum::<usize>());
        let [m, n] = self.widths();
        [m * a, n * b, m * n]
    }

    /// The steps, which every rank takes in the same order.
    pub(super) fn stages(&self) -> impl Iterator<Item = Stage> + use<> {
        let (deals, panel_depth) = (self.k_deals(), self.panel_depth);
        let panels = self.classes().flat_map(move |class| {
            runs(0..class.len(), panel_depth).map(move |run| (class.part, run.len()))
        });
        let mut used = [0, 0];
        panels.map(move |(class, depth)| Stage {
            depth,
            sources: [0, 1].map(|operand| {
                let (parts, part) = deals[operand];
                let own_start = (class % parts == part).then_some(used[operand]);
                used[operand] += own_start.map_or(0, |_| depth);
                PanelSource {
                    owner: class % parts,
                    own_start,
                }
            }),
        })
    }

    /// The most k in a panel of A, and of B, that comes from another rank.
    pub(super) fn remote_depths(&self) -> [usize; 2] {
        self.k_deals().map(|(parts, part)| {
            let foreign = self.classes().filter(|class| class.part % parts != part);
            foreign
                .map(CyclicAxis::len)
                .max()
                .unwrap_or(0)
                .min(self.panel_depth)
        })
    }

    /// The elements in the two panels each of A and B that this rank receives into.
    pub(super) fn remote_len(&self) -> usize {
        let ([m, n], [a, b]) = (self.widths(), self.remote_depths());
        2 * (m * a + n * b)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn extents(most: usize) -> impl Strategy<Value = Extent> {
        (1..most, 1..most, 1..most).prop_map(|(m, n, k)| Extent { m, n, k })
    }

    #[test]
    fn the_grid_is_near_square_and_longer_where_c_is() {
        let grid = |m, n, ranks| {
            Layout::new(Extent { m, n, k: 1 }, Extent { m, n, k: 1 }, 1, 0, ranks).grid
        };
        assert_eq!(
            [1, 2, 6, 7, 64].map(|ranks| grid(9, 9, ranks)),
            [(1, 1), (1, 2), (2, 3), (1, 7), (8, 8)]
        );
        assert_eq!(grid(10, 9, 8), (4, 2));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn every_element_of_c_has_one_owner(size in extents(30), tile in extents(12), ranks in 1..13usize) {
            let mut owners = vec![0; size.m * size.n];
            for rank in 0..ranks {
                let layout = Layout::new(size, tile, 1, rank, ranks);
                for row in layout.rows().indices() {
                    for col in layout.cols().indices() {
                        prop_assert_eq!(layout.owner(row as usize, col as usize), rank);
                        owners[row as usize * size.n + col as usize] += 1;
                    }
                }
            }
            prop_assert!(owners.iter().all(|&count| count == 1));
        }

        #[test]
        fn the_steps_pair_each_k_of_a_with_that_of_b_once(
            size in extents(99), tile in extents(12), depth in 1..30usize, ranks in 1..13usize, rank: usize,
        ) {
            let of = |rank| Layout::new(size, tile, depth, rank, ranks);
            let layout = of(rank % ranks);
            let ((row, col), q) = (layout.place, layout.grid.1);
            let mut seen = Vec::new();
            for (index, stage) in layout.stages().enumerate() {
                let owners = [row * q + stage.sources[0].owner, stage.sources[1].owner * q + col];
                let [a, b] = [0, 1].map(|operand| {
                    let owner = of(owners[operand]);
                    let start = owner.stages().nth(index).unwrap().sources[operand].own_start;
                    let kept = owner.own_classes()[operand].clone().into_iter().flat_map(CyclicAxis::indices);
                    let is_remote = stage.sources[operand].own_start.is_none();
                    assert!(!is_remote || stage.depth <= layout.remote_depths()[operand]);
                    kept.skip(start.unwrap()).take(stage.depth).collect::<Vec<_>>()
                });
                prop_assert_eq!(&a, &b);
                seen.extend(a);
            }
            seen.sort();
            prop_assert_eq!(seen, (0..size.k as u32).collect::<Vec<_>>());
        }
    }
}
