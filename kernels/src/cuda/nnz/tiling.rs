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
/// Walks are shortened until there are about this many blocks.
const ENOUGH_BLOCKS: usize = 2048;

/// The part of the matrix that a block should take. Long runs down few columns read best, but
/// make more blocks add to each count.
struct Block {
    /// What it reads of one column.
    column_bytes: usize,
    /// The least that one thread reads of one column.
    thread_bytes: usize,
    /// The most columns that one thread walks.
    walk: usize,
}

impl Block {
    fn for_rows(m: usize) -> Self {
        let (column_bytes, thread_bytes, walk) = match m {
            // Blocks would queue for the same few counts.
            ..2048 => (512, 8, 32),
            2048..=0x4_0000 => (THREADS * PACK_BYTES, 4, 16),
            // The counts would leave the cache between one block and the next.
            _ => (512, 8, 64),
        };
        Self {
            column_bytes,
            thread_bytes,
            walk,
        }
    }
}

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
        let (packs, load_bytes, block) =
            (m.div_ceil(pack), pack * element_bytes, Block::for_rows(m));

        // With few columns, a thread gets its loads in flight from more rows instead.
        let in_flight = (IN_FLIGHT_BYTES / load_bytes).min(MAX_LOADS);
        let strips = (in_flight / n)
            .clamp(block.thread_bytes.div_ceil(load_bytes), MAX_COUNTS / pack)
            .min(packs.div_ceil(2 * WARP));
        let loads = (in_flight / strips).min(n);

        // The block is narrow only as far as there are columns to keep the rest of it busy.
        let deepest = 1 << (n / loads).ilog2();
        let narrow = block.column_bytes / (load_bytes * strips);
        let max_width = narrow.max(THREADS / deepest).clamp(WARP, THREADS) / WARP * WARP;
        let threads_down = packs.div_ceil(strips);
        let width = match threads_down.div_ceil(max_width) {
            1 => threads_down,
            tiles => threads_down.div_ceil(tiles).next_multiple_of(WARP),
        };
        let (row_tiles, depth) = (threads_down.div_ceil(width), (THREADS / width).min(n));

        let steps = n.div_ceil(depth);
        let walk = (steps * row_tiles / ENOUGH_BLOCKS)
            .clamp(1, block.walk)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::nnz::Direction;

    #[test]
    fn the_blocks_cover_the_matrix_within_the_kernels_limits() {
        let sizes =
            || (1..70).chain((7..31).flat_map(|p| [(1 << p) - 1, 1 << p, (3 << p) / 2 + 1]));
        for (m, n) in sizes().flat_map(|m| sizes().map(move |n| (m, n))) {
            for bytes in [4, 8, 16].into_iter().filter(|_| m * n < 1 << 36) {
                let problem = Problem::new(Direction::Row, m, n, m).unwrap();
                let tiling = Tiling::new(problem, bytes, 0, problem.span() as usize);
                let Tiling {
                    parameter: p,
                    grid,
                    pack,
                    strips,
                    ..
                } = tiling;
                let tile_rows = p.width as usize * pack * strips;
                let slices = problem.n.div_ceil(p.slice_columns as usize);
                let holds = p.row_tiles as usize == problem.m.div_ceil(tile_rows)
                    && grid.blocks == p.row_tiles as usize * slices
                    && (p.width * p.depth..=THREADS as u32).contains(&grid.threads)
                    && problem.m.is_multiple_of(pack);
                assert!(holds, "{tiling:?}");
            }
        }
    }
}
