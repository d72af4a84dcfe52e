//! A dry run of a design's writes: which tasks are queued where, with no data moving.

use std::collections::BTreeMap;

use designs::registers::{Direction, Register, Task};
use designs::{Address, Operation, Tile, TileKind};

use super::script::Script;
use super::{Argument, TraceRegion};
use crate::array::{self, Link, Registers};
use crate::{DeadEnd, Endpoint, Route};

/// The most descriptors that a stream may queue. The largest real streams queue under 2^16.
const MAX_QUEUED_DESCRIPTORS: usize = 1 << 19;

/// The most words that the shims may move in one simulated launch: 1 TiB, twice what a single
/// core with 32-cubed tiles needs for 16384 cubed.
const MAX_DMA_WORDS: u64 = 1 << 38;

/// How many of the words that a stream writes to one core's memory are kept.
const MAX_PARAMETERS: usize = 16;

/// What a configuration and a stream set up and ask for.
#[derive(Default)]
pub(super) struct Survey {
    /// The routes at the stream's first wait, or at its end.
    pub(super) routes: Vec<Route>,
    /// The cores that are enabled then.
    pub(super) cores: Vec<Tile>,
    /// The descriptors of the first task of each channel outside the shims.
    pub(super) rings: BTreeMap<Endpoint, Vec<Link>>,
    /// The shim channels that carry data, and those that receive trace packets.
    pub(super) scripts: BTreeMap<Endpoint, Script>,
    trace_scripts: BTreeMap<Endpoint, Script>,
    /// What the stream writes to each core's memory.
    pub(super) parameters: BTreeMap<Tile, Vec<u32>>,
    /// The first thing met that the simulator has no model for.
    pub(super) obstacle: Option<String>,
    queued_descriptors: usize,
}

impl Survey {
    pub(super) fn of(configuration: &[Operation], stream: &[Operation]) -> Self {
        let (mut survey, mut registers) = (Self::default(), Registers::new());
        let (setup, rest) = split_at_first_wait(stream);
        survey.perform(configuration, &mut registers);
        survey.parameters.clear();
        survey.perform(setup, &mut registers);
        survey.routes = registers.routes();
        survey.cores = array::tiles()
            .filter(|&tile| registers.core_is_enabled(tile))
            .collect();
        survey.perform(rest, &mut registers);
        survey.separate_traces();
        survey.check_channels();
        survey
    }

    fn object(&mut self, reason: impl FnOnce() -> String) {
        self.obstacle.get_or_insert_with(reason);
    }

    fn perform(&mut self, operations: &[Operation], registers: &mut Registers) {
        for operation in operations {
            if let Operation::Other {
                name, inert: false, ..
            } = operation
            {
                self.object(|| format!("it holds the operation \"{name}\""));
            }
            if !registers.patch(operation) {
                self.object(|| {
                    "it patches a register that is no shim descriptor's address".to_owned()
                });
            }
            for awaited in Endpoint::awaited_by(operation) {
                match awaited {
                    Ok(endpoint) if endpoint.is_shim() => {
                        self.scripts.entry(endpoint).or_default().waits += 1
                    }
                    Ok(_) => {}
                    Err(endpoint) => {
                        self.object(|| format!("it waits on {endpoint}, which no NPU has"));
                        break;
                    }
                }
            }
            for (address, value, mask) in operation.writes() {
                if self.queued_descriptors > MAX_QUEUED_DESCRIPTORS {
                    return self.object(|| format!("it queues more than {MAX_QUEUED_DESCRIPTORS} descriptors, which is the limit"));
                }
                self.write(address, value, mask, registers);
            }
        }
    }

    fn write(&mut self, address: Address, value: u32, mask: u32, registers: &mut Registers) {
        let tile = address.tile();
        match registers.write(address, value, mask) {
            Some((Register::TaskQueue(channel), word)) => {
                self.queue(
                    Endpoint { tile, channel },
                    Task::decode(tile.kind(), word),
                    registers,
                );
            }
            Some((Register::Memory(_), word)) if tile.kind() == TileKind::Core => {
                let words = self.parameters.entry(tile).or_default();
                words.extend((words.len() < MAX_PARAMETERS).then_some(word));
            }
            None if !array::in_array(tile) => {
                self.object(|| format!("it writes to {tile}, which no NPU has"))
            }
            _ => {}
        }
    }

