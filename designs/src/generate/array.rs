//! The configuration of the array: buffers in the memory tiles and cores, and the routes
//! between them. It follows mlir-aie's `whole_array.py`, of which a single core is the 1 x 1 case.

use super::blueprint::{Blueprint, core};
use super::fifo::{Fifo, TileBuilder};
use super::mark::{self, load};
use super::pattern::Pattern;
use super::router::Router;
use super::wiring::{CORE_CHANNELS, Wiring};
use super::{IllegalDesign, tracing};
use crate::dataflow::Endpoint;
use crate::registers::{Channel, Register};
use crate::{Configuration, Layout, Operation, Shape, Tile};

/// A core's memory with the FIFOs of A, B and C in it. They lie alike in every core.
pub(super) fn core_memory(blueprint: &Blueprint, tile: Tile) -> (TileBuilder, [Fifo; 3]) {
    let mut builder = TileBuilder::new(tile);
    let fifos = blueprint.tile_bytes().map(|bytes| builder.fifo(bytes));
    (builder, fifos)
}

/// `program` goes into every core, unless it is empty.
pub(super) fn configure(
    blueprint: &Blueprint,
    program: &[u8],
) -> Result<Configuration, IllegalDesign> {
    let wiring = Wiring::stock(blueprint);
    let mut router = Router::default();
    tracing::route(blueprint, &mut router);
    let mut operations = Vec::new();
    for column in 0..blueprint.columns {
        operations.extend(memory_tile(blueprint, &wiring, column, &mut router)?);
        router.tokens(Tile::new(column, 0));
    }
    for tile in blueprint.cores() {
        if !program.is_empty() {
            operations.extend([mark::on(tile), load(Register::Program(0), tile, program)]);
        }
        let (mut builder, fifos) = core_memory(blueprint, tile);
        for (channel, fifo) in CORE_CHANNELS.into_iter().zip(fifos) {
            builder.ring(channel, &[fifo], None)?;
        }
        operations.extend(builder.operations);
    }
    operations.extend(router.operations);
    operations.extend(blueprint.cores().map(|tile| Operation::MaskedWrite {
        address: Register::CoreControl.address(tile),
        value: 1,
        mask: 1,
    }));
    Ok(Configuration { operations })
}

/// Sets up a column's memory tile, which splits A among rows of cores, passes B to its column
/// and joins that column's tiles of C.
fn memory_tile(
    blueprint: &Blueprint,
    wiring: &Wiring,
    column: u8,
    router: &mut Router,
) -> Result<Vec<Operation>, IllegalDesign> {
    let [a_in, b_in, c_out] = CORE_CHANNELS;
    let [a_bytes, b_bytes, c_bytes] = blueprint.tile_bytes();
    let [a_order, b_order, c_order] = reorderings(blueprint);
    let mut tile = MemoryTile::new(column, router);

    if let Some(stream) = wiring.a.iter().position(|shim| shim.tile.column == column) {
        let share = blueprint.rows / blueprint.a_streams();
        let rows = (0..share).map(|row| stream as u8 * share + row);
        let row_of_cores = |row| {
            (0..blueprint.columns)
                .map(|column| Endpoint::new(core(column, row), a_in))
                .collect()
        };
        tile.split(
            wiring.a[stream],
            rows.map(row_of_cores).collect(),
            a_bytes,
            &a_order,
        )?;
    }
    let cores = |channel| {
        (0..blueprint.rows)
            .map(|row| Endpoint::new(core(column, row), channel))
            .collect()
    };
    let index = usize::from(column);
    tile.split(wiring.b[index], vec![cores(b_in)], b_bytes, &b_order)?;
    tile.join(cores(c_out), wiring.c[index], c_bytes, &c_order)?;
    Ok(tile.builder.operations)
}

/// The orders in which a memory tile sends a tile of A, B and C. The host's rows become
/// micro-tiles on the way to a core, and micro-tiles become rows on the way back.
fn reorderings(blueprint: &Blueprint) -> [Pattern; 3] {
    let problem = blueprint.recipe.problem;
    let (Shape { m, k, n }, Shape { m: r, k: s, n: t }) =
        (blueprint.recipe.tile, blueprint.micro_tile);
    let into_blocks = |rows: usize, columns: usize, height: usize, width: usize| Pattern {
        element_bytes: problem.dtype_in.bytes(),
        start: 0,
        loops: [
            (rows / height, height * columns),
            (columns / width, width),
            (height, columns),
            (width, 1),
        ],
    };
    let into_rows = |rows: usize, columns: usize, height: usize, width: usize| Pattern {
        element_bytes: problem.dtype_out.bytes(),
        start: 0,
        loops: [
            (rows / height, height * columns),
            (height, width),
            (columns / width, height * width),
            (width, 1),
        ],
    };
    // A column-major matrix is its transpose in row-major order.
    let b = match problem.b_layout {
        Layout::RowMajor => into_blocks(k, n, s, t),
        Layout::ColumnMajor => into_blocks(n, k, t, s),
    };
    let c = match problem.c_layout {
        Layout::RowMajor => into_rows(m, n, r, t),
        Layout::ColumnMajor => into_rows(n, m, t, r),
    };
    [into_blocks(m, k, r, s), b, c]
}

/// A memory tile whose channels are handed out in order.
struct MemoryTile<'a> {
    tile: Tile,
    builder: TileBuilder,
    router: &'a mut Router,
    inputs: u8,
    outputs: u8,
}

impl<'a> MemoryTile<'a> {
    fn new(column: u8, router: &'a mut Router) -> Self {
        let tile = Tile::new(column, 1);
        Self {
            tile,
            builder: TileBuilder::new(tile),
            router,
            inputs: 0,
            outputs: 0,
        }
    }

    /// Deals tiles of `bytes` bytes from `source` to each group of sinks in turn.
    fn split(
        &mut self,
        source: Endpoint,
        groups: Vec<Vec<Endpoint>>,
        bytes: usize,
        order: &Pattern,
    ) -> Result<(), IllegalDesign> {
        let fifos: Vec<_> = groups.iter().map(|_| self.builder.fifo(bytes)).collect();
        let input = self.input(source);
        self.builder.ring(input, &fifos, None)?;
        for (fifo, sinks) in fifos.into_iter().zip(groups) {
            let output = self.output(sinks);
            self.builder.ring(output, &[fifo], Some(order))?;
        }
        Ok(())
    }

    /// Sends `sink` a tile of `bytes` bytes from each source in turn.
    fn join(
        &mut self,
        sources: Vec<Endpoint>,
        sink: Endpoint,
        bytes: usize,
        order: &Pattern,
    ) -> Result<(), IllegalDesign> {
        let fifos: Vec<_> = sources.iter().map(|_| self.builder.fifo(bytes)).collect();
        for (&fifo, source) in fifos.iter().zip(sources) {
            let input = self.input(source);
            self.builder.ring(input, &[fifo], None)?;
        }
        let output = self.output(vec![sink]);
        self.builder.ring(output, &fifos, Some(order))
    }

    /// The next S2MM channel, routed from `source`.
    fn input(&mut self, source: Endpoint) -> Channel {
        let channel = Channel::s2mm(self.inputs);
        self.inputs += 1;
        self.router
            .circuit(source, [Endpoint::new(self.tile, channel)]);
        channel
    }

    /// The next MM2S channel, routed to `sinks`.
    fn output(&mut self, sinks: Vec<Endpoint>) -> Channel {
        let channel = Channel::mm2s(self.outputs);
        self.outputs += 1;
        self.router
            .circuit(Endpoint::new(self.tile, channel), sinks);
        channel
    }
}
