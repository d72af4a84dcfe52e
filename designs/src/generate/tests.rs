use std::path::Path;

use super::*;
use crate::{Dtype, Encoding};

/// Set `NPU_MATMUL_BLESS=1` to write the examples anew.
#[test]
fn the_checked_in_examples_are_current() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
    let mut bf16 = Recipe::default();
    (bf16.problem.dtype_in, bf16.problem.dtype_out) = (Dtype::Bf16, Dtype::Bf16);
    for (suffix, recipe) in [("", Recipe::default()), ("_bf16", bf16)] {
        let design = recipe.generate().unwrap();
        for (name, bytes) in [
            (format!("final{suffix}.xclbin"), design.xclbin.bytes()),
            (
                format!("insts{suffix}.txt"),
                &design.stream.to_bytes(Encoding::Text),
            ),
        ] {
            let path = folder.join(&name);
            if std::env::var_os("NPU_MATMUL_BLESS").is_some() {
                std::fs::write(&path, bytes).unwrap();
            }
            let current = std::fs::read(&path).unwrap() == bytes;
            assert!(
                current,
                "{name} is stale; run this test with NPU_MATMUL_BLESS=1"
            );
        }
    }
}
