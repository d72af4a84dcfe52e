//! The flags of a sweep.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;

use crate::commands::design_flags::{StockArgs, TypeArgs};
use crate::commands::run::LaunchArgs;
use crate::values::{dimension, number, seconds};

const EXAMPLES: &str = "\
A SIZES value is a size, a range FIRST:LAST:STEP, or a list of these with commas.

Examples:
  npu-matmul sweep build
  npu-matmul sweep --size 256:1024:256
  npu-matmul sweep -M 256:4096:256 -K 512 -N 512,1024 --tile 32,32,32 --build make \\
      -x 'build/final_{M}x{K}x{N}_32x32x32_4c.xclbin' -i 'build/insts_{M}x{K}x{N}_32x32x32_4c.txt'";

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A build folder: each final*.xclbin runs with the insts* of the same suffix, and each full ELF alone
    #[arg(value_name = "DIR", conflicts_with_all = ["m", "k", "n", "size", "xclbin", "build"])]
    #[arg(required_unless_present_any = ["m", "k", "n", "size"])]
    pub(super) folder: Option<PathBuf>,
    /// The values of M [default: 512]
    #[arg(short = 'M', long = "rows", alias = "M", value_name = "SIZES")]
    pub(super) m: Option<Sizes>,
    /// The values of K [default: 512]
    #[arg(short = 'K', long = "inner", alias = "K", value_name = "SIZES")]
    pub(super) k: Option<Sizes>,
    /// The values of N [default: 512]
    #[arg(short = 'N', long = "columns", alias = "N", value_name = "SIZES")]
    pub(super) n: Option<Sizes>,
    /// The values of M, K and N together, for square products
    #[arg(long, value_name = "SIZES", conflicts_with_all = ["m", "k", "n"])]
    pub(super) size: Option<Sizes>,
    /// Each point's xclbin or full ELF; {M}, {K} and {N} stand for its sizes [default: a generated design]
    #[arg(short = 'x', long, value_name = "PATTERN")]
    pub(super) xclbin: Option<String>,
    /// The instructions of each point's xclbin, likewise
    #[arg(
        short = 'i',
        long,
        alias = "insts",
        value_name = "PATTERN",
        requires = "xclbin"
    )]
    pub(super) instr: Option<String>,
    /// The kernel whose name starts with this [default: as in a run]
    #[arg(long, short = 'k', value_name = "NAME")]
    pub(super) kernel: Option<String>,
    /// A shell command that makes those files; it also gets M, K and N in its environment
    #[arg(long, value_name = "COMMAND", requires = "xclbin")]
    pub(super) build: Option<String>,
    /// Build each point although its files exist
    #[arg(long, requires = "build")]
    pub(super) rebuild: bool,
    /// The longest that one build may take
    #[arg(long, value_name = "SECONDS", default_value = "1800", value_parser = seconds)]
    pub(super) build_timeout: Duration,
    /// Where the table, the plots and the journal go
    #[arg(long, value_name = "DIR", default_value = "sweep-results")]
    pub(super) out: PathBuf,
    /// Where the table goes [default: sweep.csv in --out]
    #[arg(long, value_name = "FILE")]
    pub(super) csv: Option<PathBuf>,
    /// Drop the points of an unfinished sweep in --out, which would otherwise be resumed
    #[arg(long)]
    pub(super) restart: bool,
    /// Timed launches a point
    #[arg(long, value_name = "N", default_value_t = 10)]
    #[arg(value_parser = RangedU64ValueParser::<u64>::new().range(1..))]
    pub(super) iters: u64,
    /// Launches before those
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = number::<u64>)]
    pub(super) warmup: u64,
    /// The memory bandwidth of the roofline, in GB/s
    #[arg(long, value_name = "GBPS", default_value_t = 16.0, value_parser = positive)]
    pub(super) bandwidth: f64,
    #[command(flatten)]
    pub(super) types: TypeArgs,
    #[command(flatten)]
    pub(super) stock: StockArgs,
    #[command(flatten)]
    pub(super) launch: LaunchArgs,
}

impl Args {
    pub(super) fn table(&self) -> PathBuf {
        (self.csv.clone()).unwrap_or_else(|| self.out.join("sweep.csv"))
    }

    pub(super) fn calls(&self) -> measure::Iterations {
        measure::Iterations {
            warmup: self.warmup,
            timed: self.iters,
        }
    }
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|value: &f64| value.is_normal() && *value > 0.0)
        .ok_or("expected a positive number")
}

/// The most points in a sweep. Upstream's largest has 4096.
pub(super) const MAX_POINTS: usize = 100_000;

/// Distinct sizes, in the order given.
#[derive(Clone, Debug)]
pub(super) struct Sizes(pub(super) Vec<usize>);

impl FromStr for Sizes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut sizes = Vec::new();
        for part in text.split(',') {
            let bounds = part
                .split(':')
                .map(|bound| dimension(bound.trim()))
                .collect::<Result<Vec<_>, _>>()?;
            let range = match bounds[..] {
                [size] => (size..=size).step_by(1),
                [first, last, step] if first <= last => (first..=last).step_by(step),
                _ => {
                    return Err(format!(
                        "expected a size or a rising range such as 256:4096:256, found {part:?}"
                    ));
                }
            };
            sizes.extend(range.take(MAX_POINTS + 1));
            if sizes.len() > MAX_POINTS {
                return Err(format!("more sizes than the limit of {MAX_POINTS}"));
            }
        }
        let mut seen = std::collections::HashSet::new();
        sizes.retain(|&size| seen.insert(size));
        Ok(Self(sizes))
    }
}

#[cfg(test)]
mod tests {
    use super::Sizes;

    #[test]
    fn ranges_and_lists_expand() {
        assert_eq!(
            "64,256:1000:256,512".parse::<Sizes>().unwrap().0,
            [64, 256, 512, 768]
        );
        for bad in ["", "0", "8:4:1", "4:8", "4:8:0", "1:16000000:1", "-4"] {
            assert!(bad.parse::<Sizes>().is_err(), "{bad}");
        }
    }
}
