//! The flags of a sweep.

use std::collections::HashSet;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use designs::Shape;

use crate::commands::design_flags::{ArrayArgs, TypeArgs};
use crate::commands::run::LaunchArgs;
use crate::values::{dimension, number, seconds};

const EXAMPLES: &str = "\
A SIZES value is a size, a range FIRST:LAST:STEP, or a list of these with commas.

Examples:
  npu-matmul sweep build
  npu-matmul sweep . --recursive --baseline main.json --markdown summary.md
  npu-matmul sweep --size 256:1024:256
  npu-matmul sweep --size 512 --tile all
  npu-matmul sweep --size 512 --tile all --best 5 \\
      --build 'make build/final_{M}x{K}x{N}_{m}x{k}x{n}_{columns}c.xclbin' \\
      -x 'build/final_{M}x{K}x{N}_{m}x{k}x{n}_{columns}c.xclbin' \\
      -i 'build/insts_{M}x{K}x{N}_{m}x{k}x{n}_{columns}c.bin'";

#[derive(clap::Args)]
#[group(skip)]
// clap takes `{n}` for a line break, unless a style, here the plain one, splits it.
#[command(after_help = EXAMPLES.replace("{n}", "{n\x1b[0m}"))]
pub(crate) struct Args {
    /// Folders of designs, or xclbins and full ELFs; each xclbin runs with the instructions beside it
    #[arg(value_name = "PATH", conflicts_with_all = ["m", "k", "n", "size", "xclbin", "build", "best"])]
    #[arg(required_unless_present_any = ["m", "k", "n", "size", "tile", "array_columns"])]
    paths: Vec<PathBuf>,
    /// Look in every folder below each PATH too, and skip the designs that are no matmul
    #[arg(short = 'r', long)]
    pub(super) recursive: bool,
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
    /// The tiles, or `all` to rank every legal one by the cycle model [default: 64,64,32]
    #[arg(long, value_name = "m,k,n|all", num_args = 1..)]
    tile: Vec<TileWord>,
    /// The columns of a whole-array design, as in 1,2,4; also 8 on npu2 [default: 4]
    #[arg(long, value_name = "LIST", value_delimiter = ',', aliases = ["n-aie-cols", "n_aie_cols"])]
    array_columns: Vec<u8>,
    /// Of each shape, build and measure only the N tiles that the cycle model ranks first
    #[arg(long, value_name = "N", requires = "tile")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    pub(super) best: Option<usize>,
    /// Each point's xclbin or full ELF, with placeholders for its sizes such as {M}, {m} and {columns} [default: a generated design]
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
    /// A shell command that makes those files; it gets the placeholders as variables too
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
    /// Write a summary in Markdown, for a pull request or a step summary
    #[arg(long, value_name = "FILE")]
    pub(super) markdown: Option<PathBuf>,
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
    pub(super) array: ArrayArgs,
    #[command(flatten)]
    pub(super) launch: LaunchArgs,
}

impl Args {
    /// Refuses what the flags' declarations cannot.
    pub(super) fn check(&self) -> measure::Result<()> {
        let sizes = [&self.m, &self.k, &self.n, &self.size];
        let has_sizes = sizes.iter().any(|it| it.is_some()) || self.xclbin.is_some();
        let has_axes = self.has_tile_axis() || self.columns().len() > 1 || self.best.is_some();
        let message = if !self.paths().is_empty() && (has_sizes || has_axes) {
            "a PATH's designs have their own sizes, tiles and columns, so none can be chosen"
        } else if self.recursive && self.paths().is_empty() {
            "--recursive needs a PATH to look in"
        } else if self.all_tiles() && !self.tiles().is_empty() {
            "--tile takes either `all` or tiles"
        } else {
            return self.calls().check();
        };
        Err(measure::Error::input(message))
    }

    pub(super) fn paths(&self) -> Vec<&Path> {
        let after_a_tile = self.tile.iter().filter_map(|word| match word {
            TileWord::Folder(path) => Some(path),
            _ => None,
        });
        (self.paths.iter().chain(after_a_tile).map(Path::new)).collect()
    }

    /// The tiles that are named.
    pub(super) fn tiles(&self) -> Vec<Shape> {
        distinct(self.tile.iter().filter_map(|word| match word {
            TileWord::Tile(tile) => Some(*tile),
            _ => None,
        }))
    }

    pub(super) fn all_tiles(&self) -> bool {
        self.tile.contains(&TileWord::All)
    }

    pub(super) fn has_tile_axis(&self) -> bool {
        self.all_tiles() || self.tiles().len() > 1
    }

    pub(super) fn columns(&self) -> Vec<u8> {
        distinct(self.array_columns.iter().copied())
    }

    /// With a tile, the user's design is taken to have the stock design's legal shapes.
    pub(super) fn is_stock(&self) -> bool {
        self.xclbin.is_none() || !self.tile.is_empty()
    }

    /// Whether the tiles are ranked and nothing is run.
    pub(super) fn only_ranks(&self) -> bool {
        self.all_tiles() && self.best.is_none() && self.xclbin.is_none()
    }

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

/// A word after `--tile`.
#[derive(Clone, PartialEq)]
enum TileWord {
    All,
    Tile(Shape),
    /// No tile but a PATH, as in `sweep --tile 32,32,32 build`.
    Folder(PathBuf),
}

impl FromStr for TileWord {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse() {
            Ok(tile) => Ok(Self::Tile(tile)),
            Err(_) if text == "all" => Ok(Self::All),
            Err(_) if Path::new(text).is_dir() => Ok(Self::Folder(text.into())),
            Err(error) => Err(error),
        }
    }
}

/// Each value where it first occurs.
fn distinct<T: Copy + Eq + Hash>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    values.into_iter().filter(|&it| seen.insert(it)).collect()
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
        Ok(Self(distinct(sizes)))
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
