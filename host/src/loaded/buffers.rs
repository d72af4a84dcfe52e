//! How large each device buffer must be, and where the trace lies in them.

use std::ops::Range;

use designs::Problem;
use designs::dataflow::Dataflow;

#[derive(Clone, Debug, Default)]
pub(crate) struct Buffers {
    pub(crate) each: Vec<Buffer>,
    /// Those that hold the operands, as the instruction stream numbers them.
    pub(crate) a: usize,
    pub(crate) b: usize,
    pub(crate) c: usize,
    /// The buffer and the bytes of it that a capture dumps, if one was asked for and can be made.
    pub(crate) capture: Option<(usize, Range<usize>)>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Buffer {
    /// The size of A, B or C by the problem; `None` for a further buffer.
    operand: Option<usize>,
    /// How far data descriptors reach.
    reach: usize,
    /// From the first to the last byte that trace descriptors can write or a capture reads.
    trace: Option<Range<usize>>,
}

impl Buffer {
    /// Enough for everything that the host or a descriptor touches, in whole words, so that even
    /// a forced run or an uncaptured trace stays inside its own memory.
    pub(crate) fn bytes(&self) -> usize {
        let trace_end = self.trace.as_ref().map_or(0, |trace| trace.end);
        let used = self.operand.unwrap_or(0).max(self.reach).max(trace_end);
        used.checked_next_multiple_of(4).unwrap_or(used)
    }
}

impl Buffers {
    /// Those of a product, whose A, B and C are these `arguments`.
    pub(crate) fn new(
        problem: &Problem,
        arguments @ [a, b, c]: [usize; 3],
        dataflow: &Dataflow,
        capture_bytes: usize,
    ) -> Self {
        let mut buffers = Self {
            a,
            b,
            c,
            ..Self::of(dataflow, capture_bytes)
        };
        for (index, bytes) in arguments.into_iter().zip(problem.operand_bytes()) {
            buffers.entry(index).operand = Some(bytes);
        }
        buffers
    }

    /// Those of any design, with no operands.
    pub(crate) fn of(dataflow: &Dataflow, capture_bytes: usize) -> Self {
        let mut buffers = Self::default();
        for argument in &dataflow.buffers {
            buffers.entry(argument.index).reach = argument.bytes as usize;
        }
        for region in &dataflow.traces {
            let (start, length) = (
                region.offset as usize,
                capture_bytes.max(region.bytes as usize),
            );
            let trace = &mut buffers.entry(region.argument).trace;
            *trace = Some(cover(trace.take(), start..start.saturating_add(length)));
        }
        // Each further channel starts further into the same buffer, and the dump spans them all.
        if let (Some(first), 1..) = (dataflow.traces.first(), capture_bytes) {
            let channels = dataflow
                .traces
                .iter()
                .filter(|region| region.argument == first.argument);
            let starts = channels.map(|region| region.offset as usize);
            let span = starts.fold(None, |span, start| {
                Some(cover(span, start..start.saturating_add(capture_bytes)))
            });
            buffers.capture = span.map(|span| (first.argument, span));
        }
        buffers
    }

    fn entry(&mut self, index: usize) -> &mut Buffer {
        self.each
            .resize(self.each.len().max(index + 1), Buffer::default());
        &mut self.each[index]
    }

    /// Says where descriptors reach outside an operand, or the trace into one.
    pub(crate) fn overreaches(&self) -> Vec<String> {
        let describe = |(name, bytes, buffer): (String, usize, &Buffer)| match &buffer.trace {
            _ if buffer.reach > bytes.saturating_add(3) & !3 => Some(format!(
                "a descriptor reaches {} bytes into {name}, which has {bytes}",
                buffer.reach
            )),
            Some(trace) if trace.start < bytes => Some(format!(
                "the trace is written at byte {} of {name}, which has {bytes}",
                trace.start
            )),
            _ => None,
        };
        self.operands().filter_map(describe).collect()
    }

    /// Says which operands the stream leaves partly untouched, the sign of sizes set too large.
    pub(crate) fn shortfalls(&self) -> Vec<String> {
        let short = self
            .operands()
            .filter(|(_, bytes, buffer)| buffer.reach < *bytes);
        short
            .map(|(name, bytes, buffer)| {
                format!("{name} has {bytes} bytes, but the instructions touch only {}; check the sizes and types", buffer.reach)
            })
            .collect()
    }

    fn operands(&self) -> impl Iterator<Item = (String, usize, &Buffer)> {
        self.each
            .iter()
            .enumerate()
            .filter_map(|(index, buffer)| Some((self.name(index), buffer.operand?, buffer)))
    }

    /// What users call a buffer.
    pub(crate) fn name(&self, index: usize) -> String {
        let mut operands = [(self.a, "A"), (self.b, "B"), (self.c, "C")].into_iter();
        let operand =
            operands.find(|&(buffer, _)| buffer == index && self.each[index].operand.is_some());
        operand.map_or_else(|| format!("buffer {index}"), |(_, name)| name.into())
    }
}

fn cover(span: Option<Range<usize>>, more: Range<usize>) -> Range<usize> {
    span.map_or(more.clone(), |span| {
        span.start.min(more.start)..span.end.max(more.end)
    })
}
