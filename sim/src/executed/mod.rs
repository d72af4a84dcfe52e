//! A core that executes its program, cycle for cycle, on AIE2 or AIE2P.
//!
//! [`meaning`] says what each instruction does in which stage, as a [`plan`] of [`step`]s.
//! [`block`] sorts the steps of a stretch of bundles by time, once, and [`coalesce`] joins those
//! that only move data. The [`interpreter`] then runs that list whenever the core comes that way.

mod arithmetic;
mod block;
mod coalesce;
mod interpreter;
mod meaning;
mod operands;
mod path;
mod plan;
mod program;
mod registers;
mod step;
mod tally;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use designs::{Target, Tile};
use isa::Generation;

use crate::seam::{BundleProfile, Bus, Core, Counters, Position, Step, Trap, TrapKind, signal};
use arithmetic::kernels::{self, Kernels};
use block::{Block, Entry};
use operands::{Operands, Stop};
use path::Paths;
use program::Program;
use registers::{ADDRESS_MASK, Place, Registers};
use tally::Tally;

/// In [`Place::TARGET`], for a branch that is not taken.
const NOT_TAKEN: u32 = u32::MAX;

pub(crate) struct ExecutedCore {
    generation: Generation,
    tile: Tile,
    optimise: bool,
    program: Arc<Program>,
    registers: Box<Registers>,
    tally: Tally,
    paths: Paths,
    state: State,
}

enum State {
    /// Before a bundle, with nothing in flight.
    Before(u32),
    /// In a block, after so many of its steps.
    Within {
        visit: usize,
        done: usize,
    },
    /// After the `done` at this address.
    Halted(u32),
    Trapped(u32, Trap),
}

impl ExecutedCore {
    pub(crate) fn new(target: Target, tile: Tile) -> Self {
        Self::of(target.cores(), tile, true)
    }

    fn of(generation: Generation, tile: Tile, optimise: bool) -> Self {
        Self {
            tile,
            generation,
            optimise,
            program: Program::shared(generation, &[], optimise),
            registers: Registers::new(tile),
            tally: Tally::new(Counters::default()),
            paths: Paths::default(),
            state: State::Before(0),
        }
    }

    /// The bundle that it waits in, stopped at or issues next.
    fn address(&self) -> u32 {
        match self.state {
            State::Before(address) | State::Halted(address) | State::Trapped(address, _) => address,
            State::Within { visit, done } => {
                let block = &self.paths.visits[visit].block;
                let request = block.steps[done..]
                    .iter()
                    .find(|it| it.phase == step::Phase::Request);
                let first = block.bundles.first().map(|plan| plan.address);
                let address = request.map(|step| step.origin).or(first);
                address
                    .or(block.steps.first().map(|step| step.origin))
                    .unwrap_or(0)
                    .into()
            }
        }
    }

    fn trap(&mut self, address: u32, trap: Trap) -> Trap {
        self.state = State::Trapped(address, trap.clone());
        trap
    }

    fn enter(&mut self, from: Option<usize>, entry: &Entry) -> Result<usize, Trap> {
        let visit = self.paths.enter(&self.program, from, entry);
        visit.map_err(|trap| self.trap(entry.address.unwrap_or(0), trap))
    }

    #[inline(always)]
    fn run(&mut self, kernels: impl Kernels, bus: &mut Bus) -> Result<Step, Trap> {
        let (mut visit, mut done) = match self.state {
            State::Before(address) => {
                let entry = Entry {
                    address: Some(address),
                    loop_end: self.loop_end(),
                    ..Entry::default()
                };
                (self.enter(None, &entry)?, 0)
            }
            State::Within { visit, done } => (visit, done),
            State::Halted(_) => return Ok(Step::Halted(0)),
            State::Trapped(_, ref trap) => return Err(trap.clone()),
        };
        let mut now = 0;
        loop {
            let current = &mut self.paths.visits[visit];
            let (block, tally) = (&*current.block, &mut self.tally);
            let registers = &mut *self.registers;
            let mut ops = block.ops[done..].iter();
            while let Some(op) = ops.next() {
                if op.run(kernels, registers, bus.own, tally) {
                    continue;
                }
                let done = block.ops.len() - ops.len() - 1;
                let step = &block.steps[done];
                let mut operands = Operands {
                    step,
                    registers,
                    tally,
                    bus,
                    now,
                };
                match operands.run() {
                    Ok(()) => {}
                    Err(Stop::Blocked) => {
                        self.state = State::Within { visit, done };
                        return Ok(Step::Blocked(now));
                    }
                    Err(Stop::Trap(trap)) => {
                        let address = step.origin.into();
                        return Err(self.trap(address, trap));
                    }
                }
            }
            if bus.watched() != 0 {
                raise_events(block, &tally.conflicts, now, bus);
            }
            now += u64::from(block.cycles) + tally.conflicts.len() as u64;
            current.runs += 1;
            for &cycle in &tally.conflicts {
                current.stalls[usize::from(cycle)] += 1;
            }
            tally.end_block(block.bundles.len() as u8);

            let (address, loop_end) = (next_address(block, registers), self.loop_end());
            visit = match self.paths.known(visit, address, loop_end) {
                Some(next) => next,
                None => match self.explore(visit, address)? {
                    Some(next) => next,
                    None => return Ok(Step::Halted(now)),
                },
            };
            done = 0;
            if now >= bus.budget() {
                self.state = State::Within { visit, done };
                return Ok(Step::Ran(now));
            }
        }
    }