    fn queue(&mut self, endpoint: Endpoint, task: Task, registers: &mut Registers) {
        let links: Vec<Link> = registers.chain(endpoint.tile, task.descriptor).collect();
        self.queued_descriptors += links.len();
        for link in &links {
            registers.skip_runs(endpoint.tile, link.id, u32::from(task.repeat) + 1);
            if link.descriptor.pads_or_compresses {
                self.object(|| {
                    format!(
                        "descriptor {} of {endpoint} pads or compresses its data",
                        link.id
                    )
                });
            }
            if link.descriptor.packet.is_some() && endpoint.channel.direction == Direction::Mm2s {
                self.object(|| {
                    format!("{endpoint} sends packets, and only circuit routes are modelled")
                });
            }
        }
        if endpoint.is_shim() {
            self.scripts.entry(endpoint).or_default().push(task, links);
        } else {
            self.rings.entry(endpoint).or_insert(links);
        }
    }

    /// The shim channels that are told to send but have no route, as when the stream was built
    /// for more columns than the xclbin. Without any routes there is nothing to compare with.
    pub(super) fn unrouted_senders(&self) -> impl Iterator<Item = Endpoint> {
        self.scripts.keys().copied().filter(|&endpoint| {
            endpoint.channel.direction == Direction::Mm2s
                && !self.routes.is_empty()
                && self.routes.iter().all(|route| route.source != endpoint)
        })
    }

    /// Trace goes to a channel that no DMA feeds and that nobody waits for, unless the xclbin
    /// knows nothing of that shim's data either.
    fn separate_traces(&mut self) {
        let foreign: Vec<_> = self.unrouted_senders().map(|sender| sender.tile).collect();
        let is_routed = |tile| self.routes.iter().any(|route| route.source.tile == tile);
        let is_trace = |endpoint: &Endpoint, script: &mut Script| {
            let is_fed = self
                .routes
                .iter()
                .any(|route| route.sinks.contains(endpoint));
            let is_foreign = foreign.contains(&endpoint.tile) && !is_routed(endpoint.tile);
            endpoint.channel.direction == Direction::S2mm
                && !is_fed
                && !is_foreign
                && script.waits == 0
        };
        self.trace_scripts = self.scripts.extract_if(.., is_trace).collect();
    }

    fn check_channels(&mut self) {
        let unmodelled_route = self.routes.iter().find_map(|route| {
            let end = route
                .dead_end
                .filter(|end| !matches!(end, DeadEnd::Unconnected(..)))?;
            let is_used =
                self.scripts.contains_key(&route.source) || self.rings.contains_key(&route.source);
            is_used.then(|| format!("the route from {} {end}", route.source))
        });
        let unmodelled_task = self.scripts.iter().find_map(|(endpoint, script)| {
            script.tasks.iter().find_map(|task| {
                let last = task.links.last()?.descriptor;
                if last.valid && last.next.is_some() {
                    return Some(format!(
                        "the descriptors of {endpoint} form a loop, so its task never ends"
                    ));
                }
                let stray = task
                    .links
                    .iter()
                    .find(|link| link.descriptor.valid && link.argument.is_none())?;
                Some(format!(
                    "descriptor {} of {endpoint} is pointed into no buffer argument",
                    stray.id
                ))
            })
        });
        let words = self
            .scripts
            .values()
            .fold(0, |words: u64, script| words.saturating_add(script.words));
        let too_much = (words > MAX_DMA_WORDS).then(|| {
            format!(
                "a launch moves {words} words through the shims, and the limit is {MAX_DMA_WORDS}"
            )
        });
        self.obstacle = self
            .obstacle
            .take()
            .or(unmodelled_route)
            .or(unmodelled_task)
            .or(too_much);
    }

    /// The buffers that data descriptors touch, in order.
    pub(super) fn arguments(&self) -> Vec<Argument> {
        let mut arguments = BTreeMap::new();
        for (endpoint, index, link, runs) in patched_links(&self.scripts) {
            let argument = arguments.entry(index).or_insert(Argument {
                index,
                ..Argument::default()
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
    pub(super) fn traces(&self) -> Vec<TraceRegion> {
        let mut spans = BTreeMap::new();
        for (channel, argument, link, runs) in patched_links(&self.trace_scripts) {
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

    pub(super) fn trace_channels(&self) -> Vec<Endpoint> {
        self.trace_scripts.keys().copied().collect()
    }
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

/// The operations that run before any data is waited for, and the rest.
pub(super) fn split_at_first_wait(stream: &[Operation]) -> (&[Operation], &[Operation]) {
    let first_wait = stream
        .iter()
        .position(|operation| matches!(operation, Operation::Wait { .. }));
    stream.split_at(first_wait.unwrap_or(stream.len()))
}
