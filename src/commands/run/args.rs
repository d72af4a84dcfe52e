//! The flags of a run: the C++ host's, in its spellings too, and ours.

use std::path::PathBuf;

use clap::ArgAction;
use clap::builder::BoolishValueParser;
use host::run::{Given, Job, RunPlan};
use sim::{Declared, Fault};
use verify::{Init, Settings};

use crate::commands::design_flags::TypeArgs;
use crate::commands::launch_flags::{PlacementArgs, TraceArgs};
use crate::paths::{Declare, Paths};
use crate::product_report::VerifyArgs;
use crate::values::{dimension, number};

/// The C++ host's seed.
const DEFAULT_SEED: u64 = 1_726_250_518;

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// The design's xclbin, or a full ELF
    #[arg(short = 'x', long, value_name = "FILE", required = true)]
    pub(super) xclbin: Option<PathBuf>,
    /// The xclbin's instruction stream: hex text, binary or an instruction ELF
    #[arg(short = 'i', long, alias = "insts", value_name = "FILE")]
    pub(super) instr: Option<PathBuf>,
    /// Use the kernel whose name starts with this [default: the first that takes instructions; in a full ELF, main]
    #[arg(short, long, value_name = "NAME")]
    pub(super) kernel: Option<String>,
    /// Rows of A and C [default: the design's, or 512]
    #[arg(short = 'M', long = "rows", alias = "M", value_parser = dimension)]
    pub(super) m: Option<usize>,
    /// Columns of A, rows of B [default: the design's, or 512]
    #[arg(short = 'K', long = "inner", alias = "K", value_name = "K", value_parser = dimension)]
    pub(super) inner: Option<usize>,
    /// Columns of B and C [default: the design's, or 512]
    #[arg(short = 'N', long = "columns", alias = "N", value_parser = dimension)]
    pub(super) n: Option<usize>,
    /// The tile's m, as the block-datatype hosts take it; checked against the design
    #[arg(short = 'w', long, value_name = "m", value_parser = dimension, hide_short_help = true)]
    pub(super) trows: Option<usize>,
    /// The tile's k, likewise
    #[arg(short = 'y', long, value_name = "k", value_parser = dimension, hide_short_help = true)]
    pub(super) tinner: Option<usize>,
    /// The tile's n, likewise
    #[arg(short = 'z', long, value_name = "n", value_parser = dimension, hide_short_help = true)]
    pub(super) tcolumns: Option<usize>,
    #[command(flatten)]
    pub(super) types: TypeArgs,
    /// Launch although the arguments contradict the design
    #[arg(long)]
    pub(super) force: bool,
    /// 1 reports each step; 2 also previews the matrices
    #[arg(short, long, value_name = "LEVEL", default_value_t = 0, num_args = 0..=1, default_missing_value = "1")]
    pub(super) verbosity: u32,
    /// Timed launches
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = number::<u64>)]
    pub(super) iters: u64,
    /// Launches before those, neither timed nor checked
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = number::<u64>)]
    pub(super) warmup: u64,
    /// Plant a fault in the simulator, to see a pipeline turn red (--help lists them)
    #[arg(long, value_name = "FAULT", long_help = fault_help())]
    pub(super) inject: Option<Fault>,
    /// Show the busiest simulated core's hot loops, with their disassembly and stalls
    #[arg(long)]
    pub(super) profile: bool,
    #[command(flatten)]
    pub(super) launch: LaunchArgs,

    /// Use this A in every launch: a .npy file, FILE.safetensors:NAME or FILE.npz:NAME
    #[arg(long, value_name = "FILE", requires = "b", conflicts_with = "init")]
    #[arg(help_heading = "Operands")]
    pub(super) a: Option<PathBuf>,
    /// Use this B, which is K x N whatever its layout on the device; without --a, A is generated
    #[arg(long, value_name = "FILE", help_heading = "Operands")]
    pub(super) b: Option<PathBuf>,
    /// The file of --b is N x K, as PyTorch's weights are
    #[arg(long, requires = "b", help_heading = "Operands")]
    pub(super) b_transposed: bool,
    /// Pad and block a product of any size onto the design; the files or -M, -K and -N give its sizes
    #[arg(long, conflicts_with = "trace_bytes", help_heading = "Operands")]
    pub(super) fit: bool,
    /// Save a.npy, b.npy and c.npy of the first wrong launch, or else of the last
    #[arg(long, value_name = "DIR", help_heading = "Operands")]
    pub(super) save: Option<PathBuf>,

    #[command(flatten)]
    pub(super) trace: TraceArgs,
}

impl Declare for Args {
    fn declare(&self, paths: &mut Paths) {
        paths.reads(self.xclbin.iter().chain(&self.instr));
        paths.reads_arrays(self.a.iter().chain(&self.b));
        paths.writes_in(
            self.save.as_ref(),
            &["a.npy", "b.npy", "c.npy", verify::Saved::FILE],
        );
        self.trace.declare(paths);
    }
}

// Where and how a design is launched and judged, which a sweep takes too.
#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct LaunchArgs {
    #[command(flatten)]
    pub(crate) placement: PlacementArgs,
    /// The operands: exact (compared bit for bit), uniform (-1 to 1) or positive (0 to 4)
    #[arg(
        long,
        value_name = "KIND",
        default_value = "exact",
        help_heading = "Operands"
    )]
    init: Init,
    /// The seed of the operands
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SEED, value_parser = number::<u64>, help_heading = "Operands")]
    pub(crate) seed: u64,
    /// Check the product of every timed launch
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set, help_heading = "Verification")]
    #[arg(num_args = 0..=1, default_missing_value = "true", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    verify: bool,
    #[command(flatten)]
    pub(crate) judging: VerifyArgs,
}

impl LaunchArgs {
    /// What these flags and `types` say of a design.
    pub(crate) fn given(&self, types: &TypeArgs) -> Given {
        let declared = Declared {
            dtype_in: types.dtype_in,
            dtype_out: types.dtype_out,
            b_layout: types.b_col_maj,
            c_layout: types.c_col_maj,
            bfp16: self.judging.bfp16,
            rounding: self.judging.rounding,
            ..Declared::default()
        };
        Given {
            declared,
            ..Given::default()
        }
    }

    pub(crate) fn job(
        &self,
        plan: &RunPlan,
        calls: measure::Iterations,
        fault: Option<Fault>,
    ) -> Job {
        let mut placement = self.placement.placement();
        placement.simulated.fault = fault.map(|fault| (fault, self.seed));
        Job {
            placement,
            calls,
            verify: self.verify,
            settings: self.judging.over(Settings {
                tile: plan.tile(),
                rounding: plan.rounding(),
                bfp16: plan.bfp16(),
                seed: self.seed,
                ..Settings::default()
            }),
            init: self.init,
            operands: None,
            from_files: false,
            save: None,
        }
    }
}

fn fault_help() -> String {
    let faults = Fault::CATALOGUE
        .iter()
        .map(|(name, help)| format!("\n  {name:16} {help}"));
    format!(
        "Plant a fault in the simulator, to see a pipeline turn red:{}",
        faults.collect::<String>()
    )
}
