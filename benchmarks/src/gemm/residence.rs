//! Decides where a rank's matrices are kept, and divides its device memory.

use kernels::Scalar;
use kernels::cuda::gemm::{StreamingPlan, Workspace, card_id};
use kernels::cuda::runtime::Gpu;
use kernels::gemm::{Extent, Method};
use measure::memory::human_size;
use measure::{Error, Result};

use super::layout::Layout;
use super::world::World;
use crate::harness::Backend;

/// Device memory that is left to cuBLAS for its workspace and code.
const CUBLAS_RESERVE_BYTES: usize = 512 << 20;
/// When the matrices are streamed, residues get at most one part in this many of the memory.
const WORKSPACE_PARTS: usize = 4;

/// Where a rank's matrices are while it multiplies, and by what method.
#[derive(Clone)]
pub(super) enum Residence {
    /// Also that of a rank that owns none of C, and only sends.
    Host(Method),
    Card(Gpu, Workspace),
    Streamed(Gpu, StreamingPlan, Workspace),
}

impl Residence {
    /// For a rank that may keep at most `limit` bytes on its card.
    pub(super) fn choose<T: Scalar>(
        backend: &Backend,
        world: &World,
        layout: &Layout,
        method: Method,
        limit: usize,
    ) -> Result<Self> {
        match backend {
            Backend::Cpu => Ok(Self::Host(method)),
            Backend::Cuda(gpu) => {
                Self::on_card::<T>(gpu, layout, method, device_budget(gpu, world)?.min(limit))
            }
        }
    }

    /// On the card if they fit `budget` bytes, and otherwise streamed through it. Only forced
    /// residues make a product stream to find room.
    pub(super) fn on_card<T: Scalar>(
        gpu: &Gpu,
        layout: &Layout,
        method: Method,
        budget: usize,
    ) -> Result<Self> {
        let [m, n] = layout.widths();
        if m * n == 0 {
            return Ok(Self::Host(method));
        }
        let k = layout.stages().map(|stage| stage.depth).max().unwrap_or(1);
        let (step, element) = (Extent { m, n, k }, size_of::<T>());
        let matrices = (layout.share_lens().iter().sum::<usize>() + layout.remote_len()) * element;
        let workspace = Workspace::new::<T>(gpu, method, step, budget.saturating_sub(matrices))?;
        if matrices + workspace.bytes() <= budget {
            return Ok(Self::Card(gpu.clone(), workspace));
        }
        let spare = budget / WORKSPACE_PARTS;
        let plan_beside = |workspace: Workspace| {
            let elements = budget.saturating_sub(workspace.bytes()) / element;
            StreamingPlan::new(step, layout.tile, elements).ok_or_else(|| {
                let least = StreamingPlan::MIN_ELEMENTS * element + workspace.bytes();
                let [budget, least] = [budget, least].map(|bytes| human_size(bytes as f64));
                Error::input(format!(
                    "{budget} of device memory is too little: streaming needs at least {least}"
                ))
            })
        };
        // The blocks that are left may need less workspace than the whole, or be too small for any.
        let block = plan_beside(Workspace::new::<T>(gpu, method, step, spare)?)?.block();
        let workspace = Workspace::new::<T>(gpu, method, block, spare)?;
        Ok(Self::Streamed(
            gpu.clone(),
            plan_beside(workspace)?,
            workspace,
        ))
    }

    /// The same place, with native arithmetic.
    pub(super) fn native(&self) -> Self {
        match self.clone() {
            Self::Host(_) => Self::Host(Method::Native),
            Self::Card(gpu, _) => Self::Card(gpu, Workspace::NONE),
            Self::Streamed(gpu, plan, _) => Self::Streamed(gpu, plan, Workspace::NONE),
        }
    }

    pub(super) fn describe(&self) -> String {
        match self {
            Self::Host(_) => "in host memory".into(),
            Self::Card(..) => "resident on the GPU".into(),
            Self::Streamed(_, plan, _) => {
                let Extent { m, n, k } = plan.block();
                format!("streamed in {m}x{n} blocks of C and panels {k} deep")
            }
        }
    }
}

/// The device memory that this rank may fill: its part of what is free on its card.
fn device_budget(gpu: &Gpu, world: &World) -> Result<usize> {
    let sharers = world.neighbours(card_id(gpu)?)?.len();
    let part = gpu.free_bytes()? / sharers;
    // No rank allocates until all have looked.
    world.barrier()?;
    Ok(part - CUBLAS_RESERVE_BYTES.min(part / 2))
}
