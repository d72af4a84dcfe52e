//! Checks a recipe, and derives the geometry that the rest of the generator shares.

use super::{Family, IllegalDesign, Recipe};
use crate::{Dtype, FIRST_CORE_ROW, Problem, Shape, Target, Tile, TileKind};

/// What the stock core programs keep for their stack, at the start of data memory.
pub(super) const STACK_BYTES: usize = 1 << 10;

/// Every buffer on the chip exists twice, so that one fills while the other is in use.
pub(super) const DEPTH: usize = 2;

/// The toolchain's address patches hold 32-bit offsets.
const MAX_OPERAND_BYTES: u64 = 1 << 32;

/// A recipe that is known to be legal.
pub(super) struct Blueprint<'a> {
    pub(super) recipe: &'a Recipe,
    pub(super) micro_tile: Shape,
    /// Rows of cores.
    pub(super) rows: u8,
    /// Columns of cores.
    pub(super) columns: u8,
}

impl<'a> Blueprint<'a> {
    pub(super) fn new(recipe: &'a Recipe) -> Result<Self, IllegalDesign> {
        let (rows, columns) = recipe.grid();
        let blueprint = Self {
            recipe,
            micro_tile: kernel_for(recipe).map_err(IllegalDesign::Options)?,
            rows,
            columns,
        };
        blueprint.check_options().map_err(IllegalDesign::Options)?;
        blueprint.check_shape().map_err(IllegalDesign::Shape)?;
        Ok(blueprint)
    }

    /// The cores, column by column.
    pub(super) fn cores(&self) -> impl Iterator<Item = Tile> {
        let (rows, columns) = (self.rows, self.columns);
        (0..columns).flat_map(move |column| (0..rows).map(move |row| core(column, row)))
    }

    /// How many shim channels carry A. Each serves an equal share of the rows of cores.
    pub(super) fn a_streams(&self) -> u8 {
        self.rows.min(self.columns)
    }

    /// The column through which trace can go south. The four C tiles of a whole-array column
    /// take all of its southbound ports, so that family needs a column to spare.
    pub(super) fn trace_column(&self) -> Option<u8> {
        self.recipe.trace?;
        match self.recipe.family {
            Family::SingleCore => Some(0),
            Family::WholeArray => {
                Some(self.columns).filter(|&it| it < self.recipe.target.columns())
            }
        }
    }

    /// The columns in use.
    pub(super) fn width(&self) -> u8 {
        self.trace_column()
            .map_or(self.columns, |column| column + 1)
    }

    /// The size of a tile of A, of B and of C.
    pub(super) fn tile_bytes(&self) -> [usize; 3] {
        let shape = self.recipe.tile;
        Problem {
            shape,
            ..self.recipe.problem
        }
        .operand_bytes()
    }

    fn check_options(&self) -> Result<(), String> {
        let Recipe {
            target,
            tile,
            problem,
            ..
        } = *self.recipe;
        if !self.columns.is_power_of_two() || self.columns > target.columns() {
            let legal = match target {
                Target::Npu1 => "1, 2 or 4",
                Target::Npu2 => "1, 2, 4 or 8",
            };
            return Err(format!(
                "a whole-array design for {target} has {legal} columns, not {}",
                self.columns
            ));
        }

        let smallest = smallest_tile(self.recipe, self.micro_tile);
        for (name, size, unit) in [
            ("m", tile.m, smallest.m),
            ("k", tile.k, smallest.k),
            ("n", tile.n, smallest.n),
        ] {
            if size == 0 || size % unit != 0 {
                return Err(format!(
                    "the tile {tile} does not suit the {} kernel of {target}: {name} = {size} \
                     must be a multiple of {unit}",
                    problem.dtype_in
                ));
            }
        }

        let needed = core_bytes(self.recipe, tile);
        let available = TileKind::Core.memory_bytes() as usize;
        if needed > available {
            return Err(format!(
                "the tile {tile} does not fit a core: two copies each of A, B and C, and the \
                 stack, take {needed} bytes of {available}"
            ));
        }

        match self.recipe.trace {
            Some(trace) if trace.bytes == 0 => Err("a trace needs a size above 0".into()),
            Some(trace) if trace.place.argument() >= self.recipe.data_buffers() => Err(
                "a kernel without an opcode has three buffers, so its trace must follow C".into(),
            ),
            _ => Ok(()),
        }
    }

