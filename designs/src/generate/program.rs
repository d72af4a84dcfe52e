//! The program of a generated design's cores, as assembly: the locks, buffers and loops around
//! the [`Kernel`].

use isa::DELAY_SLOTS;

use super::blueprint::Blueprint;
use super::fifo::Fifo;
use super::kernel::Kernel;
use crate::program::OWN_MEMORY;
use crate::{Layout, Shape};

/// The number by which a core calls the first of its own locks.
const OWN_LOCKS: u8 = 48;

/// The program that multiplies the tiles in these FIFOs of A, B and C, if there is a kernel.
///
/// r16 to r18 hold the buffers in use, and r19 to r21 the bits that change them to the others.
/// r22 and r23 are -1 and 1, for the locks. r24 to r26 count products, rows and blocks.
pub(super) fn assembly(blueprint: &Blueprint, fifos: [Fifo; 3]) -> Option<String> {
    let kernel = Kernel::of(blueprint)?;
    let (tile, micro) = (blueprint.recipe.tile, blueprint.micro_tile);
    let grid = Shape::new(tile.m / micro.m, tile.k / micro.k, tile.n / micro.n);

    let mut constants = kernel.constants();
    constants.extend([("r22".into(), -1), ("r23".into(), 1)]);
    for (index, fifo) in fifos.iter().enumerate() {
        let [first, second] = fifo.offsets().map(|offset| (OWN_MEMORY + offset) as i32);
        constants.push((format!("r{}", 16 + index), first));
        constants.push((format!("r{}", 19 + index), first ^ second));
    }
    let strides = strides(&kernel, grid, blueprint.recipe.problem.b_layout);
    constants.extend((0..).map(|n| format!("m{n}")).zip(strides));
    let set = |(register, value)| format!("movxm {register}, #{value}\n");
    let constants: String = constants.into_iter().map(set).collect();

    let mut block = kernel.block(grid.k);
    let loaded = block.last("vld") + 1;
    for rewind in [
        "padda [p0], m2",
        "paddb [p1], m2",
        "padda [p2], m3",
        "paddb [p3], m3",
    ] {
        block.put_after(loaded, rewind.into());
    }
    let branch = block.last("vst") - DELAY_SLOTS as i32;
    let counted = block.put_after(branch - 1, "add r26, r26, #-1".into());
    let branch = block.put_after(counted + 1, "jnz r26, #block".into());
    block.put_after(branch + DELAY_SLOTS as i32, "nop".into());
    let steady = match block.has_loop() {
        true => "movxm ls, #steady\nmovxm le, #steady_end",
        false => "",
    };

    let [a_empty, b_empty, c_empty] = fifos.map(|fifo| OWN_LOCKS + fifo.empty_lock);
    let [a_full, b_full, c_full] = fifos.map(|fifo| OWN_LOCKS + fifo.full_lock);
    let port = kernel.port_bytes();
    let zeros = if port == 32 { "wl0" } else { "x0" };
    let pairs_of_stores = blueprint.tile_bytes()[2] / port / 2;
    let products = blueprint.recipe.problem.shape.k / tile.k;
    let (more_rows, blocks) = (grid.m / 2 - 1, grid.n / 2);
    Some(format!(
        "{constants}
        tile:     acq #{c_empty}, r22
                  event #0; mov p4, r18
                  movxm ls, #zero
                  movxm le, #zero_end
                  movxm lc, #{pairs_of_stores}
                  mova r24, #0
                  vbcst.32 x0, r24
                  nop 5
        zero:     vst {zeros}, [p4], #{port}
        zero_end: vst {zeros}, [p4], #{port}
                  event #1
                  movxm r24, #{products}
                  {steady}

        product:  acq #{a_full}, r22
                  acq #{b_full}, r22
                  event #0; mov p0, r16
                  movx r25, #{more_rows}; mov p1, r16
                  movx r26, #{blocks}; mov p2, r17; padda [p1], m0
                  mov p3, r17
                  mov p4, r18; padda [p3], m4
                  mov p5, r18
                  mov p6, r18; padda [p5], m6
                  mov p7, r18
                  padda [p7], m6
        block:
{block}
                  jnz r25, #block
                  padda [p0], m7; paddb [p1], m7; padds [p2], m5
                  padda [p3], m5; paddb [p4], m6; padds [p5], m6
                  padda [p6], m6; paddb [p7], m6
                  movx r26, #{blocks}
                  add r25, r25, #-1
                  event #1

                  add r24, r24, #-1
                  jnz r24, #product
                  rel #{a_empty}, r23
                  rel #{b_empty}, r23
                  xor r16, r16, r19
                  xor r17, r17, r20
                  nop

                  j #tile
                  rel #{c_full}, r23
                  xor r18, r18, r21
                  nop 3
        "
    ))
}

/// What m0 to m7 add to the pointers, in a tile of `grid` micro-tiles.
fn strides(kernel: &Kernel, grid: Shape, b_layout: Layout) -> [i32; 8] {
    let [a, b, c] = kernel.bytes.map(|bytes| bytes as i32);
    let (steps, columns) = (grid.k as i32, grid.n as i32);
    let (b_down, b_across) = match b_layout {
        Layout::RowMajor => (columns * b, b),
        Layout::ColumnMajor => (b, steps * b),
    };
    let b_last_load = b.min(kernel.port_bytes() as i32);
    [
        // A, to the row below.
        steps * a,
        // B, from the last load of a micro-tile to the one below.
        b_down - b + b_last_load,
        // A and B, from the end of a block to the start of the next.
        -steps * a,
        2 * b_across - steps * b_down,
        // B, to the next column, and from the end of a row of blocks to the first.
        b_across,
        -columns * b_across,
        // C, to the row below, and A, to the next row of blocks.
        columns * c,
        2 * steps * a,
    ]
}
