//! A `.npy` file, converted to every element type.

#![no_main]

use std::path::Path;

use designs::Dtype;
use files::npy::Array;
use verify::npy::ToMatrix;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(array) = Array::parse(Path::new("fuzz.npy"), bytes) {
        for &dtype in Dtype::ALL {
            let _ = array.to_matrix(dtype);
            let _ = array.to_rounded_matrix(dtype);
        }
    }
});
