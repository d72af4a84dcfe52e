//! Runs the cores: ahead of the clock, and several at a time.
//!
//! When the clock reaches a core that can run, every core that can run soon takes a step. Which
//! those are follows from the cycles alone, and a step touches nothing that another does, so the
//! threads change no result.

use std::sync::Mutex;

use super::core_tile::{Activity, neighbours};
use super::memory::core_index;
use super::{Array, Meter};
use crate::Failure;
use crate::seam::Step;

/// The cycles of one step, and how far ahead of the clock a step may start.
const SLICE: u64 = 1 << 14;

/// When no data has moved for so many cycles a core may be spinning. The first one then gets
/// longer steps, so that finding out does not take as many times longer as there are cores.
const SUSPICIOUS_CYCLES: u64 = 1 << 22;
const SUSPECT_SLICE: u64 = 16 * SLICE;

/// The cycles of executed cores that take long enough to wake a thread for. Modelled cores never
/// do: most of their launch is copying.
const THREAD_CYCLES: u64 = 1 << 12;

impl Array {
    pub(super) fn make_ready(&mut self, index: usize) {
        let core = &mut self.cores[index];
        core.activity = Activity::Ready;
        core.link.cycle = core.link.cycle.max(self.clock.now);
        self.cores_due = self.cores_due.min(core.link.cycle);
    }

    pub(super) fn run_cores(&mut self) -> Result<(), Failure> {
        let now = self.now();
        let mut suspect = now - self.meter.moved_at > SUSPICIOUS_CYCLES;
        let (mut members, mut borrowers, mut pace) = (0u32, 0u32, 0);
        self.cores_due = u64::MAX;
        for (index, core) in self.cores.iter_mut().enumerate() {
            if core.activity != Activity::Ready {
                continue;
            }
            core.link.budget = if std::mem::take(&mut suspect) {
                SUSPECT_SLICE
            } else {
                SLICE
            };
            if core.link.cycle >= now + SLICE && core.link.budget == SLICE {
                self.cores_due = self.cores_due.min(core.link.cycle);
            } else if core.link.borrows {
                borrowers |= 1 << index;
            } else {
                members |= 1 << index;
                pace += if core.is_modelled() { 0 } else { core.pace };
            }
        }
        let releasing = self.cores.iter().enumerate();
        let releasing = releasing.fold(0, |all, (index, core)| {
            all | u32::from(!core.link.releases.is_empty()) << index
        });
        let worthwhile = pace / THREAD_CYCLES;
        self.step_apart(
            members,
            (worthwhile as usize + 1).min(members.count_ones() as usize),
        );
        ones(borrowers).for_each(|index| self.step_among_neighbours(index));
        for index in ones(members | borrowers) {
            self.after_step(index, releasing >> index & 1 != 0)?;
        }
        Ok(())
    }

    /// Steps cores that need only their own tiles, on at most `threads` threads.
    fn step_apart(&mut self, members: u32, threads: usize) {
        let memories = self.memory.of_cores();
        let helpers = if threads > 1 {
            threads.min(rayon::current_num_threads()) - 1
        } else {
            0
        };
        if helpers == 0 {
            return ones(members)
                .for_each(|index| self.cores[index].step(&mut memories[index], None));
        }
        let all = self.cores.iter_mut().zip(memories).enumerate();
        let left = Mutex::new(all.filter(|(index, _)| members >> index & 1 != 0));
        let next = || left.lock().ok()?.next();
        let work =
            || std::iter::from_fn(next).for_each(|(_, (core, memory))| core.step(memory, None));
        rayon::in_place_scope(|scope| {
            (0..helpers).for_each(|_| scope.spawn(|_| work()));
            work();
        });
    }

    fn step_among_neighbours(&mut self, index: usize) {
        let mut memories: Vec<_> = self.memory.of_cores().iter_mut().map(Some).collect();
        let core = &mut self.cores[index];
        let lent = neighbours(core.tile).map(|tile| memories[core_index(tile?)].take());
        if let Some(own) = memories[index].take() {
            core.step(own, Some(lent));
        }
    }

    fn after_step(&mut self, index: usize, was_releasing: bool) -> Result<(), Failure> {
        let core = &mut self.cores[index];
        let step = core.outcome.take().expect("the core took a step");
        let step = step.map_err(|trap| core.trap(trap))?;
        let (Step::Ran(cycles) | Step::Blocked(cycles) | Step::Halted(cycles)) = step;
        core.link.cycle += cycles;
        core.pace = cycles.max(core.pace - core.pace / 4);
        self.meter.work += Meter::EVENT_WORK;
        self.meter.core_cycles += if core.is_modelled() { 0 } else { cycles };
        let tile = core.tile;
        if !was_releasing {
            self.schedule_release(index);
        }
        self.show_step(index);
        match step {
            Step::Halted(_) => self.cores[index].activity = Activity::Done,
            Step::Blocked(_) if self.cores[index].link.wait.is_some() => self.ask(index)?,
            _ => self.make_ready(index),
        }
        self.serve_equals(tile);
        Ok(())
    }
}

/// The places of the bits that are set, lowest first.
fn ones(bits: u32) -> impl Iterator<Item = usize> {
    let rest = std::iter::successors(Some(bits), |&rest| Some(rest & rest.wrapping_sub(1)));
    rest.take_while(|&rest| rest != 0)
        .map(|rest| rest.trailing_zeros() as usize)
}
