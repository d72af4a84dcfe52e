//! A core that executes its program, cycle for cycle, on AIE2 or AIE2P.
//!
//! [`meaning`] says what each instruction does in which stage, as a [`plan`] of [`step`]s.
//! [`block`] sorts the steps of a stretch of bundles by time, once, and [`coalesce`] joins those
//! that only move data. The [`interpreter`] then runs that list whenever the core comes that way.

mod arithmetic;
mod banks;
mod block;
mod coalesce;
mod hardware_loop;
mod interpreter;
mod meaning;
mod op;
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
use hardware_loop::Loop;
use operands::{Operands, Stop};
use path::Paths;
use program::Program;
use registers::{Place, Registers};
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
            tally: Tally::default(),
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
                    hardware_loop: Loop::of(&self.registers),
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
            while !interpreter::run(&mut ops, kernels, registers, bus.own) {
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
                        return Err(self.trap(address, *trap));
                    }
                }
            }
            if bus.watched() != 0 {
                raise_events(block, registers, now, bus);
            }
            let mut stalls = 0;
            for (contender, total) in block.contenders.iter().zip(&mut current.stalls) {
                let stall = u64::from(contender.stalls(registers));
                *total += stall;
                stalls += stall;
            }
            current.runs += 1;
            tally.add(block.bundles.len() as u64, stalls);
            now += u64::from(block.cycles) + stalls;

            let (address, hardware_loop) = (next_address(block, registers), Loop::of(registers));
            visit = match self.paths.known(visit, address, hardware_loop) {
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

    /// Goes on from a visit in a way that is new. There is none after `done`.
    #[cold]
    fn explore(&mut self, visit: usize, address: Option<u32>) -> Result<Option<usize>, Trap> {
        let block = self.paths.visits[visit].block.clone();
        let last = block.bundles.last();
        let after_last = last.map(|plan| u32::from(plan.address + plan.size));
        match address {
            None if block.exit.in_flight.is_empty() => {
                self.state = State::Halted(block.exit.halt.into());
                return Ok(None);
            }
            Some(target) if !self.program.holds(target) && address != after_last => {
                let trap = Trap {
                    kind: TrapKind::Fault,
                    what: format!("jumps to {target:#06x}, which is outside its program"),
                };
                return Err(self.trap(
                    block
                        .ends_branch
                        .or(last.map(|plan| plan.address))
                        .unwrap_or(0)
                        .into(),
                    trap,
                ));
            }
            _ => {}
        }
        let entry = Entry {
            address,
            hardware_loop: Loop::of(&self.registers),
            ..block.exit.clone()
        };
        self.enter(Some(visit), &entry).map(Some)
    }
}

/// Where the core goes after a block.
#[inline(always)]
fn next_address(block: &Block, registers: &mut Registers) -> Option<u32> {
    let mut address = block.exit.address;
    if block.ends_loop {
        address = hardware_loop::end_turn(registers).or(address);
    }
    let target = registers.word(Place::TARGET.at);
    if block.ends_branch.is_some() && target != NOT_TAKEN {
        address = Some(target);
    }
    address
}

/// Tells the trace unit of a block that started at the cycle `now`.
fn raise_events(block: &Block, registers: &Registers, mut now: u64, bus: &mut Bus) {
    let mut stalls = block
        .contenders
        .iter()
        .filter(|it| it.stalls(registers))
        .peekable();
    for cycle in 0..block.cycles {
        if let Some(plan) = block.bundles.get(usize::from(cycle)) {
            bus.raise(now, plan.signals);
        }
        now += 1;
        while stalls.next_if(|it| it.cycle == cycle).is_some() {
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
            }
            self.paths.forget(&self.program);
            self.program = program;
        }
    }

    fn reset(&mut self) {
        self.registers = Registers::new(self.tile);
        self.tally.call = None;
        self.state = State::Before(0);
    }

    fn step(&mut self, bus: &mut Bus) -> Result<Step, Trap> {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = pulp::x86::V3::try_new() {
            return arithmetic::avx2::compile(
                avx2,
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
