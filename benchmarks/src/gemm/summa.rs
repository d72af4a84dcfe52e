//! SUMMA (van de Geijn and Watts, 1997): at each step, a panel of A goes along each grid row and a
//! panel of B down each grid column, and every rank adds their product to its share of C.

use bytemuck::{cast_slice, cast_slice_mut};
use kernels::Scalar;
use kernels::cpu::gemm::Update;
use kernels::gemm::{HostBuffer, Panel, Step};
use measure::Result;

use super::engine::{Engine, host_buffer};
use super::fault::Fault;
use super::inputs::Operand;
use super::layout::{CyclicAxis, Layout, Stage};
use super::residence::Residence;
use super::world::{Group, Message, Waiting, World};

/// A rank's share of A or B, and the line of the grid along which its panels travel.
struct Share<T> {
    values: HostBuffer<T>,
    /// Elements for each k.
    width: usize,
    line: Box<dyn Group>,
}

/// Room for a panel of A and a panel of B from other ranks.
type Inbox<T> = [HostBuffer<T>; 2];

/// One rank's operands, and its part in moving them. A lone rank has one step and moves nothing.
pub(super) struct Summa<'a, T> {
    world: &'a World<'a>,
    layout: Layout,
    shares: [Share<T>; 2],
    /// One is multiplied while the other is filled.
    inboxes: [Inbox<T>; 2],
}

impl<'a, T: Scalar> Summa<'a, T> {
    /// Makes this rank's shares of `operands`, and pins whatever a card will copy while it computes.
    pub(super) fn new(
        world: &'a World<'a>,
        layout: Layout,
        operands: [Operand; 2],
        residence: &Residence,
    ) -> Result<Self> {
        let (widths, classes) = (layout.widths(), layout.own_classes());
        let share = |which: usize, axis: CyclicAxis, line: usize| {
            let ks: Vec<u32> = classes[which]
                .iter()
                .flat_map(|class| class.indices())
                .collect();
            let mut values = host_buffer(ks.len() * widths[which])?;
            operands[which].fill(&mut values, &ks, &axis.indices().collect::<Vec<_>>());
            if let Residence::Streamed(gpu, ..) = residence {
                values.pin(gpu)?;
            }
            Result::<_>::Ok(Share {
                values,
                width: widths[which],
                line: world.split(line)?,
            })
        };
        let room = |which: usize| {
            let mut room = host_buffer(layout.remote_depths()[which] * widths[which])?;
            if let Residence::Card(gpu, _) | Residence::Streamed(gpu, ..) = residence {
                room.pin(gpu)?;
            }
            Result::<_>::Ok(room)
        };
        Ok(Self {
            world,
            layout,
            shares: [
                share(0, layout.rows(), layout.place.0)?,
                share(1, layout.cols(), layout.place.1)?,
            ],
            inboxes: [[room(0)?, room(1)?], [room(0)?, room(1)?]],
        })
    }

    pub(super) fn shares(&self) -> [&[T]; 2] {
        self.shares.each_ref().map(|share| &*share.values)
    }

    /// One whole product. Each step is computed on the thread pool while this thread, the only one
    /// that may call MPI, brings in the next.
    pub(super) fn multiply(&mut self, engine: &mut Engine<T>, fault: Option<Fault>) -> Result<()> {
        let Self {
            world,
            layout,
            shares,
            inboxes,
        } = self;
        let [mut current, mut next] = inboxes.each_mut();
        let mut stages = layout.stages().peekable();
        if let Some(first) = stages.peek() {
            broadcast(world, shares, first, current, Waiting::Busy)?;
        }
        let waiting = match engine.uses_the_cpu() {
            true => Waiting::Sparing,
            false => Waiting::Busy,
        };
        let mut update = Update::Overwrite;
        while let Some(stage) = stages.next() {
            let [a, b] = [0, 1].map(|which| shares[which].panel(&stage, which, &current[which]));
            let mut step = Step {
                a,
                b,
                depth: stage.depth,
                update,
            };
            let Some(following) = stages.peek() else {
                step.depth =
                    fault.map_or(Ok(step.depth), |fault| fault.last_depth(step.depth, layout))?;
                return engine.multiply(step);
            };
            let mut multiplied = Ok(());
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| multiplied = engine.multiply(step));
                broadcast(world, shares, following, next, waiting)
            })?;
            multiplied?;
            (current, next, update) = (next, current, Update::Accumulate);
        }
        Ok(())
    }
}

impl<T: Scalar> Share<T> {
    /// This operand's panel for `stage`, which is in `room` unless it is the rank's own.
    fn panel<'a>(&'a self, stage: &Stage, which: usize, room: &'a [T]) -> Panel<'a, T> {
        let offset_in_share = stage.sources[which].own_start.map(|k| k * self.width);
        let values = offset_in_share.map_or(room, |offset| &self.values[offset..]);
        Panel {
            values: &values[..stage.depth * self.width],
            offset_in_share,
        }
    }
}

fn broadcast<T: Scalar>(
    world: &World,
    shares: &[Share<T>; 2],
    stage: &Stage,
    inbox: &mut Inbox<T>,
    waiting: Waiting,
) -> Result<()> {
    world.barrier()?;
    for (which, (share, room)) in shares.iter().zip(inbox).enumerate() {
        let source = stage.sources[which];
        let message = match source.own_start {
            Some(_) => Message::Send(cast_slice(share.panel(stage, which, &[]).values)),
            None => Message::Receive(cast_slice_mut(&mut room[..stage.depth * share.width])),
        };
        share.line.broadcast(source.owner, message, waiting);
    }
    Ok(())
}
