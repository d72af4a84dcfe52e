//! An unstructured three-dimensional mesh: one node at a random place in each cell of a grid,
//! joined to the near ones in the cells around it. Nodes have 14 neighbours on average, as in a
//! mesh of tetrahedra, and from about 5 to 25.

use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::Random;

/// A little over the mean number of neighbours, the node itself included.
pub(super) const NEIGHBOURS: u64 = 16;
/// The longest edge, in cells.
const REACH: f32 = 1.55;

/// The order in which nodes get their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Numbering {
    /// Plane after plane, which gives a band like that of Cuthill-McKee.
    Sweep,
    /// Along a Morton curve, which gives nested clusters like those of a partitioner.
    Curve,
    /// With no locality.
    Random,
}

pub(super) struct Mesh {
    side: usize,
    /// Each cell's node: its place and its number.
    nodes: Vec<([f32; 3], u32)>,
    /// The cell of each node number.
    cells: Vec<u32>,
}

impl Mesh {
    pub(super) fn new(side: usize, numbering: Numbering, random: &mut Random) -> Self {
        let mut place = |cell| corner(cell, side).map(|at| at as f32 + random.random::<f32>());
        let mut nodes: Vec<_> = (0..side.pow(3)).map(|cell| (place(cell), 0)).collect();
        let mut cells: Vec<u32> = (0..nodes.len() as u32).collect();
        match numbering {
            Numbering::Sweep => {}
            Numbering::Curve => {
                cells.par_sort_by_cached_key(|&cell| morton_code(corner(cell as usize, side)));
            }
            Numbering::Random => cells.shuffle(random),
        }
        for (number, &cell) in (0..).zip(&cells) {
            nodes[cell as usize].1 = number;
        }
        Self { side, nodes, cells }
    }

    /// Calls `visit` with `node` and each of its neighbours.
    pub(super) fn neighbours(&self, node: usize, mut visit: impl FnMut(usize)) {
        let cell = self.cells[node] as usize;
        let here = self.nodes[cell].0;
        let around = |at: usize| at.saturating_sub(1)..(at + 2).min(self.side);
        let [xs, ys, zs] = corner(cell, self.side).map(around);
        for z in zs {
            for y in ys.clone() {
                let line = &self.nodes[(z * self.side + y) * self.side..];
                for (there, number) in &line[xs.clone()] {
                    let squared: f32 = (0..3).map(|i| (there[i] - here[i]).powi(2)).sum();
                    if squared < REACH * REACH {
                        visit(*number as usize);
                    }
                }
            }
        }
    }
}

fn corner(cell: usize, side: usize) -> [usize; 3] {
    [cell % side, cell / side % side, cell / side / side]
}

/// The coordinates' bits, interleaved. A side of 2^11 is already past the limit on rows.
fn morton_code(corner: [usize; 3]) -> usize {
    let bit = |k: usize| (corner[k % 3] >> (k / 3) & 1) << k;
    (0..33).map(bit).sum()
}
