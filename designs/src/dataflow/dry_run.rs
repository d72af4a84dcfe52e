//! A dry run of a design's writes: which tasks are queued where, with no data moving.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::discriminant;

use super::endpoint::Endpoint;
use super::grid::{in_array, tiles};
use super::padding::Padding;
use super::path::Terminal;
use super::peculiarity::{MAX_LOADS, MAX_QUEUED_DESCRIPTORS, Peculiarity};
use super::register_file::{Link, RegisterFile};
use super::routes::{DeadEnd, Route};
use super::script::Script;
use crate::registers::{Direction, Register, Task};
use crate::{Address, Configuration, Operation, Tile, TileKind};

/// How many of the words that a stream writes to one core's memory are kept.
const MAX_PARAMETERS: usize = 16;

/// The most settings of the switches that are followed.
const MAX_SURVEYS: usize = 256;

/// The bits of an S2MM channel's control for out-of-order descriptors and for "finish on TLAST".
const CHANNEL_MODES: u32 = 1 << 3 | 3 << 16;

/// What a dry run gathers. [`Dataflow`](super::Dataflow) explains the fields.
#[derive(Default)]
pub(super) struct DryRun {
    pub(super) routes: Vec<Route>,
    pub(super) cores: Vec<Tile>,
    pub(super) rings: BTreeMap<Endpoint, Vec<Link>>,
    pub(super) scripts: BTreeMap<Endpoint, Script>,
    pub(super) trace_scripts: BTreeMap<Endpoint, Script>,
    pub(super) parameters: BTreeMap<Tile, Vec<u32>>,
    pub(super) peculiarities: Vec<Peculiarity>,
    queued_descriptors: usize,
    /// What data has ever had a way to.
    fed: BTreeSet<Terminal>,
    surveys: usize,
    loads: usize,
    /// The id of the image that was loaded last.
    image: Option<u16>,
    /// Whether a switch or a core's control was written since the last survey.
    reconfigured: bool,
}

impl DryRun {
    pub(super) fn of(configuration: &[Operation], stream: &[Operation]) -> Self {
        let (mut run, mut registers) = (Self::default(), RegisterFile::new());
        run.perform(configuration, &mut registers);
        run.parameters.clear();
        run.perform(stream, &mut registers);
        run.survey(&registers);
        run.separate_traces();
        run
    }

    /// Adds the routes and the cores that are there now.
    fn survey(&mut self, registers: &RegisterFile) {
        if !std::mem::take(&mut self.reconfigured) || self.surveys == MAX_SURVEYS {
            return;
        }
        self.surveys += 1;
        for route in registers.routes() {
            self.fed
                .extend(route.sinks.iter().copied().map(Terminal::Channel));
            if self.routes.iter().all(|known| known.source != route.source) {
                self.routes.push(route);
            }
        }
        for tile in tiles() {
            let sources = [Terminal::Core(tile), Terminal::Control(tile)];
            let paths = sources
                .into_iter()
                .flat_map(|source| registers.paths(source));
            self.fed.extend(
                paths
                    .flat_map(|path| path.arrivals)
                    .map(|arrival| arrival.sink),
            );
            if registers.core_is_enabled(tile) && !self.cores.contains(&tile) {
                self.cores.push(tile);
            }
        }
    }

    /// Resets the registers and applies an image, unless it is the one that was loaded last.
    fn load(&mut self, id: u16, configuration: &Configuration, registers: &mut RegisterFile) {
        if self.image.replace(id) == Some(id) {
            return;
        }
        self.loads += 1;
        if self.loads > MAX_LOADS {
            return self.note(Peculiarity::TooManyLoads);
        }
        self.survey(registers);
        *registers = RegisterFile::new();
        let parameters = std::mem::take(&mut self.parameters);
        self.perform(&configuration.operations, registers);
        self.parameters = parameters;
    }

    /// Whether control packets may set up what the writes do not show.
    fn sends_control_packets(&self) -> bool {
        self.routes.iter().any(|route| {
            matches!(route.dead_end, Some(DeadEnd::Feeds(Terminal::Control(_))))
                && self.scripts.contains_key(&route.source)
        })
    }

