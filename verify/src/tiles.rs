//! C as a grid of tiles, and a map of the tiles that something is wrong with.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

use designs::Tile;
use serde::Serialize;

use super::selection::Block;

/// The most lines and columns of a map. Past them, one character stands for several tiles.
const MAP_SIZE: (usize, usize) = (32, 64);

/// The most tiles that a map lists by their position.
const MAX_LISTED: usize = 64;

/// Finds the core that produces the element of C at (row, column).
pub(super) type CoreLookup<'a> = &'a dyn Fn(usize, usize) -> Option<Tile>;

/// Tiles are numbered row by row. Those at the lower and right edges may be cut short.
#[derive(Clone, Copy, Debug)]
pub(super) struct Grid {
    pub(super) rows: usize,
    pub(super) cols: usize,
    pub(super) height: usize,
    pub(super) width: usize,
}

impl Grid {
    /// The height and width of a tile where nothing tells them.
    pub(super) const ASSUMED_TILE: (usize, usize) = (32, 32);

    pub(super) fn new((rows, cols): (usize, usize), (height, width): (usize, usize)) -> Self {
        Self {
            rows,
            cols,
            height: height.min(rows),
            width: width.min(cols),
        }
    }

    pub(super) fn down(&self) -> usize {
        self.rows.div_ceil(self.height)
    }

    pub(super) fn across(&self) -> usize {
        self.cols.div_ceil(self.width)
    }

    pub(super) fn count(&self) -> usize {
        self.down() * self.across()
    }

    /// The tile that holds an element.
    pub(super) fn tile_of(&self, row: usize, col: usize) -> usize {
        row / self.height * self.across() + col / self.width
    }

    /// A tile's row and column in the grid.
    pub(super) fn position(&self, tile: usize) -> [usize; 2] {
        [tile / self.across(), tile % self.across()]
    }

    /// A tile's rows and columns in C.
    pub(super) fn extent(&self, tile: usize) -> (Range<usize>, Range<usize>) {
        let [down, across] = self.position(tile);
        let (top, left) = (down * self.height, across * self.width);
        (
            top..self.rows.min(top + self.height),
            left..self.cols.min(left + self.width),
        )
    }

    pub(super) fn block(&self, tile: usize) -> Block {
        let (rows, cols) = self.extent(tile);
        Block::spanning(rows, cols)
    }

    pub(super) fn size(&self, tile: usize) -> usize {
        let (rows, cols) = self.extent(tile);
        rows.len() * cols.len()
    }

    /// How many elements of each tile are set in `marks`, which has one for each element of C.
    pub(super) fn tally(&self, marks: &[bool]) -> Vec<usize> {
        let mut counts = vec![0; self.count()];
        for (row, line) in marks.chunks(self.cols).enumerate() {
            let band = &mut counts[self.tile_of(row, 0)..];
            for (count, part) in band.iter_mut().zip(line.chunks(self.width)) {
                *count += part.iter().filter(|&&marked| marked).count();
            }
        }
        counts
    }
}

/// Which tiles of C are marked: as wrong, or as missing.
#[derive(Clone, Debug, Serialize)]
pub struct TileMap {
    /// The rows and columns of one tile.
    pub tile: [usize; 2],
    /// How many tiles C has.
    pub tiles: usize,
    /// How many of them have a marked element.
    pub marked: usize,
    /// The row and column in the grid of the first 64 marked tiles.
    pub positions: Vec<[usize; 2]>,
    /// The cores that produce the marked tiles, where the design tells.
    pub cores: Vec<Tile>,
    /// `.` has no marked element, `x` has some, and `#` has half or more.
    pub map: Vec<String>,
    /// The rows and columns of tiles that one character of the map stands for.
    pub tiles_per_character: [usize; 2],
}

impl TileMap {
    /// `counts` holds the marked elements of each tile.
    pub(super) fn new(grid: &Grid, counts: &[usize], core: Option<CoreLookup>) -> Self {
        let marked = || (0..grid.count()).filter(|&tile| counts[tile] > 0);
        let producer = |tile| {
            let (rows, cols) = grid.extent(tile);
            core?(rows.start, cols.start)
        };
        let cores: BTreeSet<Tile> = marked().filter_map(producer).collect();

        let scale = [
            grid.down().div_ceil(MAP_SIZE.0),
            grid.across().div_ceil(MAP_SIZE.1),
        ];
        let mut map =
            vec![vec![(0, 0); grid.across().div_ceil(scale[1])]; grid.down().div_ceil(scale[0])];
        for (tile, count) in counts.iter().enumerate() {
            let [down, across] = grid.position(tile);
            let cell = &mut map[down / scale[0]][across / scale[1]];
            *cell = (cell.0 + count, cell.1 + grid.size(tile));
        }
        let character = |&(count, size): &(usize, usize)| match count {
            0 => '.',
            _ if 2 * count < size => 'x',
            _ => '#',
        };
        Self {
            tile: [grid.height, grid.width],
            tiles: grid.count(),
            marked: marked().count(),
            positions: marked()
                .take(MAX_LISTED)
                .map(|tile| grid.position(tile))
                .collect(),
            cores: cores.into_iter().collect(),
            map: map
                .iter()
                .map(|line| line.iter().map(character).collect())
                .collect(),
            tiles_per_character: scale,
        }
    }

    /// Writes the map under a heading in which `state` says what a marked element is.
    pub(super) fn write(&self, f: &mut fmt::Formatter<'_>, state: &str) -> fmt::Result {
        let [height, width] = self.tile;
        write!(
            f,
            "Tiles of {height} x {width}: {} of {} {state}",
            self.marked, self.tiles
        )?;
        if (1..=8).contains(&self.marked) {
            write!(f, ", at {}", list(self.positions.iter().map(name), 8))?;
        }
        write!(f, "\n  (# half or more {state}, x some, . none")?;
        if let [down, across] = self.tiles_per_character
            && down * across > 1
        {
            write!(f, "; a character is {down} x {across} tiles")?;
        }
        write!(f, ")")?;
        for line in &self.map {
            write!(f, "\n  {line}")?;
        }
        if !self.cores.is_empty() {
            let place = |core: &Tile| format!("({}, {})", core.column, core.row);
            let places = list(self.cores.iter().map(place), usize::MAX);
            write!(f, "\nCores (column, row): {places}")?;
        }
        Ok(())
    }
}

/// A tile's row and column in the grid, as messages give it.
pub(super) fn name([down, across]: &[usize; 2]) -> String {
    format!("[{down}, {across}]")
}

/// The first `limit` of `items`, and how many more there are.
pub(super) fn list<T: ToString>(items: impl IntoIterator<Item = T>, limit: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items
        .by_ref()
        .take(limit)
        .map(|item| item.to_string())
        .collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
