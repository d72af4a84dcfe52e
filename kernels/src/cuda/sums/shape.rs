//! How the threads share out a batch. It depends on the vectors' length and increment alone, not
//! on their number, their addresses or the card, and so the order of the additions does too.

use crate::cuda::runtime::{Grid, Program};

const WARP: usize = 32;
const THREADS: usize = 256;
/// The widest load.
const PACK_BYTES: usize = 16;
/// The most loads that a lane has in flight.
const MAX_LOADS: usize = 8;
/// The most loads in a vector that one lane takes alone.
const LONE_LOADS: usize = 4;
/// The loads that a lane gets of a longer one, until the team is a whole warp.
const SHORT_LOADS: usize = 2;
/// What a lane should have in flight, by taking several short vectors at once.
const IN_FLIGHT_BYTES: usize = 64;
/// The most rounds in which one warp sums a whole vector.
const TEAM_ROUNDS: usize = 4;
/// The most rounds in which a warp sums its piece of a split vector. With one, joining the blocks
/// costs several percent; with more, the last blocks leave the card part idle for longer.
const SPLIT_ROUNDS: usize = 2;

/// The definitions that `sums.cuh` explains, and the division of a split vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shape {
    lanes: usize,
    pack: usize,
    loads: usize,
    rounds: usize,
    vectors: usize,
    /// Zero if a vector belongs to one team.
    pub(super) blocks_per_vector: usize,
    /// The elements of a split vector that one warp sums.
    pub(super) piece: usize,
}

impl Shape {
    pub(super) fn new(element_bytes: usize, n: usize, incx: usize) -> Self {
        let pack = match incx == 1 && n * element_bytes >= PACK_BYTES {
            true => PACK_BYTES / element_bytes,
            false => 1,
        };
        // Elements outside whole packs are loaded apart.
        let packs = n / pack;
        let (lanes, per_lane, blocks_per_vector, piece);
        if packs <= WARP * MAX_LOADS * TEAM_ROUNDS {
            lanes = match packs <= LONE_LOADS {
                true => 1,
                false => packs.div_ceil(SHORT_LOADS).next_power_of_two().min(WARP),
            };
            (per_lane, blocks_per_vector, piece) = (packs.div_ceil(lanes), 0, 0);
        } else {
            let packs = n.div_ceil(pack);
            blocks_per_vector = packs.div_ceil(THREADS * MAX_LOADS * SPLIT_ROUNDS);
            (lanes, per_lane) = (WARP, packs.div_ceil(blocks_per_vector * THREADS));
            piece = per_lane * WARP * pack;
        }
        let rounds = per_lane.div_ceil(MAX_LOADS);
        let vectors = match (blocks_per_vector, rounds) {
            (0, 1) => (IN_FLIGHT_BYTES / (per_lane * pack * element_bytes)).clamp(1, MAX_LOADS),
            _ => 1,
        };
        Self {
            lanes,
            pack,
            loads: per_lane.div_ceil(rounds),
            rounds,
            vectors,
            blocks_per_vector,
            piece,
        }
    }

    /// `program`, which includes `sums.cuh`, in this shape.
    pub(super) fn specialise(self, program: Program) -> Program {
        program
            .define("THREADS", THREADS)
            .define("SPLIT", u8::from(self.blocks_per_vector > 0))
            .define("LANES", self.lanes)
            .define("PACK", self.pack)
            .define("LOADS", self.loads)
            .define("ROUNDS", self.rounds)
            .define("VECTORS", self.vectors)
    }

    /// The launch for `count` vectors.
    pub(super) fn grid(self, count: usize) -> Grid {
        let blocks = match self.blocks_per_vector {
            0 => count.div_ceil(THREADS / self.lanes * self.vectors),
            blocks => count.saturating_mul(blocks),
        };
        Grid::new(blocks, THREADS as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_loads_cover_every_element() {
        let lengths =
            (1..70_000).chain((17..40).flat_map(|p| [(1 << p) - 1, 1 << p, (3 << p) + 1]));
        for n in lengths {
            for (bytes, incx) in [(4, 1), (8, 1), (16, 1), (4, 3)] {
                let shape = Shape::new(bytes, n, incx);
                let team_packs = shape.lanes * shape.loads * shape.rounds;
                let mut team_elements = n;
                if shape.blocks_per_vector > 0 {
                    let warps = shape.blocks_per_vector * THREADS / WARP;
                    assert!(warps * shape.piece >= n, "{n}: {shape:?}");
                    team_elements = shape.piece;
                }
                assert!(team_packs >= team_elements / shape.pack, "{n}: {shape:?}");
            }
        }
    }
}
