//! A shim channel that receives trace, as silicon is reported to behave: a launch leaves its
//! descriptor unfinished, and the next writes on from there. Only a new context starts afresh.

use std::ops::Range;

use designs::dataflow::TraceRegion;

const PACKET_BYTES: usize = 32;

pub(crate) struct TraceChannel {
    buffer: usize,
    span: Range<usize>,
    /// Where in the span the next packet goes.
    position: usize,
    /// What the span held before this launch.
    before: Vec<u8>,
}

impl TraceChannel {
    pub(crate) fn new(region: &TraceRegion) -> Self {
        let start = region.offset as usize;
        Self {
            buffer: region.argument,
            span: start..start + region.bytes as usize,
            position: 0,
            before: Vec::new(),
        }
    }

    /// Empties the span, so that what the simulator writes at its start can be told apart.
    pub(crate) fn begin(&mut self, buffers: &mut [&mut [u8]]) {
        let span = self.span_in(buffers);
        self.before = span.to_vec();
        span.fill(0);
    }

    /// Moves that to where the channel had got to. Past the end, the next task starts over.
    pub(crate) fn end(&mut self, buffers: &mut [&mut [u8]]) {
        let span = self.span_in(buffers);
        let last = span.iter().rposition(|&byte| byte != 0);
        let written = last.map_or(0, |last| (last + 1).next_multiple_of(PACKET_BYTES));
        for &byte in span.iter().take(written) {
            self.before[self.position] = byte;
            self.position = (self.position + 1) % span.len();
        }
        span.copy_from_slice(&self.before);
    }

    fn span_in<'a>(&self, buffers: &'a mut [&mut [u8]]) -> &'a mut [u8] {
        let buffer = buffers.get_mut(self.buffer);
        (buffer.and_then(|buffer| buffer.get_mut(self.span.clone()))).unwrap_or_default()
    }
}
