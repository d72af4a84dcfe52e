//! How the threads share out a matrix that is counted by row.

use bytemuck::{Pod, Zeroable};

use crate::cuda::runtime::{Grid, Program};
use crate::nnz::Problem;

const WARP: usize = 32;
const THREADS: usize = 256;
/// The widest load.
const PACK_BYTES: usize = 16;
/// What a thread should have in flight, in at most `MAX_LOADS` loads.
const IN_FLIGHT_BYTES: usize = 128;
const MAX_LOADS: usize = 16;
/// The most counts that a thread keeps.
const MAX_COUNTS: usize = 16;
/// With enough columns a tile is this many threads wide, so that a block covers more of each row
/// and fewer blocks add to the same count.
const NARROW_WIDTH: usize = 64;
/// The most columns that a thread walks: enough to outweigh adding its counts to the result.
const WALK: usize = 64;
/// Walks are shortened until there are about this many blocks.
const ENOUGH_BLOCKS: usize = 2048;

/// `Tiling` of `by_row.cu`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Parameter {
    a: u64,
    m: u64,
    n: u64,
    lda: u64,
    row_tiles: u32,
    slice_columns: u32,
    width: u32,
    depth: u32,
}

/// The launch of `by_row.cu` for one matrix, with the definitions that it explains.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tiling {
    pub(super) parameter: Parameter,
    pub(super) grid: Grid,
    /// Whether several blocks add to each count.
    pub(super) sliced: bool,
    pack: usize,
    strips: usize,
    loads: usize,
}

impl Tiling {
    /// For a matrix that is not empty, in an array of `len` elements at `address`.
    pub(super) fn new(problem: Problem, element_bytes: usize, address: u64, len: usize) -> Self {
        let Problem { m, n, lda, .. } = problem;
        let widest = PACK_BYTES / element_bytes;
        let aligned = address.is_multiple_of(PACK_BYTES as u64) && (n == 1 || lda % widest == 0);
        let last_pack_inside = (n - 1) * lda + m.next_multiple_of(widest) <= len;
        let pack = if aligned && last_pack_inside {
            widest
        } else {
            1
        };
        let packs = m.div_ceil(pack);

        // With few columns, a thread gets its loads in flight from more rows instead.
        let in_flight = (IN_FLIGHT_BYTES / (pack * element_bytes)).min(MAX_LOADS);
        let strips = (in_flight / n)
            .clamp(1, MAX_COUNTS / pack)
            .min(packs.div_ceil(THREADS));
        let loads = (in_flight / strips).min(n);

        let threads_down = packs.div_ceil(strips);
        let max_width = (THREADS >> (n / loads).ilog2().min(THREADS.ilog2())).max(NARROW_WIDTH);
        let width = match threads_down.div_ceil(max_width) {
            1 => threads_down,
            tiles => threads_down.div_ceil(tiles).next_multiple_of(WARP),
        };
        let (row_tiles, depth) = (threads_down.div_ceil(width), (THREADS / width).min(n));
        let steps = n.div_ceil(depth);
        let walk = (steps * row_tiles / ENOUGH_BLOCKS)
            .clamp(1, WALK)
            .next_multiple_of(loads);
        let slice_columns = steps.div_ceil(steps.div_ceil(walk)).next_multiple_of(loads) * depth;
        let slices = n.div_ceil(slice_columns);
        Self {
            parameter: Parameter {
                a: address,
                m: m as u64,
                n: n as u64,
                lda: lda as u64,
                row_tiles: row_tiles as u32,
                slice_columns: slice_columns as u32,
                width: width as u32,
                depth: depth as u32,
            },
            grid: Grid::new(
                row_tiles * slices,
                (width * depth).next_multiple_of(WARP) as u32,
            ),
            sliced: slices > 1,
            pack,
            strips,
            loads,
        }
    }

    /// `program`, which is `by_row.cu`, for this tiling.
    pub(super) fn specialise(self, program: Program) -> Program {
        program
            .define("THREADS", THREADS)
            .define("PACK", self.pack)
            .define("STRIPS", self.strips)
            .define("LOADS", self.loads)
    }
}
