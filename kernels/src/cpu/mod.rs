//! Threaded CPU kernels.

pub mod asum;
pub mod gemm;
mod isa;
pub mod nnz;
pub mod residues;
pub mod spmv;

pub use isa::Isa;

/// The least bytes that are worth handing to another thread: waking it takes as long as reading
/// these from the cache.
const TASK_BYTES: usize = 1 << 20;

/// Whether threads should share the reading of `bytes`. A pool of one is not entered at all.
#[inline]
fn is_worth_sharing(bytes: usize) -> bool {
    bytes > 2 * TASK_BYTES && rayon::current_num_threads() > 1
}
