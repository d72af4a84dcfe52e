//! A trace dump, text or binary, summarised and drawn.

#![no_main]

use std::path::Path;

use trace::{Capture, Context, Trace};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(capture) = Capture::of_file(Path::new("fuzz.txt"), bytes) else {
        return;
    };
    if let Ok(trace) = Trace::analyse(&capture, &Context::default(), &()) {
        let _ = trace.timelines(trace.close_up().unwrap_or(0..1 << 20), 64);
    }
});
