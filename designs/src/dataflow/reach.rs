//! How far a launch reaches into each host buffer, with data and with trace.

use std::collections::BTreeMap;

use super::endpoint::Endpoint;
use super::register_file::Link;
use super::script::Script;
use crate::registers::Direction;

/// How a launch uses one host buffer, trace aside.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BufferUse {
    /// The buffer, counted from 0 (A).
    pub index: usize,
    /// Whether a descriptor reads it.
    pub read: bool,
    /// Whether a descriptor writes it.
    pub written: bool,
    /// One past the highest byte that a descriptor touches.
    pub bytes: u64,
    /// The bytes read and written, counting each time.
    pub bytes_moved: u64,
}

/// Where a launch can write trace packets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TraceRegion {
    /// The shim channel that receives them.
    pub channel: Endpoint,
    /// The buffer, counted from 0 (A).
    pub argument: usize,
    /// Bytes from the buffer's start.
    pub offset: u64,
    /// What the descriptor can write, which may be more than the design's author asked for.
    pub bytes: u64,
}

/// The buffers that data descriptors touch, in order.
pub(super) fn buffers(scripts: &BTreeMap<Endpoint, Script>) -> Vec<BufferUse> {
    let mut arguments = BTreeMap::new();
    for (endpoint, index, link, runs) in patched_links(scripts) {
        let argument = arguments.entry(index).or_insert(BufferUse {
            index,
            ..BufferUse::default()
        });
        argument.read |= endpoint.channel.direction == Direction::Mm2s;
        argument.written |= endpoint.channel.direction == Direction::S2mm;
        argument.bytes = argument.bytes.max(4 * link.reach(runs));
        argument.bytes_moved = argument
            .bytes_moved
            .saturating_add(4 * runs * u64::from(link.descriptor.length));
    }
    arguments.into_values().collect()
}

/// Where trace descriptors can write: for each channel and buffer, from the lowest start to
/// the highest end.
pub(super) fn traces(scripts: &BTreeMap<Endpoint, Script>) -> Vec<TraceRegion> {
    let mut spans = BTreeMap::new();
    for (channel, argument, link, runs) in patched_links(scripts) {
        let (start, reach) = (
            link.descriptor.base,
            link.reach(runs).max(link.descriptor.base),
        );
        let span = spans.entry((channel, argument)).or_insert(start..reach);
        *span = span.start.min(start)..span.end.max(reach);
    }
    let spans = spans.into_iter();
    spans
        .map(|((channel, argument), span)| TraceRegion {
            channel,
            argument,
            offset: 4 * span.start,
            bytes: 4 * (span.end - span.start),
        })
        .collect()
}

/// Each queued descriptor that points into a buffer: its channel, that buffer, and its runs.
fn patched_links(
    scripts: &BTreeMap<Endpoint, Script>,
) -> impl Iterator<Item = (Endpoint, usize, &Link, u64)> {
    let tasks = scripts
        .iter()
        .flat_map(|(&endpoint, script)| script.tasks.iter().map(move |task| (endpoint, task)));
    tasks.flat_map(|(endpoint, task)| {
        task.links
            .iter()
            .filter_map(move |link| Some((endpoint, link.argument?, link, task.runs)))
    })
}
