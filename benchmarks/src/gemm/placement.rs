//! Shares a node's cards, cores and memory among the ranks on it.

use std::{env, fs, thread};

use kernels::cuda::gemm::card_id;
use kernels::cuda::runtime::{Gpu, sign_of_gpu};
use measure::device::{Choice, Request};
use measure::observer::Observer;
use measure::{Error, Result, device, memory};

use super::World;
use crate::gpu::Backend;

/// Device memory that is left to cuBLAS for its workspace and code.
const CUBLAS_RESERVE_BYTES: usize = 512 << 20;

/// Applies the `--device` rule. Unless an index is given, the ranks of a node take its cards in turn.
pub(super) fn open_backend(
    request: Request,
    world: &World,
    observer: &dyn Observer,
) -> Result<Backend> {
    let local_rank = world
        .neighbours(())?
        .partition_point(|&rank| rank < world.rank());
    let backend = match device::GPU.choose(request, || sign_of_gpu().is_some(), observer)? {
        Choice::Software => Backend::Cpu,
        Choice::Hardware(index) => Backend::Cuda(Gpu::open(match request {
            Request::Index(_) => index as usize,
            _ => local_rank % Gpu::count()?.max(1),
        })?),
    };
    if world.ranks_alike(matches!(backend, Backend::Cpu))?.len() < world.size() {
        return Err(Error::machine("some ranks have a GPU and others have none")
            .with_remedy("run on nodes of one kind, or give every rank --device cpu"));
    }
    Ok(backend)
}

/// Gives ranks that may run on the same cores a share of them each, unless the user chose.
pub(super) fn limit_threads(world: &World) -> Result<()> {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let allowed = status
        .lines()
        .find(|line| line.starts_with("Cpus_allowed:"));
    let sharers = world.neighbours(allowed)?.len();
    if sharers > 1 && env::var_os("RAYON_NUM_THREADS").is_none() {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        // This fails only if the pool has started already, and then it does no harm.
        let _ = rayon::ThreadPoolBuilder::new()
            .num_threads((cores / sharers).max(1))
            .build_global();
    }
    Ok(())
}

/// Fails unless the node has room for what all its ranks need. `bytes` is this rank's need.
pub(super) fn require_host_memory(bytes: f64, what: &str, world: &World) -> Result<()> {
    let needs = world.all_gather(bytes.to_bits())?;
    let neighbours = world.neighbours(())?;
    memory::require(
        neighbours
            .iter()
            .map(|&rank| f64::from_bits(needs[rank]))
            .sum(),
        what,
    )?;
    // No rank allocates until all have looked.
    world.barrier()
}

/// The device memory that this rank may fill: its part of what is free on its card.
pub(super) fn device_budget(gpu: &Gpu, world: &World) -> Result<usize> {
    let sharers = world.neighbours(card_id(gpu)?)?.len();
    let part = gpu.free_bytes()? / sharers;
    // No rank allocates until all have looked.
    world.barrier()?;
    Ok(part - CUBLAS_RESERVE_BYTES.min(part / 2))
}
