//! An instruction file. Whatever parses must mean the same after it is written again.

#![no_main]

use designs::trace::TraceConfig;
use designs::{Encoding, Stream, StreamHeader, Target};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(stream) = Stream::parse(bytes) else {
        return;
    };
    let header = stream
        .header()
        .unwrap_or(StreamHeader::new(Target::Npu1, 4));
    let again = Stream::encode(stream.format(), header, stream.operations()).unwrap();
    assert_eq!(again.operations(), stream.operations());
    let binary = stream.to_bytes(Encoding::Binary);
    assert_eq!(Stream::parse(&binary).as_ref(), Ok(&stream));
    let _ = TraceConfig::from_stream(&stream);
});
