//! An ELF of either form, as far as the loader follows it.

#![no_main]

use std::path::Path;

use designs::DecodedDesign;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(design) = DecodedDesign::of_elf(None, Path::new("fuzzed"), bytes, None) else {
        return;
    };
    // XRT throws a bare range error for a buffer that a full ELF's kernel does not declare.
    if let Some(declared) = design.declared_buffers() {
        assert!(design.dataflow.buffers.iter().all(|it| it.index < declared));
    }
});
