//! Which shim channel carries which part of A, B and C. A toolchain is free to place these, so
//! for its xclbins they are found by following the routes.

use super::IllegalDesign;
use super::blueprint::Blueprint;
use crate::dataflow::{Dataflow, Endpoint, Link};
use crate::registers::Channel;
use crate::{Target, Tile};

/// The channels by which a core receives A and B and sends C.
pub(super) const CORE_CHANNELS: [Channel; 3] =
    [Channel::s2mm(0), Channel::s2mm(1), Channel::mm2s(0)];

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
    pub(super) fn stock(blueprint: &Blueprint) -> Self {
        let shims = || (0..blueprint.columns).map(|column| Tile::new(column, 0));
        let spacing = usize::from(blueprint.columns / blueprint.a_streams());
        Self {
            a: shims()
                .step_by(spacing)
                .map(|shim| Endpoint::new(shim, Channel::mm2s(0)))
                .collect(),
            b: shims()
                .map(|shim| Endpoint::new(shim, Channel::mm2s(1)))
                .collect(),
            c: shims()
                .map(|shim| Endpoint::new(shim, Channel::s2mm(0)))
                .collect(),
        }
    }

    /// Works back from each channel that returns C: the cores that it joins are a column, in
    /// the order of their rows, and their inputs lead back to the channels of A and B.
    pub(super) fn of(dataflow: &Dataflow, blueprint: &Blueprint) -> Result<Self, IllegalDesign> {
        Self::find(dataflow, blueprint).ok_or_else(|| {
            IllegalDesign::Options(format!(
                "the xclbin's routes are not those of a {} design of {} x {} cores",
                blueprint.recipe.family, blueprint.rows, blueprint.columns
            ))
        })
    }

    fn find(dataflow: &Dataflow, blueprint: &Blueprint) -> Option<Self> {
        let [a_in, b_in, _] = CORE_CHANNELS;
        let shims = (0..Target::Npu2.columns()).map(|column| Tile::new(column, 0));
        let outputs =
            shims.flat_map(|shim| [0, 1].map(|index| Endpoint::new(shim, Channel::s2mm(index))));
        let origin = |core: Tile, channel| {
            origins(dataflow, Endpoint::new(core, channel))?
                .first()
                .copied()
        };
        let (mut a, mut b, mut c) = (Vec::new(), Vec::new(), Vec::new());
        for output in outputs {
            let Some(cores) = origins(dataflow, output) else {
                continue;
            };
            if cores.len() != usize::from(blueprint.rows) {
                return None;
            }
            let shares = cores
                .iter()
                .step_by(usize::from(blueprint.rows / blueprint.a_streams()));
            a = shares
                .map(|core| origin(core.tile, a_in))
                .collect::<Option<_>>()?;
            b.push(origin(cores[0].tile, b_in)?);
            c.push(output);
        }
        let at_shims = a.iter().chain(&b).all(|endpoint| endpoint.is_shim());
        (at_shims && c.len() == usize::from(blueprint.columns)).then_some(Self { a, b, c })
    }
}

/// The channels whose data reaches `sink` through a memory tile, in the order of their turns.
fn origins(dataflow: &Dataflow, sink: Endpoint) -> Option<Vec<Endpoint>> {
    let source = |sink| {
        let mut routes = dataflow.routes.iter();
        Some(routes.find(|route| route.sinks.contains(&sink))?.source)
    };
    let output = source(sink)?;
    let sent = dataflow.rings.get(&output)?;
    let inputs = (0..output.tile.kind().channels())
        .map(|index| Endpoint::new(output.tile, Channel::s2mm(index)));
    let mut feeding: Vec<_> = inputs
        .filter_map(|input| {
            // Where the output's ring first sends a buffer that this input fills.
            let filled = dataflow.rings.get(&input)?;
            let turn = sent.iter().enumerate().find_map(|(turn, out)| {
                let overlaps = |it: &&Link| it.base(0) < out.reach(1) && out.base(0) < it.reach(1);
                Some((turn, filled.iter().find(overlaps)?.base(0)))
            });
            Some((turn?, source(input)?))
        })
        .collect();
    feeding.sort();
    Some(feeding.into_iter().map(|(_, origin)| origin).collect())
}
