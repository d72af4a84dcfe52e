//! The division of a product among the cores.

use designs::{Problem, Target, Tile};

use super::geometry::Geometry;
use super::shape::element_at;
use crate::StockKernel;
use crate::processor::CorePorts;
use crate::timing::{CoreWork, Workload};

/// The most tiles of C whose cores are looked up: 65536 squared in 32 x 32 tiles.
const MAX_MAPPED_TILES: usize = 1 << 22;

/// A design that has been recognised as a tiled product.
#[derive(Clone, Debug)]
pub(crate) struct Model {
    pub(crate) kernel: StockKernel,
    pub(crate) problem: Problem,
    pub(crate) cores: Vec<CorePorts>,
    /// For each core, the tiles of C that it makes in a launch.
    pub(crate) c_tiles: Vec<usize>,
    /// The bytes of the busiest shim channel of each operand.
    shim_bytes: [u64; 3],
    /// The core of each tile of C, row by row; empty past [`MAX_MAPPED_TILES`].
    producers: Vec<Option<Tile>>,
}

impl Model {
    pub(super) fn new(geometry: Geometry, kernel: StockKernel, problem: Problem) -> Self {
        let mut model = Self {
            kernel,
            problem,
            cores: geometry
                .cores
                .iter()
                .map(|core| core.ports.clone())
                .collect(),
            c_tiles: Vec::new(),
            shim_bytes: [0; 3],
            producers: Vec::new(),
        };
        let [rows, columns] = model.grid();
        if let Some(tiles @ ..=MAX_MAPPED_TILES) = rows.checked_mul(columns) {
            model.producers = vec![None; tiles];
        }
        let mut lookups = model.producers.len();
        for core in geometry.cores {
            let words = |channel| {
                geometry
                    .dataflow
                    .scripts
                    .get(&channel)
                    .map_or(0, |script| script.words)
            };
            for (operand, bytes) in model.shim_bytes.iter_mut().enumerate() {
                let own = core
                    .rhythm(operand)
                    .map_or(0, |(channel, ..)| words(channel).saturating_mul(4));
                *bytes = own.max(*bytes);
            }
            let tiles = core.rhythm(2).map_or(0, |(channel, first, period)| {
                words(channel).saturating_sub(first).div_ceil(period)
            });
            model.c_tiles.push(tiles as usize);
            let mapped = lookups.min(tiles as usize);
            lookups -= mapped;
            for word in (0..mapped as u64).filter_map(|turns| geometry.origin(core, 2, turns)) {
                let [row, column] = element_at(&problem, 2, word);
                if let Some(index) = model.tile_index(row, column) {
                    model.producers[index] = Some(core.tile());
                }
            }
        }
        model
    }

    /// The rows and columns of tiles in C.
    pub(crate) fn grid(&self) -> [usize; 2] {
        let (shape, tile) = (self.problem.shape, self.kernel.tile);
        [shape.m / tile.m, shape.n / tile.n]
    }

    /// The tile products in one tile of C.
    pub(crate) fn steps(&self) -> usize {
        self.problem.shape.k / self.kernel.tile.k
    }

    fn tile_index(&self, row: usize, column: usize) -> Option<usize> {
        let (shape, tile) = (self.problem.shape, self.kernel.tile);
        let is_mapped = !self.producers.is_empty() && row < shape.m && column < shape.n;
        is_mapped.then(|| row / tile.m * self.grid()[1] + column / tile.n)
    }

    pub(super) fn producer(&self, row: usize, column: usize) -> Option<Tile> {
        self.producers[self.tile_index(row, column)?]
    }

    /// The work for the cycle model, when the cores run `kernel`.
    pub(crate) fn workload(&self, target: Target, kernel: &StockKernel) -> Workload {
        let work = |(ports, &c_tiles): (&CorePorts, &usize)| CoreWork {
            column: ports.tile().column,
            row: ports.tile().row,
            c_tiles,
        };
        Workload {
            target,
            dtype_in: kernel.dtype_in,
            dtype_out: kernel.dtype_out,
            bfp16: kernel.bfp16,
            tile: kernel.tile,
            steps: self.steps(),
            cores: self
                .cores
                .iter()
                .zip(&self.c_tiles)
                .map(work)
                .filter(|core| core.c_tiles > 0)
                .collect(),
            shim_bytes: self.shim_bytes,
        }
    }
}
