//! Shares a node's cards, cores and host memory among the ranks on it.

use std::{env, thread};

use kernels::Scalar;
use kernels::gemm::Extent;
use measure::device::Request;
use measure::{Error, Result, memory};
use rustix::thread::sched_getaffinity;

use super::layout::Layout;
use super::world::World;
use crate::harness::Backend;

/// Applies the `--device` rule. Unless an index is given, the ranks of a node take its cards in turn.
pub(super) fn open_backend(request: Request, world: &World) -> Result<Backend> {
    let local_rank = world
        .neighbours(())?
        .partition_point(|&rank| rank < world.rank());
    let backend = Backend::open_nth(request, Some(local_rank), world.observer)?;
    if world.ranks_alike(matches!(backend, Backend::Cpu))?.len() < world.size() {
        return Err(Error::machine("some ranks have a GPU and others have none")
            .with_remedy("run on nodes of one kind, or give every rank --device cpu"));
    }
    Ok(backend)
}

/// Gives ranks that may run on the same cores a share of them each, unless the user chose.
pub(super) fn limit_threads(world: &World) -> Result<()> {
    let sharers = world.neighbours(sched_getaffinity(None).ok())?.len();
    if sharers > 1 && env::var_os("RAYON_NUM_THREADS").is_none() {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        // This fails only if the pool has started already, and then it does no harm.
        let _ = rayon::ThreadPoolBuilder::new()
            .num_threads((cores / sharers).max(1))
            .build_global();
    }
    Ok(())
}

/// Fails unless the node has room for all its ranks. This one needs `checking` bytes beside its matrices.
pub(super) fn require_host_memory<T: Scalar>(
    layout: &Layout,
    checking: f64,
    world: &World,
) -> Result<()> {
    let Extent { m, n, k } = layout.size;
    let lens = layout.share_lens().into_iter().chain([layout.remote_len()]);
    let matrices = lens.map(|len| len as f64).sum::<f64>() * size_of::<T>() as f64;
    let indices = (k * size_of::<u32>()) as f64;
    let needs = world.all_gather((matrices + indices + checking).to_bits())?;
    let neighbours = world.neighbours(())?.into_iter();
    let bytes = neighbours.map(|rank| f64::from_bits(needs[rank])).sum();
    memory::require(bytes, &format!("a {m}x{n}x{k} product in {}", T::PRECISION))?;
    // No rank allocates until all have looked.
    world.barrier()
}
