//! The fewest cycles in which a tiled product can be computed, and in which its data can be moved.

use std::fmt;

use designs::{Dtype, Peak, Shape, Target};
use serde::Serialize;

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
    /// The compute floor and the data-movement floor.
    pub fn floors(&self) -> Floors {
        let c_tiles = self.cores.iter().map(|core| core.c_tiles as u64).max();
        let c_tiles = c_tiles.unwrap_or(0);
        let products = c_tiles * self.steps as u64;
        let transfers = [products, products, c_tiles];
        let bytes = |operand: usize| {
            self.shim_bytes[operand].max(self.tile_bytes()[operand] * transfers[operand])
        };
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
