//! The two schedules that `--compare` times beside ours: one call, and a call for each tile product.

use kernels::Scalar;
use kernels::cpu::gemm::Update;
use kernels::cuda::gemm::Extent;
use kernels::dense::runs;

use super::engine::{Clock, Engine};
use super::layout::Layout;
use super::work;
use crate::Result;
use crate::gpu::Backend;
use crate::measure::{Plan, measure};
use crate::observer::Observer;
use crate::record::Measurement;

/// A call a tile can take hours, and its rate does not depend on how many there are. So it is
/// timed on at most this many tiles along each axis.
const MAX_TILES_A_SIDE: usize = 32;

/// Times both on a lone rank's `shares`, which `engine` holds whole.
pub(super) fn time_schedules<T: Scalar>(
    engine: &mut Engine<T>,
    shares: [&[T]; 2],
    layout: &Layout,
    backend: &Backend,
    plan: Plan,
    observer: &dyn Observer,
) -> Result<Vec<Measurement>> {
    let library = if matches!(backend, Backend::Cpu) {
        "gemm"
    } else {
        "cublas"
    };
    let (clock, &Layout { size, tile, .. }) = (Clock::new(backend)?, layout);
    let side = |len: usize, tile: usize| len.min(tile * MAX_TILES_A_SIDE);
    let corner = Extent {
        m: side(size.m, tile.m),
        n: side(size.n, tile.n),
        k: side(size.k, tile.k),
    };
    let mut results = Vec::new();
    for (schedule, size, call) in [("monolithic", size, size), ("per-tile", corner, tile)] {
        let name = format!("{library}-{schedule}");
        let samples = measure(plan, &name, observer, |_| {
            clock.time(|| by_blocks(engine, shares, size, call))
        })?;
        results.extend(
            Measurement::new(&name, samples.hot_us, work(size, T::PRECISION)).map(|mut result| {
                result.details.set("timed_mnk", [size.m, size.n, size.k]);
                result
            }),
        );
    }
    Ok(results)
}

/// Computes the leading `size` of the product with a library call for each `block`.
pub(super) fn by_blocks<T: Scalar>(
    engine: &mut Engine<T>,
    shares: [&[T]; 2],
    size: Extent,
    block: Extent,
) -> Result<()> {
    for rows in runs(0..size.m, block.m) {
        for cols in runs(0..size.n, block.n) {
            for ks in runs(0..size.k, block.k) {
                let update = if ks.start == 0 {
                    Update::Overwrite
                } else {
                    Update::Accumulate
                };
                engine.call(shares, [rows.clone(), cols.clone(), ks], update)?;
            }
        }
    }
    Ok(())
}
