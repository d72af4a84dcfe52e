//! The cycles of a tiled product without running it: the fewest in which it can be computed and
//! its data moved, and those that the stock design is expected to take.

use std::fmt;

use designs::generate::Recipe;
use designs::{Dtype, FIRST_CORE_ROW, Peak, Shape, Target};
use serde::Serialize;

// The cycles of a tile product, with the locks around it, for each multiply instruction, each
// micro-tile of C and each byte of C. They are fitted to toolchain-built kernels as the simulator
// executes them; docs/sweep.md has the method and the errors.
const PER_MULTIPLY: f64 = 1.15;
const PER_MICRO_TILE: f64 = 3.75;
const PER_BYTE_OF_C: f64 = 0.046;

/// A core has one 256-bit store unit.
const STORE_BYTES_PER_CYCLE: u64 = 32;
/// npu2 has no matrix instruction for plain bf16, and multiplies so many lanes at a time.
const NPU2_BF16_LANES: u32 = 32;

/// What the stock kernel's calls take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct KernelCycles {
    /// Zeroing a tile of C.
    pub(crate) zeroing: u64,
    /// From one tile product to the next, if its operands are there.
    pub(crate) product: u64,
    /// The cycles of those in which it multiplies.
    pub(crate) multiplies: u64,
}

impl KernelCycles {
    pub(crate) fn of(target: Target, dtypes: [Dtype; 2], bfp16: bool, tile: Shape) -> Self {
        let [dtype_in, dtype_out] = dtypes;
        let rate = match (target, dtype_in, bfp16) {
            (Target::Npu2, Dtype::Bf16, false) => NPU2_BF16_LANES,
            _ => target.peak(dtype_in, bfp16).macs,
        };
        let multiplies = (tile.macs() / f64::from(rate)).ceil();
        let micro_tile = target.micro_tile(dtype_in, bfp16);
        let micro_tiles = tile.m * tile.n / micro_tile.map_or(1, |it| it.m * it.n);
        let c_bytes = (tile.m * tile.n * dtype_out.bytes()) as u64;
        let product = PER_MULTIPLY * multiplies
            + PER_MICRO_TILE * micro_tiles as f64
            + PER_BYTE_OF_C * c_bytes as f64;
        Self {
            zeroing: c_bytes.div_ceil(STORE_BYTES_PER_CYCLE),
            product: product.ceil() as u64,
            multiplies: multiplies as u64,
        }
    }
}

/// What a launch of the stock design is expected to take, without DDR and the firmware.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Estimate {
    /// From the first word of A or B to the last of C.
    pub cycles: u64,
    /// The matrix whose stream takes longer than the cores do, if there is one.
    pub waits_for: Option<char>,
}

/// One core's part in a launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CoreWork {
    /// The column, counted from the partition's first.
    pub column: u8,
    /// The row.
    pub row: u8,
    /// The tiles of C that it makes.
    pub c_tiles: usize,
    /// The numbers of its DMA channels for A, B and C.
    pub channels: [u8; 3],
}

/// What one launch asks of the array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workload {
    /// The device.
    pub target: Target,
    /// The element type of A and B.
    pub dtype_in: Dtype,
    /// The element type of C.
    pub dtype_out: Dtype,
    /// Whether bf16 is multiplied as block floats.
    pub bfp16: bool,
    /// What one kernel call multiplies.
    pub tile: Shape,
    /// The tile products in a tile of C: K / k.
    pub steps: usize,
    /// The cores that work.
    pub cores: Vec<CoreWork>,
    /// The bytes that the busiest shim channel of each of A, B and C moves.
    pub shim_bytes: [u64; 3],
}

/// The fewest cycles that a launch can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Floors {
    /// The busiest core's multiply-accumulates at the peak rate.
    pub compute_cycles: u64,
    /// The busiest stream's bytes at the full rate.
    pub data_cycles: u64,
    /// The matrix that this stream carries.
    pub busiest_operand: char,
    /// The peak rate of a core.
    pub peak: Peak,
    /// The rate of a stream.
    pub stream_bytes_per_cycle: u64,
}

impl Workload {
    /// That of a legal recipe's design.
    pub fn stock(recipe: &Recipe) -> Self {
        let (shape, tile, (rows, columns)) = (recipe.problem.shape, recipe.tile, recipe.grid());
        let c_tiles = shape.m / tile.m * (shape.n / tile.n) / usize::from(rows * columns);
        let core = |index| CoreWork {
            column: index / rows,
            row: FIRST_CORE_ROW + index % rows,
            c_tiles,
            channels: [0, 1, 0],
        };
        let mut workload = Self {
            target: recipe.target,
            dtype_in: recipe.problem.dtype_in,
            dtype_out: recipe.problem.dtype_out,
            bfp16: recipe.bfp16,
            tile,
            steps: shape.k / tile.k,
            cores: (0..rows * columns).map(core).collect(),
            shim_bytes: [0; 3],
        };
        // The cores with tiles of their own that a shim channel serves.
        let shares = [rows / rows.min(columns), 1, rows].map(u64::from);
        workload.shim_bytes = std::array::from_fn(|it| shares[it] * workload.core_bytes(it));
        workload
    }

