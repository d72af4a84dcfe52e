//! What is said of designs whose buffers would suit a product that their cores are not fed.

use designs::dataflow::Endpoint;
use designs::registers::{Channel, Register};
use designs::{Shape, Target};
use npu_matmul_sim::{Analysis, Declared};

use crate::wiring::{SHIM, Wiring, core, receiver, ring, sender, words};

const BLOCK_PRODUCT: &str = "vmac.f dm0, dm0, ex0, ex1, r0\ndone";

/// One npu2 core, through which buffers of these sizes pass in pieces of 1152 bytes.
fn analyse(program: &str, bytes: [u32; 3]) -> Analysis {
    let (mut wiring, tile) = (Wiring::default(), core(0));
    wiring.target = Some(Target::Npu2);
    for (id, bytes) in (0..).zip(bytes) {
        let (empty, full) = (2 * id, 2 * id + 1);
        let buffer = |locks| ring(id, 512 * u64::from(id), 288, locks);
        let shim_channel = if id < 2 {
            wiring
                .circuit(sender(SHIM, id), receiver(tile, id), id)
                .start(tile, Channel::s2mm(id), id, buffer([empty, full]));
            Channel::mm2s(id)
        } else {
            wiring.circuit(sender(tile, 0), receiver(SHIM, 0), 0).start(
                tile,
                Channel::mm2s(0),
                id,
                buffer([full, empty]),
            );
            Channel::s2mm(0)
        };
        wiring.set(tile, Register::Lock(empty), 1).transfer(
            shim_channel,
            id,
            id.into(),
            words(0, bytes / 4),
        );
    }
    wiring
        .wait(Endpoint::new(SHIM, Channel::s2mm(0)))
        .program(tile, program);
    Analysis::of(&wiring.design().into(), &Declared::default())
}

#[test]
fn packed_operands_are_named_and_not_taken_for_a_smaller_product() {
    // Three matrices of 512 by 512 in bfp16 are as large as three of 384 by 384 in bf16.
    for (bytes, product) in [
        ([294_912; 3], "512x512x512 with A, B and C packed"),
        ([8192, 4608, 8192], "64x64x64 with B packed"),
    ] {
        let reason = analyse(BLOCK_PRODUCT, bytes).product.unwrap_err();
        assert!(reason.to_string().contains(product), "{reason}");
    }
}

#[test]
fn a_product_that_no_core_is_fed_is_doubted() {
    let analysis = analyse(BLOCK_PRODUCT, [32768; 3]);
    assert_eq!(analysis.problem().unwrap().shape, Shape::new(128, 128, 128));
    let warnings = analysis.warnings.join("\n");
    assert!(warnings.contains("may not be a pair"), "{warnings}");
}

#[test]
fn types_that_the_buffers_do_not_fit_are_named() {
    let program = "movxm r0, #776\nmovx crSRSMode, #0\nvlda x0, [p0, #0]\nnop 7\n\
                   vmul dm0, x0, x0, r0\nnop 7\nvst.srs.2x cml0, s0, srsSign1, [p1, #0]\ndone";
    // 128x1024x4096 into i32, or 256x512x8192 into i8.
    let warnings = analyse(program, [1 << 17, 1 << 22, 1 << 21])
        .warnings
        .join("\n");
    assert!(warnings.contains("multiply i8 into i16"), "{warnings}");
}
