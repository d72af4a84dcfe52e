//! An xclbin, its kernels and its configuration; and the same bytes as a bare PDI.

#![no_main]

use designs::{Configuration, Xclbin};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = Configuration::from_pdi(bytes);
    if let Ok(xclbin) = Xclbin::parse(bytes) {
        for kernel in &xclbin.kernels {
            assert!(kernel.data_arguments().end <= kernel.arguments.len());
        }
        let _ = xclbin.kernel(None).and_then(|it| xclbin.configuration(it));
    }
});