    fn check_shape(&self) -> Result<(), String> {
        let Recipe { problem, tile, .. } = *self.recipe;
        let Shape { m, k, n } = problem.shape;
        for (name, size, tile_size, cores, direction) in [
            ("M", m, tile.m, self.rows, "rows"),
            ("K", k, tile.k, 1, ""),
            ("N", n, tile.n, self.columns, "columns"),
        ] {
            let unit = tile_size * usize::from(cores);
            if size == 0 || size % unit != 0 {
                let mut reason = format!("the tile's {}", name.to_lowercase());
                if cores > 1 {
                    reason += &format!(" = {tile_size} times {cores} {direction} of cores");
                }
                return Err(format!(
                    "{name} = {size} must be a positive multiple of {unit} ({reason})"
                ));
            }
        }
        for (name, bytes) in ["A", "B", "C"].into_iter().zip(problem.operand_bytes()) {
            if bytes as u64 > MAX_OPERAND_BYTES {
                return Err(format!(
                    "at {}, {name} is larger than the limit of {} GiB for one buffer",
                    problem.shape,
                    MAX_OPERAND_BYTES >> 30
                ));
            }
        }
        Ok(())
    }
}

impl Recipe {
    /// The tiles that suit the kernel, fit a core and divide the product among the cores, whatever
    /// this recipe's own is. If there is none, the smallest, which [`check`](Self::check) refuses
    /// with the reason.
    pub fn dividing_tiles(&self) -> Result<Vec<Shape>, IllegalDesign> {
        let smallest = smallest_tile(self, kernel_for(self).map_err(IllegalDesign::Options)?);
        let (shape, (rows, columns)) = (self.problem.shape, self.grid());
        let available = TileKind::Core.memory_bytes() as usize;
        let sides = |size: usize, cores: u8, unit: usize| -> Vec<usize> {
            let multiples = (unit..=size.min(available)).step_by(unit);
            let divides = |side: &usize| size.is_multiple_of(side * usize::from(cores));
            multiples.filter(divides).collect()
        };
        let ks = sides(shape.k, 1, smallest.k);
        let ns = sides(shape.n, columns, smallest.n);
        let mut tiles = Vec::new();
        for m in sides(shape.m, rows, smallest.m) {
            for &k in &ks {
                let row = ns.iter().map(|&n| Shape::new(m, k, n));
                tiles.extend(row.take_while(|&tile| core_bytes(self, tile) <= available));
            }
        }
        if tiles.is_empty() {
            tiles.push(smallest);
        }
        Ok(tiles)
    }
}

/// What the stock kernel unrolls. The sides of every tile are multiples of these.
fn smallest_tile(recipe: &Recipe, micro_tile: Shape) -> Shape {
    let (down, across) = recipe.target.unrolling(recipe.problem.dtype_in);
    Shape::new(down * micro_tile.m, micro_tile.k, across * micro_tile.n)
}

/// The memory that a core needs for its stack and its buffers of this tile.
fn core_bytes(recipe: &Recipe, shape: Shape) -> usize {
    let add = |sum: usize, bytes: usize| sum.saturating_add(bytes.saturating_mul(DEPTH));
    let tile = Problem {
        shape,
        ..recipe.problem
    };
    tile.operand_bytes().into_iter().fold(STACK_BYTES, add)
}

/// The core in `column` and in row `row` of the cores.
pub(super) const fn core(column: u8, row: u8) -> Tile {
    Tile::new(column, FIRST_CORE_ROW + row)
}

/// The micro-tile of the kernel that the recipe's types call for.
fn kernel_for(recipe: &Recipe) -> Result<Shape, String> {
    let Problem {
        dtype_in,
        dtype_out,
        ..
    } = recipe.problem;
    if !Dtype::PAIRS.contains(&(dtype_in, dtype_out)) {
        let pairs: Vec<_> = Dtype::PAIRS
            .iter()
            .map(|(from, to)| format!("{from} to {to}"))
            .collect();
        return Err(format!(
            "there is no kernel for {dtype_in} to {dtype_out}; there are {}",
            pairs.join(", ")
        ));
    }
    recipe
        .target
        .micro_tile(dtype_in, recipe.bfp16)
        .ok_or_else(|| {
            format!(
                "bfp16 needs bf16 inputs on npu2, not {dtype_in} on {}",
                recipe.target
            )
        })
}
