//! Which shim channel carries which part of A, B and C. A toolchain is free to place these, so
//! for its xclbins they are found by following the routes.

use std::collections::HashMap;

use super::IllegalDesign;
use super::array::CORE_CHANNELS;
use super::plan::Plan;
use super::router::Endpoint;
use crate::registers::{Channel, Descriptor, Master, Port, Register, Task};
use crate::{Address, Configuration, Operation, Target, Tile, TileKind};

/// The shim channels of a design.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Wiring {
    /// One for each share of the rows of cores.
    pub(super) a: Vec<Endpoint>,
    /// One for each column of cores.
    pub(super) b: Vec<Endpoint>,
    /// One for each column of cores.
    pub(super) c: Vec<Endpoint>,
}

impl Wiring {
    /// Each column has its own B and C. A enters at every column, or at every other of eight.
    pub(super) fn stock(plan: &Plan) -> Self {
        let shims = || (0..plan.columns).map(|column| Tile::new(column, 0));
        let spacing = usize::from(plan.columns / plan.a_streams());
        Self {
            a: shims()
                .step_by(spacing)
                .map(|shim| (shim, Channel::mm2s(0)))
                .collect(),
            b: shims().map(|shim| (shim, Channel::mm2s(1))).collect(),
            c: shims().map(|shim| (shim, Channel::s2mm(0))).collect(),
        }
    }

    /// Works back from each channel that returns C: the cores that it joins are a column, in
    /// the order of their rows, and their inputs lead back to the channels of A and B.
    pub(super) fn of(configuration: &Configuration, plan: &Plan) -> Result<Self, IllegalDesign> {
        Self::find(&Array::new(configuration), plan).ok_or_else(|| {
            IllegalDesign::Options(format!(
                "the xclbin's routes are not those of a {} design of {} x {} cores",
                plan.recipe.family, plan.rows, plan.columns
            ))
        })
    }

    fn find(array: &Array, plan: &Plan) -> Option<Self> {
        let [a_in, b_in, _] = CORE_CHANNELS;
        let shims = (0..Target::Npu2.columns()).map(|column| Tile::new(column, 0));
        let outputs = shims.flat_map(|shim| [0, 1].map(|index| (shim, Channel::s2mm(index))));
        let origin = |core: Tile, channel| array.origins((core, channel))?.first().copied();
        let (mut a, mut b, mut c) = (Vec::new(), Vec::new(), Vec::new());
        for output in outputs {
            let Some(cores) = array.origins(output) else {
                continue;
            };
            if cores.len() != usize::from(plan.rows) {
                return None;
            }
            let shares = cores
                .iter()
                .step_by(usize::from(plan.rows / plan.a_streams()));
            a = shares
                .map(|&(core, _)| origin(core, a_in))
                .collect::<Option<_>>()?;
            b.push(origin(cores[0].0, b_in)?);
            c.push(output);
        }
        let at_shims = a
            .iter()
            .chain(&b)
            .all(|(tile, _)| tile.kind() == TileKind::Shim);
        (at_shims && c.len() == usize::from(plan.columns)).then_some(Self { a, b, c })
    }
}

/// The registers after a configuration is loaded.
struct Array(HashMap<Address, u32>);

impl Array {
    fn new(configuration: &Configuration) -> Self {
        let mut values = HashMap::new();
        for (address, value, mask) in configuration.operations.iter().flat_map(Operation::writes) {
            let word: &mut u32 = values.entry(address).or_default();
            *word = *word & !mask | value & mask;
        }
        Self(values)
    }

    fn get(&self, tile: Tile, register: Register) -> Option<u32> {
        self.0.get(&register.address(tile)).copied()
    }

    /// The channels whose data reaches `sink` through a memory tile, in the order of their turns.
    fn origins(&self, sink: Endpoint) -> Option<Vec<Endpoint>> {
        let (tile, output) = self.source(sink)?;
        let sent = self.ring((tile, output));
        let inputs = (0..tile.kind().channels()).map(|index| (tile, Channel::s2mm(index)));
        let mut feeding: Vec<_> = inputs
            .filter_map(|input| {
                // Where the output's ring first sends a buffer that this input fills.
                let filled = self.ring(input);
                let turn = sent.iter().enumerate().find_map(|(turn, out)| {
                    let overlaps = |it: &&Descriptor| {
                        it.base < out.base + u64::from(out.length)
                            && out.base < it.base + u64::from(it.length)
                    };
                    Some((turn, filled.iter().find(overlaps)?.base))
                });
                Some((turn?, self.source(input)?))
            })
            .collect();
        feeding.sort();
        Some(feeding.into_iter().map(|(_, origin)| origin).collect())
    }

    /// The MM2S channel at the other end of the circuit that feeds `sink`.
    fn source(&self, (mut tile, channel): Endpoint) -> Option<Endpoint> {
        /// More hops than this are a loop.
        const MAX_HOPS: usize = 64;
        let mut master = channel.port(tile.kind());
        for _ in 0..MAX_HOPS {
            let kind = tile.kind();
            if !Port::masters(kind).contains(&master) {
                return None;
            }
            let Master::Circuit(slave) =
                Master::decode(kind, self.get(tile, Register::Master(master))?)
            else {
                return None;
            };
            let mut outputs = (0..kind.channels()).map(Channel::mm2s);
            if let Some(output) = outputs.find(|output| output.port(kind) == slave) {
                return Some((tile, output));
            }
            (tile, master) = slave.across(tile)?;
        }
        None
    }

    /// The descriptors that a channel runs, in order; some more than once if they form a ring.
    fn ring(&self, (tile, channel): Endpoint) -> Vec<Descriptor> {
        let read = |id: u8| {
            let word = |word| {
                self.get(
                    tile,
                    Register::Descriptor {
                        id,
                        word: word as u8,
                    },
                )
            };
            Descriptor::decode(
                tile.kind(),
                &std::array::from_fn(|index| word(index).unwrap_or(0)),
            )
        };
        let task = self.get(tile, Register::TaskQueue(channel));
        let first = task.map(|task| read(Task::decode(tile.kind(), task).descriptor));
        let chain = std::iter::successors(first, |descriptor| descriptor.next.map(read));
        chain.take(tile.kind().descriptors().into()).collect()
    }
}
