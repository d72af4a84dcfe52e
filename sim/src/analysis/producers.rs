//! Which core computes which tile of C.

use designs::{Problem, Shape, Tile};

use super::geometry::Geometry;
use super::shape::element_at;

/// The most tiles of C whose cores are looked up: 65536 squared in 32 x 32 tiles.
const MAX_TILES: usize = 1 << 22;

#[derive(Clone, Debug)]
pub(super) struct Producers {
    shape: Shape,
    tile: Shape,
    /// Row by row.
    cores: Vec<Option<Tile>>,
}

impl Producers {
    /// `None` for a product of too many tiles.
    pub(super) fn new(geometry: Geometry, problem: &Problem, tile: Shape) -> Option<Self> {
        let shape = problem.shape;
        let tiles = shape
            .m
            .div_ceil(tile.m)
            .checked_mul(shape.n.div_ceil(tile.n));
        let mut lookups = tiles.filter(|&tiles| tiles <= MAX_TILES)?;
        let mut producers = Self {
            shape,
            tile,
            cores: vec![None; lookups],
        };
        for core in geometry.cores {
            let mapped = lookups.min(geometry.c_tiles(core));
            lookups -= mapped;
            for word in (0..mapped as u64).filter_map(|turns| geometry.origin(core, 2, turns)) {
                let [row, column] = element_at(problem, 2, word);
                if let Some(index) = producers.index(row, column) {
                    producers.cores[index] = Some(core.tile());
                }
            }
        }
        Some(producers)
    }

    fn index(&self, row: usize, column: usize) -> Option<usize> {
        let (shape, tile) = (self.shape, self.tile);
        (row < shape.m && column < shape.n)
            .then(|| row / tile.m * shape.n.div_ceil(tile.n) + column / tile.n)
    }

    pub(super) fn of(&self, row: usize, column: usize) -> Option<Tile> {
        self.cores[self.index(row, column)?]
    }
}