    fn note(&mut self, new: Peculiarity) {
        let mut known = self.peculiarities.iter();
        if known.all(|known| discriminant(known) != discriminant(&new)) {
            self.peculiarities.push(new);
        }
    }

    fn perform(&mut self, operations: &[Operation], registers: &mut RegisterFile) {
        for operation in operations {
            match operation {
                Operation::Other {
                    name, inert: false, ..
                } => self.note(Peculiarity::Undecoded(name)),
                Operation::Wait { .. } | Operation::MaskPoll { .. } => self.survey(registers),
                Operation::LoadPdi { id, configuration } => {
                    self.load(*id, configuration, registers)
                }
                _ => {}
            }
            if !registers.patch(operation) {
                self.note(Peculiarity::StrayPatch);
            }
            for awaited in Endpoint::awaited_by(operation) {
                match awaited {
                    Ok(endpoint) if endpoint.is_shim() => {
                        self.scripts.entry(endpoint).or_default().waits += 1
                    }
                    Ok(_) => {}
                    Err(endpoint) => {
                        self.note(Peculiarity::WaitOutside(endpoint));
                        break;
                    }
                }
            }
            for (address, value, mask) in operation.writes() {
                if self.queued_descriptors > MAX_QUEUED_DESCRIPTORS {
                    return self.note(Peculiarity::TooManyDescriptors);
                }
                self.write(address, value, mask, registers);
            }
        }
    }

    fn write(&mut self, address: Address, value: u32, mask: u32, registers: &mut RegisterFile) {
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
            Some((Register::ChannelControl(channel), word))
                if channel.direction == Direction::S2mm && word & CHANNEL_MODES != 0 =>
            {
                self.note(Peculiarity::ChannelMode(Endpoint { tile, channel }));
            }
            Some((register, _)) => {
                self.reconfigured |= register.sets_routes() || register == Register::CoreControl
            }
            None if !in_array(tile) => self.note(Peculiarity::WriteOutside(tile)),
            _ => {}
        }
    }

    fn queue(&mut self, endpoint: Endpoint, task: Task, registers: &mut RegisterFile) {
        let links: Vec<Link> = registers.chain(endpoint.tile, task.descriptor).collect();
        self.queued_descriptors += links.len();
        for link in &links {
            registers.skip_runs(endpoint.tile, link.id, u32::from(task.repeat) + 1);
            if link.descriptor.compresses {
                self.note(Peculiarity::Compresses(endpoint, link.id));
            }
            if Padding::of(&link.descriptor).is_some() {
                self.note(Peculiarity::Pads(endpoint, link.id));
            }
            if link.descriptor.packet.is_some() && endpoint.channel.direction == Direction::Mm2s {
                self.note(Peculiarity::SendsPackets(endpoint));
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
        let routes_are_known = !self.routes.is_empty() && !self.sends_control_packets();
        self.scripts.keys().copied().filter(move |&endpoint| {
            endpoint.channel.direction == Direction::Mm2s
                && routes_are_known
                && self.routes.iter().all(|route| route.source != endpoint)
        })
    }

    /// Trace goes to a channel that no DMA feeds and that nobody waits for, unless the xclbin
    /// knows nothing of that shim's data either.
    fn separate_traces(&mut self) {
        let foreign: Vec<_> = self.unrouted_senders().map(|sender| sender.tile).collect();
        let is_routed = |tile| self.routes.iter().any(|route| route.source.tile == tile);
        let is_trace = |endpoint: &Endpoint, script: &mut Script| {
            let is_fed = self.fed.contains(&Terminal::Channel(*endpoint));
            let is_foreign = foreign.contains(&endpoint.tile) && !is_routed(endpoint.tile);
            endpoint.channel.direction == Direction::S2mm
                && !is_fed
                && !is_foreign
                && script.waits == 0
        };
        self.trace_scripts = self.scripts.extract_if(.., is_trace).collect();
    }
}

/// The operations that run before any data is waited for, and the rest.
pub(crate) fn split_at_first_wait(stream: &[Operation]) -> (&[Operation], &[Operation]) {
    let first_wait = stream
        .iter()
        .position(|operation| matches!(operation, Operation::Wait { .. }));
    stream.split_at(first_wait.unwrap_or(stream.len()))
}