    /// The launch as a pipeline, in which a tile passes a shim's stream, waits whole in a memory
    /// tile and passes a core's stream. The slowest stage sets the pace.
    pub fn estimate(&self) -> Estimate {
        let dtypes = [self.dtype_in, self.dtype_out];
        let kernel = KernelCycles::of(self.target, dtypes, self.bfp16, self.tile);
        let (transfers, rate) = (self.transfers(), self.target.stream_bytes_per_cycle());
        let [products, _, c_tiles] = transfers;
        let all = [0, 1, 2].map(|operand| self.stream_bytes(operand) / rate);
        let each = [0, 1, 2].map(|operand| all[operand] / transfers[operand].max(1));
        let [a, b, drain] = [0, 1, 2].map(|it| each[it] + self.tile_bytes()[it] / rate);
        let pace = each[0].max(each[1]);
        let first_c = self.steps as u64 * kernel.product.max(pace);
        let stages = [
            (first_c + all[2] - each[2], Some('C')),
            (all[1] - each[1] + kernel.product, Some('B')),
            (all[0] - each[0] + kernel.product, Some('A')),
            (products * kernel.product + c_tiles * kernel.zeroing, None),
        ];
        // C's stream holds up nothing if there is only one tile of it.
        let stages = stages.into_iter().skip(usize::from(c_tiles <= 1));
        let (slowest, waits_for) = stages.max_by_key(|stage| stage.0).unwrap_or_default();
        Estimate {
            cycles: a.max(b) + slowest + drain,
            waits_for,
        }
    }

    /// The compute floor and the data-movement floor.
    pub fn floors(&self) -> Floors {
        let [products, ..] = self.transfers();
        let bytes = |operand| self.stream_bytes(operand);
        let busiest = (0..3).rev().max_by_key(|&operand| bytes(operand));
        let busiest = busiest.unwrap_or(0);
        let rate = self.target.stream_bytes_per_cycle();
        Floors {
            compute_cycles: products * self.mac_cycles(),
            data_cycles: bytes(busiest).div_ceil(rate),
            busiest_operand: ['A', 'B', 'C'][busiest],
            peak: self.peak(),
            stream_bytes_per_cycle: rate,
        }
    }

    /// The tiles of A, B and C that pass the busiest core.
    fn transfers(&self) -> [u64; 3] {
        let c_tiles = self.cores.iter().map(|core| core.c_tiles as u64).max();
        let c_tiles = c_tiles.unwrap_or(0);
        let products = c_tiles * self.steps as u64;
        [products, products, c_tiles]
    }

    fn core_bytes(&self, operand: usize) -> u64 {
        self.tile_bytes()[operand] * self.transfers()[operand]
    }

    /// The bytes of an operand's busiest stream.
    fn stream_bytes(&self, operand: usize) -> u64 {
        self.shim_bytes[operand].max(self.core_bytes(operand))
    }

    fn peak(&self) -> Peak {
        self.target.peak(self.dtype_in, self.bfp16)
    }

    /// The cycles in which one tile product multiplies.
    fn mac_cycles(&self) -> u64 {
        (self.tile.macs() / f64::from(self.peak().macs)).ceil() as u64
    }

    /// The sizes of a tile of A, B and C.
    fn tile_bytes(&self) -> [u64; 3] {
        let Shape { m, k, n } = self.tile;
        let (input, output) = (self.dtype_in.bytes(), self.dtype_out.bytes());
        [m * k * input, k * n * input, m * n * output].map(|bytes| bytes as u64)
    }
}

/// Two lines, one for each floor.
impl fmt::Display for Floors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let assumed = if self.peak.assumed { "an assumed " } else { "" };
        writeln!(
            f,
            "compute floor: {} cycles (modelled: the busiest core at {assumed}{} MACs a cycle)",
            self.compute_cycles, self.peak.macs
        )?;
        write!(
            f,
            "data-movement floor: {} cycles (modelled: the busiest stream, of {}, at {} bytes a \
             cycle)",
            self.data_cycles, self.busiest_operand, self.stream_bytes_per_cycle
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floors_follow_from_the_rates() {
        let mut workload = Workload {
            target: Target::Npu1,
            dtype_in: Dtype::I8,
            dtype_out: Dtype::I16,
            bfp16: false,
            tile: Shape::new(64, 120, 96),
            steps: 4,
            cores: vec![CoreWork {
                column: 0,
                row: 2,
                c_tiles: 40,
                channels: [0, 1, 0],
            }],
            shim_bytes: [160 * 7680, 160 * 11520, 40 * 12288],
        };
        let floors = workload.floors();
        assert_eq!(floors.compute_cycles, 512 * 480 * 480 / 256);
        assert_eq!((floors.data_cycles, floors.busiest_operand), (460_800, 'B'));
        workload.shim_bytes[0] *= 4;
        workload.target = Target::Npu2;
        let floors = workload.floors();
        assert_eq!(floors.compute_cycles, 512 * 480 * 480 / 512);
        assert_eq!((floors.data_cycles, floors.busiest_operand), (614_400, 'A'));
    }
}
