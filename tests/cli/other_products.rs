//! Products that are not the stock one, and designs that only look like a product.

use designs::generate::{Family, Recipe};
use designs::registers::{Descriptor, Dimension, Register};
use designs::{Dtype, Operation, Shape, TileKind};
use serde_json::json;

use crate::cores::{recipe, rewrite_stream, with_program};
use crate::support::Scratch;

#[test]
fn the_three_arguments_may_come_in_any_order() {
    let square = Recipe {
        tile: Shape::new(16, 16, 16),
        ..recipe(Family::WholeArray, Shape::new(128, 128, 128))
    };
    for recipe in [square, recipe(Family::SingleCore, Shape::new(64, 96, 32))] {
        for order @ [a, b, c] in [[0, 2, 1], [1, 0, 2], [2, 1, 0], [1, 2, 0]] {
            let scratch = with_program(&recipe, |same| same);
            rewrite_stream(&scratch, |operations| {
                for operation in operations {
                    if let Operation::Patch { argument, .. } = operation {
                        *argument = order[*argument as usize];
                    }
                }
            });
            let ran = scratch.run_design("--json -").exits(0);
            let record = ran.tells(&format!("buffers=A:{a},B:{b},C:{c}")).record();
            let Shape { m, k, n } = recipe.problem.shape;
            let problem = ["m", "k", "n", "tile"].map(|key| &record["problem"][key]);
            assert_eq!(json!(problem), json!([m, k, n, recipe.tile]));
        }
    }
}

/// One core with plain tiles of i16, which runs `body` for each pair of input tiles. `p0` and `p1`
/// point at those, and `p2` at the output tile.
fn scalar_design(shape: Shape, tile: Shape, body: &str) -> Scratch {
    let mut recipe = recipe(Family::SingleCore, shape);
    (recipe.tile, recipe.problem.dtype_out) = (tile, Dtype::I16);
    let scratch = with_program(&recipe, |program| {
        let (start, rest) = program.split_once("event #0; mov p0, r16").unwrap();
        let (_, end) = rest.split_once("event #1").unwrap();
        let start = start.replace("#steady_end", "#0").replace("#steady", "#0");
        format!("{start}mov p0, r16\nmov p1, r17\nmov p2, r18\n{body}\n{end}")
    });
    let xclbin = designs::Xclbin::open(&scratch.path("final.xclbin")).unwrap();
    let configuration = xclbin.configuration(&xclbin.kernels[0]).unwrap();
    let straighten =
        |operation: &Operation| {
            let Operation::BlockWrite { address, data } = operation else {
                return None;
            };
            let Some(Register::Descriptor { word: 0, .. }) = Register::at(*address) else {
                return None;
            };
            let tile = Some(address.tile()).filter(|tile| tile.kind() == TileKind::Memory)?;
            let descriptor = Descriptor {
                dimensions: [Dimension::LINEAR; 4],
                ..Descriptor::decode(tile.kind(), data[..].try_into().ok()?)
            };
            let plain = descriptor.encode(tile.kind())?;
            Some([&data[..], &plain].map(|words| -> Vec<u8> {
                words.iter().flat_map(|word| word.to_le_bytes()).collect()
            }))
        };
    let mut bytes = xclbin.bytes().to_vec();
    for [tiled, plain] in configuration.operations.iter().filter_map(straighten) {
        let at = bytes.windows(tiled.len()).position(|it| it == tiled);
        bytes[at.unwrap()..][..plain.len()].copy_from_slice(&plain);
    }
    scratch.write("final.xclbin", bytes);
    scratch
}

/// Adds the product of two 16 x 16 tiles of i16 to a third.
const PRODUCT: &str = "
         movxm m0, #32
         movxm m1, #2
         movx r0, #16
    row: movx r1, #16
         mov p3, r17
    sum: lda.s16 r3, [p2, #0]; mov p4, p0
         movx r2, #16; mov p1, p3
    term: lda.s16 r4, [p4], #2
         lda.s16 r5, [p1], m0
         nop 6
         mul r4, r4, r5; add.nc r2, r2, #-1
         jnz r2, #term
         add r3, r3, r4
         nop 4
         st.s16 r3, [p2], #2
         add r1, r1, #-1; paddb [p3], m1
         nop 8
         jnz r1, #sum
         nop 5
         add r0, r0, #-1; padda [p0], m0
         jnz r0, #row
         nop 5";

/// Adds two tiles of 256 i16, element by element.
const SUM: &str = "
         movxm r0, #256
    next: lda.s16 r4, [p0], #2
         lda.s16 r5, [p1], #2
         nop 6
         add r3, r4, r5; add.nc r0, r0, #-1
         st.s16 r3, [p2], #2
         nop 8
         jnz r0, #next
         nop 5";

const TILE: Shape = Shape::new(16, 16, 16);

#[test]
fn a_scalar_kernel_on_plain_tiles_is_verified() {
    let scratch = scalar_design(Shape::new(32, 48, 16), TILE, PRODUCT);
    let record = scratch.run_design("--json -").exits(0).record();
    let problem = ["m", "k", "n", "dtype_in", "tile"].map(|key| &record["problem"][key]);
    assert_eq!(json!(problem), json!([32, 48, 16, "i16", [16, 16, 16]]));
    scratch.run_design("--cores model").exits(2);

    let wrong = scalar_design(
        Shape::new(32, 48, 16),
        TILE,
        &PRODUCT.replace("mul r4", "sub r4"),
    );
    let ran = wrong.run_design("--dtype-in i16").exits(1);
    ran.prints("Cores (column, row): (0, 2)");
}

#[test]
fn an_element_wise_design_is_never_taken_for_a_product() {
    let scratch = scalar_design(TILE, TILE, SUM);
    for flags in ["", "--dtype-in i16 --dtype-out i16"] {
        let ran = scratch.run_design(flags).exits(2);
        ran.tells("element by element").tells("npu-matmul launch");
    }
    let product = scalar_design(TILE, TILE, PRODUCT);
    product.run_design("--dtype-in i16").exits(0);
}

#[test]
fn sizes_are_not_assumed_against_the_buffers() {
    let scratch = with_program(&recipe(Family::SingleCore, Shape::new(64, 96, 32)), |it| it);
    rewrite_stream(&scratch, |operations| {
        for operation in operations {
            if let Operation::Patch { argument, .. } = operation {
                *argument = (*argument).max(1);
            }
        }
    });
    let ran = scratch.run_design("").exits(2).omits("512");
    ran.tells("reads buffer arguments [1] and writes [2]");
}

#[test]
fn the_block_datatype_hosts_tile_flags_are_checked() {
    let scratch = with_program(&recipe(Family::SingleCore, Shape::new(64, 96, 32)), |it| it);
    scratch.run_design("-w 32 -y 32 -z 16").exits(0);
    let ran = scratch.run_design("--trows 32 --tinner 64").exits(2);
    ran.tells("the tile's k is given as 64, but the design's is 32");
}
