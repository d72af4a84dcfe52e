//! A Matrix Market file, read as real and as complex numbers.

#![no_main]

use std::path::Path;

use benchmarks::mtx::Reader;
use num_complex::Complex64;

/// A legal header can ask for gigabytes of row offsets, which would only slow the search.
const MAX_DIMENSION: usize = 1 << 16;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(reader) = Reader::new(Path::new("fuzz.mtx"), bytes) else {
        return;
    };
    let (rows, columns) = reader.shape();
    if rows.max(columns) <= MAX_DIMENSION {
        let _ = reader.read::<f32>(&());
        let _ = reader.read::<Complex64>(&());
    }
});