    #[inline(always)]
    fn loop_end(&self) -> u32 {
        self.registers.word(Place::LOOP_END.at) & ADDRESS_MASK
    }

    /// Goes on from a visit in a way that is new. There is none after `done`.
    #[cold]
    fn explore(&mut self, visit: usize, address: Option<u32>) -> Result<Option<usize>, Trap> {
        let block = self.paths.visits[visit].block.clone();
        let last = block.bundles.last().map(|plan| plan.address);
        match address {
            None if block.exit.in_flight.is_empty() => {
                self.state = State::Halted(block.exit.halt.into());
                return Ok(None);
            }
            Some(target) if !self.program.holds(target) && address != block.exit.address => {
                let trap = Trap {
                    kind: TrapKind::Fault,
                    what: format!("jumps to {target:#06x}, which is outside its program"),
                };
                return Err(self.trap(block.ends_branch.or(last).unwrap_or(0).into(), trap));
            }
            _ => {}
        }
        let entry = Entry {
            address,
            loop_end: self.loop_end(),
            ..block.exit.clone()
        };
        self.enter(Some(visit), &entry).map(Some)
    }
}

/// Where the core goes after a block.
#[inline(always)]
fn next_address(block: &Block, registers: &mut Registers) -> Option<u32> {
    let mut address = block.exit.address;
    let count = registers.word(Place::LOOP_COUNT.at);
    if block.ends_loop && count > 0 {
        registers.set(Place::LOOP_COUNT.at, count - 1);
        if count > 1 {
            address = Some(registers.word(Place::LOOP_START.at) & ADDRESS_MASK);
        }
    }
    let target = registers.word(Place::TARGET.at);
    if block.ends_branch.is_some() && target != NOT_TAKEN {
        address = Some(target);
    }
    address
}

/// Tells the trace unit of a block that started at the cycle `now`.
fn raise_events(block: &Block, conflicts: &[u8], mut now: u64, bus: &mut Bus) {
    for cycle in 0..block.cycles {
        if let Some(plan) = block.bundles.get(usize::from(cycle)) {
            bus.raise(now, plan.signals);
        }
        now += 1;
        for _ in conflicts.iter().filter(|&&conflict| conflict == cycle) {
            bus.raise(now, signal::MEMORY_STALL);
            now += 1;
        }
    }
}

impl Core for ExecutedCore {
    fn load(&mut self, program: &[u8]) {
        let program = Program::shared(self.generation, program, self.optimise);
        if !Arc::ptr_eq(&program, &self.program) {
            if let State::Within { .. } = self.state {
                self.state = State::Before(self.address());
                self.tally.end_block(0);
            }
            self.paths.forget(&self.program);
            self.program = program;
        }
    }

    fn reset(&mut self) {
        self.registers = Registers::new(self.tile);
        self.tally = Tally::new(self.tally.counters);
        self.state = State::Before(0);
    }

    fn step(&mut self, bus: &mut Bus) -> Result<Step, Trap> {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = pulp::x86::V3::try_new() {
            return avx2.vectorize(
                #[inline(always)]
                || self.run(avx2, bus),
            );
        }
        self.run(kernels::Portable, bus)
    }

    fn position(&self) -> Option<Position> {
        (!self.program.is_empty()).then(|| self.program.position(self.address()))
    }

    fn take_counters(&mut self) -> Counters {
        std::mem::take(&mut self.tally.counters)
    }

    fn take_profile(&mut self) -> Vec<BundleProfile> {
        self.paths.take_profile(&self.program)
    }
}
