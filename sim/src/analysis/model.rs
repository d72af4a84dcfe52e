//! The division of a product among the cores.

use designs::{Problem, Target};

use super::geometry::Geometry;
use super::{Product, STOCK_ARGUMENTS};
use crate::StockKernel;
use crate::processor::CorePorts;
use crate::timing::{CoreWork, Workload};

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
}

impl Model {
    pub(super) fn new(geometry: Geometry, kernel: StockKernel, problem: Problem) -> Self {
        let cores = geometry.cores.iter();
        let shim_bytes = std::array::from_fn(|operand| {
            let channels = cores.clone().filter_map(|core| core.rhythm(operand));
            let words = channels.map(|(channel, ..)| geometry.words(channel));
            words.max().unwrap_or(0).saturating_mul(4)
        });
        Self {
            kernel,
            problem,
            cores: cores.clone().map(|core| core.ports.clone()).collect(),
            c_tiles: cores.map(|core| geometry.c_tiles(core)).collect(),
            shim_bytes,
        }
    }

    pub(super) fn product(&self) -> Product {
        Product {
            problem: self.problem,
            arguments: STOCK_ARGUMENTS,
            tile: Some(self.kernel.tile),
            types_assumed: false,
        }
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

    /// The work for the cycle model, when the cores run `kernel`.
    pub(crate) fn workload(&self, target: Target, kernel: &StockKernel) -> Workload {
        let work = |(ports, &c_tiles): (&CorePorts, &usize)| CoreWork {
            column: ports.tile().column,
            row: ports.tile().row,
            c_tiles,
            channels: ports.0.each_ref().map(|ring| ring.endpoint.channel.index),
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
