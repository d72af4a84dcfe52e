//! Lays a stretch of a program out in time.
//!
//! The pipeline has no interlocks, so what happens in each cycle follows from the bundles that
//! were issued, whatever the data. A block is the list of those steps for the cycles up to the
//! next choice of path. What is still in flight then belongs to the next block's [`Entry`].

use std::sync::Arc;

use super::banks::Contender;
use super::coalesce::coalesce;
use super::hardware_loop::Loop;
use super::op::Op;
use super::plan::Plan;
use super::registers::Place;
use super::step::{Bypass, Phase, Step};
use crate::seam::{Trap, TrapKind};

const MAX_CYCLES: usize = 128;

/// All that decides what a block holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Entry {
    /// The next bundle; none after `done`.
    pub(super) address: Option<u32>,
    /// The address of that `done`.
    pub(super) halt: u16,
    pub(super) hardware_loop: Loop,
    pub(super) branch: Option<Branch>,
    pub(super) in_flight: Vec<InFlight>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Branch {
    pub(super) address: u16,
    /// The delay slots that are still to issue.
    pub(super) slots: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct InFlight {
    address: u16,
    /// The stages behind it.
    stages: u8,
    frame: u8,
}

pub(super) struct Block {
    pub(super) steps: Vec<Step>,
    /// The same, as the interpreter takes them.
    pub(super) ops: Vec<Op>,
    /// The bundle that issues in each cycle. Cycles after these drain the pipeline.
    pub(super) bundles: Vec<Arc<Plan>>,
    pub(super) cycles: u8,
    pub(super) contenders: Vec<Contender>,
    /// Whether its last bundle is that of the hardware loop, whose count is yet to be looked at.
    pub(super) ends_loop: bool,
    /// The address of a branch whose last delay slot that is.
    pub(super) ends_branch: Option<u16>,
    /// What follows, but for loops and branches.
    pub(super) exit: Entry,
}

/// A bundle in the pipeline, and the cycle in which it is in stage 1.
struct Issued {
    plan: Arc<Plan>,
    cycle: i32,
    frame: u8,
}

impl Issued {
    fn steps(&self, cycle: i32) -> impl Iterator<Item = &Step> {
        let steps = self.plan.steps.iter();
        steps.filter(move |step| self.cycle + i32::from(step.stage) - 1 == cycle)
    }

    fn is_in_flight(&self, cycle: i32) -> bool {
        cycle < self.cycle + i32::from(self.plan.depth())
    }
}

impl Block {
    /// Fails if the first bundle does. Otherwise the block ends before one that fails.
    pub(super) fn new(
        entry: &Entry,
        mut fetch: impl FnMut(u32) -> Result<Arc<Plan>, Trap>,
        optimise: bool,
    ) -> Result<Self, Trap> {
        let mut pipeline = Vec::new();
        for bundle in &entry.in_flight {
            pipeline.push(Issued {
                plan: fetch(bundle.address.into())?,
                cycle: -i32::from(bundle.stages),
                frame: bundle.frame,
            });
        }
        let mut block = Self {
            steps: Vec::new(),
            ops: Vec::new(),
            bundles: Vec::new(),
            cycles: 0,
            contenders: Vec::new(),
            ends_loop: false,
            ends_branch: None,
            exit: entry.clone(),
        };
        let mut turns = Vec::new();
        while block.add_cycle(&mut pipeline, &mut turns, &mut fetch)? {}
        let cycles = i32::from(block.cycles);
        choose_frames(&mut pipeline, cycles);
        for cycle in 0..cycles {
            let first = block.steps.len();
            lay_out(&pipeline, cycle, &mut block.steps);
            block
                .contenders
                .extend(Contender::among(&mut block.steps[first..], cycle as u8));
            if turns.contains(&cycle) {
                block.steps.push(Loop::count_down());
            }
        }
        pipeline.retain(|issued| issued.is_in_flight(cycles));
        let in_flight = pipeline.iter().map(|issued| InFlight {
            address: issued.plan.address,
            stages: (cycles - issued.cycle) as u8,
            frame: issued.frame,
        });
        block.exit.in_flight = in_flight.collect();
        if optimise {
            block.steps = coalesce(block.steps);
        }
        let ops = block.steps.iter().map(|step| Op::new(step, optimise));
        block.ops = ops.collect();
        Ok(block)
    }

    /// Issues one more bundle if it can, and says whether another may follow. `turns` gathers the
    /// cycles that end a turn of the hardware loop.
    fn add_cycle(
        &mut self,
        pipeline: &mut Vec<Issued>,
        turns: &mut Vec<i32>,
        fetch: &mut impl FnMut(u32) -> Result<Arc<Plan>, Trap>,
    ) -> Result<bool, Trap> {
        let cycle = i32::from(self.cycles);
        let allowed = |plan: Arc<Plan>| match self.exit.branch {
            Some(Branch { address, .. }) if plan.branches => Err(Trap {
                kind: TrapKind::Fault,
                what: format!("branches in a delay slot of the branch at {address:#06x}"),
            }),
            _ => Ok(plan),
        };
        let plan = self.exit.address.map(|at| fetch(at).and_then(allowed));
        let next = match plan.transpose() {
            Err(_) if cycle > 0 => return Ok(false),
            plan => plan?.map(|plan| Issued {
                plan,
                cycle,
                frame: 0,
            }),
        };
        let due = || pipeline.iter().chain(&next).flat_map(|it| it.steps(cycle));
        if cycle > 0 && due().any(|step| step.phase == Phase::Request) {
            return Ok(false);
        }
        let writes = |register| due().any(|step| step.outputs == [register]);
        let moves_loop = writes(Place::LOOP_END);
        if moves_loop || writes(Place::LOOP_START) || writes(Place::LOOP_COUNT) {
            self.exit.hardware_loop.forget();
        }
        self.cycles += 1;
        if let Some(issued) = next {
            self.issue(&issued.plan);
            pipeline.push(issued);
        }
        // Where the count is known, the block goes on through the end of the loop.
        if self.ends_loop
            && self.ends_branch.is_none()
            && usize::from(self.cycles) <= MAX_CYCLES * 2 / 3
            && let Some(turn) = self.exit.hardware_loop.turn()
        {
            self.ends_loop = false;
            self.exit.address = turn.back_to.or(self.exit.address);
            turns.extend(turn.counts.then_some(cycle));
        }
        let drained = !pipeline.iter().any(|it| it.is_in_flight(cycle + 1));
        Ok(!(moves_loop
            || self.ends_loop
            || self.ends_branch.is_some()
            || self.exit.address.is_none() && drained
            || usize::from(self.cycles) == MAX_CYCLES))
    }

    fn issue(&mut self, plan: &Arc<Plan>) {
        self.bundles.push(plan.clone());
        let address = plan.address;
        if plan.halts {
            (self.exit.address, self.exit.branch) = (None, None);
            self.exit.halt = address;
            return;
        }
        self.exit.address = Some(u32::from(address + plan.size));
        self.ends_loop = u32::from(address) == self.exit.hardware_loop.end;
        self.exit.branch = match self.exit.branch {
            Some(Branch { address, slots: 1 }) => {
                self.ends_branch = Some(address);
                None
            }
            Some(Branch { address, slots }) => Some(Branch {
                address,
                slots: slots - 1,
            }),
            None => plan.branches.then_some(Branch {
                address,
                slots: isa::DELAY_SLOTS as u8,
            }),
        };
    }
}

/// Counts frames back from the block's end where they are free, so that few entries follow.
fn choose_frames(pipeline: &mut [Issued], cycles: i32) {
    for index in 0..pipeline.len() {
        let (earlier, [issued, ..]) = pipeline.split_at_mut(index) else {
            break;
        };
        if issued.cycle >= 0 {
            let is_free = |&frame: &u8| {
                let holds =
                    |other: &Issued| other.frame == frame && other.is_in_flight(issued.cycle);
                !earlier.iter().any(holds)
            };
            let usual = (cycles - issued.cycle) as u8 % Place::FRAMES as u8;
            let mut frames = [usual].into_iter().chain(0..Place::FRAMES as u8);
            issued.frame = frames.find(is_free).expect("more frames than stages");
        }
    }
}

/// Adds the steps of one cycle.
fn lay_out(pipeline: &[Issued], cycle: i32, steps: &mut Vec<Step>) {
    let mut due = Vec::new();
    for issued in pipeline {
        due.extend(issued.steps(cycle).cloned().map(|mut step| {
            for place in step.inputs.iter_mut().chain(&mut step.outputs) {
                *place = place.in_frame(issued.frame);
            }

            step
        }));
    }
    due.sort_by_key(|step| step.phase.rank());
    let landings = due.split_off(due.partition_point(|step| !matches!(step.phase, Phase::Land(_))));
    for step in due {
        let bypassed = bypassed_reads(&step, &landings);
        if !bypassed.iter().any(|read| read.outputs == step.outputs) {
            steps.push(step);
        }
        steps.extend(bypassed);
    }
    steps.extend(landings);
}

/// Copies of the results that a read sees before they land, or of the parts that it covers.
fn bypassed_reads(read: &Step, landings: &[Step]) -> Vec<Step> {
    let Phase::Read(bypass @ (Bypass::Move | Bypass::Accumulator)) = read.phase else {
        return Vec::new();
    };
    let register = read.inputs[0];
    let is_seen = |landing: &&Step| {
        landing.phase == Phase::Land(bypass) && landing.outputs[0].overlaps(register)
    };
    let copy = |landing: &Step| {
        let shared = register.shared_with(landing.outputs[0]);
        let part = |value: Place, of: Place| vec![value.part(shared.at - of.at, shared.size)];
        Step {
            inputs: part(landing.inputs[0], landing.outputs[0]),
            outputs: part(read.outputs[0], register),
            ..read.clone()
        }
    };
    landings.iter().filter(is_seen).map(copy).collect()
}
