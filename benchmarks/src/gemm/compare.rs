//! The two schedules that `--compare` times beside ours: one call, and a call for each tile product.

use kernels::cpu::gemm::Update;
use kernels::cuda::gemm::Extent;
use kernels::dense::runs;
use kernels::{Precision, Scalar};
use measure::Result;
use measure::record::Measurement;

use super::engine::Engine;
use super::layout::Layout;
use super::work;
use crate::gpu::Backend;

/// A call a tile can take hours, and its rate does not depend on how many there are. So it is
/// timed on at most this many tiles along each axis.
const MAX_TILES_A_SIDE: usize = 32;

/// The leading `size` of a lone rank's product, with a library call for each `block`.
pub(super) struct Schedule {
    pub name: String,
    size: Extent,
    block: Extent,
}

impl Schedule {
    /// The monolithic call, and the call a tile.
    pub(super) fn both(&Layout { size, tile, .. }: &Layout, backend: &Backend) -> [Self; 2] {
        let library = match backend {
            Backend::Cpu => "gemm",
            Backend::Cuda(_) => "cublas",
        };
        let side = |len: usize, tile: usize| len.min(tile * MAX_TILES_A_SIDE);
        let corner = Extent {
            m: side(size.m, tile.m),
            n: side(size.n, tile.n),
            k: side(size.k, tile.k),
        };
        [("monolithic", size, size), ("per-tile", corner, tile)].map(|(name, size, block)| Self {
            name: format!("{library}-{name}"),
            size,
            block,
        })
    }

    /// Multiplies `shares`, which `engine` holds whole.
    pub(super) fn multiply<T: Scalar>(
        &self,
        engine: &mut Engine<T>,
        shares: [&[T]; 2],
    ) -> Result<()> {
        for rows in runs(0..self.size.m, self.block.m) {
            for cols in runs(0..self.size.n, self.block.n) {
                for ks in runs(0..self.size.k, self.block.k) {
                    let update = match ks.start {
                        0 => Update::Overwrite,
                        _ => Update::Accumulate,
                    };
                    engine.call(shares, [rows.clone(), cols.clone(), ks], update)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn result(&self, samples_us: Vec<f64>, precision: Precision) -> Option<Measurement> {
        let mut result = <Measurement>::new(&self.name, samples_us, work(self.size, precision))?;
        result
            .details
            .set("timed_mnk", [self.size.m, self.size.n, self.size.k])
            .set("peer", true);
        Some(result)
    }
}
