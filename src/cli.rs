//! The commands and their one-line descriptions.

use clap::{Parser, Subcommand};

use crate::commands::{
    asum, check, compare, completions, doctor, gemm, generate, inspect, launch, nnz, run, spmv,
    sweep, trace,
};
use crate::invocation::VERSION;
use crate::report::{Gated, Reported};

const EXAMPLES: &str = "\
Examples:
  npu-matmul -x final.xclbin -i insts.txt
  npu-matmul -x final.xclbin -i insts.txt --warmup 10 --iters 100 --json run.json
  npu-matmul -x final.xclbin -i insts.txt --iters 30 --baseline run.json
  npu-matmul inspect -x final.xclbin -i insts.txt

Exit codes:
  0 passed   1 wrong result   2 bad input   3 no usable device or machine problem
  4 the device failed or hung   5 slower than the baseline   130 interrupted";

#[derive(Parser)]
#[command(
    name = "npu-matmul",
    about = "Run, time, trace and verify a matrix multiplication on an AMD AIE NPU",
    version = VERSION,
    after_help = EXAMPLES,
    arg_required_else_help = true,
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    args_override_self = true,
    max_term_width = 110
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
    #[command(flatten)]
    pub(crate) run: Gated<run::Args>,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is one value in a process")]
pub(crate) enum Command {
    /// Run and time any design on your own buffers, and compare what it writes
    Launch(Gated<launch::Args>),
    /// Show what a design's files say: sizes, types, tiles, cores and routes
    Inspect(Reported<inspect::Args>),
    /// Write a design for the simulator, in the real file formats
    Generate(generate::Args),
    /// Verify a saved product and diagnose a wrong one
    Check(Reported<check::Args>),
    /// Decode a trace capture and say what bounds the design
    Trace(Reported<trace::Args>),
    /// Run, verify and time many designs or sizes
    Sweep(Gated<sweep::Args>),
    /// Set saved records side by side, in a trend, or in a table beside the vendor's rates
    Compare(compare::Args),
    /// Check that this machine can drive an NPU, and list what it has
    Doctor(Reported<doctor::Args>),
    /// Print a completion script for a shell
    Completions(completions::Args),
    /// Benchmark a tiled GEMM on GPUs or CPUs, on one rank or many
    Gemm(Gated<gemm::Args>),
    /// Benchmark batched sums of absolute values
    Asum(Gated<asum::Args>),
    /// Benchmark counting the non-zero elements of a dense matrix
    Nnz(Gated<nnz::Args>),
    /// Benchmark a sparse matrix times a vector
    Spmv(Gated<spmv::Args>),
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn no_two_flags_collide() {
        super::Cli::command().debug_assert();
    }
}
