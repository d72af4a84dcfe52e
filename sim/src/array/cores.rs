//! Runs the cores: ahead of the clock, and several at a time.
//!
//! When the clock reaches a core that can run, every core that can run soon takes a step. Which
//! those are follows from the cycles alone, and a step touches nothing that another does, so the
//! threads change no result.

use std::any::Any;
use std::sync::Mutex;

use designs::dataflow::grid::tiles;
use designs::registers::PROGRAM_BYTES;
use designs::{FIRST_CORE_ROW, ROWS, Tile, TileKind};

use super::locks::Waiter;
use super::memory::{CORES, core_index};
use super::{Array, Meter};
use crate::seam::{Bus, CASCADE_BYTES, Core, CoreMemory, Link, Step};
use crate::{CoreReport, Failure, Position, Profile, Trap};

/// The cycles of one step, and how far ahead of the clock a step may start.
const SLICE: u64 = 1 << 14;

/// When no data has moved for so many cycles a core may be spinning. The first one then gets
/// longer steps, so that finding out does not take as many times longer as there are cores.
const SUSPICIOUS_CYCLES: u64 = 1 << 22;
const SUSPECT_SLICE: u64 = 16 * SLICE;

/// The cycles of executed and of modelled cores that take long enough to wake a thread for.
const THREAD_CYCLES: [u64; 2] = [1 << 12, 1 << 15];

/// The core tiles to the south, the west and the north, whose memories and locks a core sees.
pub(super) fn neighbours(Tile { column, row }: Tile) -> [Option<Tile>; 3] {
    [
        (row > FIRST_CORE_ROW).then(|| Tile::new(column, row - 1)),
        column.checked_sub(1).map(|west| Tile::new(west, row)),
        (row + 1 < ROWS).then(|| Tile::new(column, row + 1)),
    ]
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Activity {
    /// Disabled, or with nothing to run.
    Off,
    /// It can run from its link's cycle on.
    Ready,
    /// It asked for something at its link's cycle, which the clock has yet to reach.
    Asking,
    /// It waits for what it asked for.
    Waiting,
    /// Its program is over.
    Done,
}

pub(super) struct CoreTile {
    pub(super) tile: Tile,
    pub(super) processor: Option<Box<dyn Core>>,
    pub(super) link: Link,
    pub(super) activity: Activity,
    /// Empty until it is written.
    program: Vec<u8>,
    program_changed: bool,
    /// What it has put on the cascade.
    pub(super) cascade: std::collections::VecDeque<[u8; CASCADE_BYTES]>,
    pub(super) lock_stalls: u64,
    /// About the cycles of its recent long steps.
    pace: u64,
    outcome: Option<Result<Step, Trap>>,
}

impl CoreTile {
    pub(super) fn all(mut processor: impl FnMut(Tile) -> Option<Box<dyn Core>>) -> Vec<Self> {
        let new = |tile| Self {
            tile,
            processor: processor(tile),
            link: Link::default(),
            activity: Activity::Off,
            program: Vec::new(),
            program_changed: false,
            cascade: Default::default(),
            lock_stalls: 0,
            pace: 0,
            outcome: None,
        };
        tiles()
            .filter(|tile| tile.kind() == TileKind::Core)
            .map(new)
            .collect()
    }

    pub(super) fn edit_program(&mut self, word: usize, edit: impl FnOnce(&mut [u8; 4])) {
        self.program.resize(PROGRAM_BYTES as usize, 0);
        edit(&mut self.program.as_chunks_mut().0[word]);
        self.program_changed = true;
    }

    pub(super) fn is_done(&self) -> bool {
        self.activity == Activity::Done
    }

    fn is_modelled(&self) -> bool {
        self.processor
            .as_ref()
            .is_some_and(|core| core.is_modelled())
    }

    pub(super) fn can_run(&self) -> bool {
        self.is_modelled() || self.processor.is_some() && !self.program.is_empty()
    }

    pub(super) fn position(&self) -> Option<Position> {
        self.processor
            .as_ref()
            .filter(|_| self.can_run())?
            .position()
    }

    fn step<'a>(
        &'a mut self,
        own: &'a mut CoreMemory,
        neighbours: Option<[Option<&'a mut CoreMemory>; 3]>,
    ) {
        let Some(processor) = &mut self.processor else {
            return;
        };
        if std::mem::take(&mut self.program_changed) {
            processor.load(&self.program);
        }
        let link = &mut self.link;
        self.outcome = Some(processor.step(&mut Bus {
            own,
            neighbours,
            link,
        }));
    }

    pub(super) fn trap(&self, trap: Trap) -> Failure {
        Failure::Trap {
            core: self.tile,
            position: self.position(),
            trap,
        }
    }
}

impl Array {
    /// Acts on a write to a core's control register.
    pub(super) fn control_core(&mut self, index: usize, resets: bool) {
        let enabled = self.registers.core_is_enabled(self.cores[index].tile);
        if resets || !enabled {
            self.stop_core(index, resets);
        }
        let core = &mut self.cores[index];
        if enabled && core.can_run() && matches!(core.activity, Activity::Off | Activity::Done) {
            self.make_ready(index);
        }
    }

    fn stop_core(&mut self, index: usize, resets: bool) {
        if self.cores[index].activity == Activity::Waiting {
            self.locks.forget(Waiter::Core(index));
        }
        self.end_stall(index);
        let (now, core) = (self.clock.now, &mut self.cores[index]);
        core.activity = Activity::Off;
        if resets {
            core.processor
                .iter_mut()
                .for_each(|processor| processor.reset());
            core.cascade.clear();
            core.link.releases.clear();
            (core.link.grant, core.link.cycle) = (None, now);
        }
    }

    /// Leaves the cores without programs, as a reset of the partition does.
    pub(super) fn erase_cores(&mut self) {
        for index in 0..CORES {
            self.stop_core(index, true);
            let core = &mut self.cores[index];
            core.program.clear();
            core.link.locks.fill(0);
        }
    }

    pub(super) fn make_ready(&mut self, index: usize) {
        let core = &mut self.cores[index];
        core.activity = Activity::Ready;
        core.link.cycle = core.link.cycle.max(self.clock.now);
        self.cores_due = self.cores_due.min(core.link.cycle);
    }

    pub(super) fn run_cores(&mut self) -> Result<(), Failure> {
        let now = self.now();
        let mut suspect = now - self.meter.moved_at > SUSPICIOUS_CYCLES;
        let (mut members, mut borrowers, mut paces) = (0u32, 0u32, [0; 2]);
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
                paces[usize::from(core.is_modelled())] += core.pace;
            }
        }
        let releasing = self.cores.iter().enumerate();
        let releasing = releasing.fold(0, |all, (index, core)| {
            all | u32::from(!core.link.releases.is_empty()) << index
        });
        let worthwhile = paces[0] / THREAD_CYCLES[0] + paces[1] / THREAD_CYCLES[1];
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

    /// The core that has run furthest ahead of the clock and still runs, with its cycle.
    pub(crate) fn front_runner(&self) -> Option<(Tile, u64)> {
        let running = self
            .cores
            .iter()
            .filter(|core| !matches!(core.activity, Activity::Off | Activity::Done));
        running
            .map(|core| (core.tile, core.link.cycle))
            .rev()
            .max_by_key(|&(_, cycle)| cycle)
    }

    pub(crate) fn position_of(&self, tile: Tile) -> Option<Position> {
        self.cores[core_index(tile)].position()
    }

    /// The processor of `tile`, if it is a `T`.
    pub(crate) fn processor<T: Core>(&mut self, tile: Tile) -> Option<&mut T> {
        (self.cores[core_index(tile)].processor.as_deref_mut()? as &mut dyn Any).downcast_mut()
    }

    /// What each executed core has done since this was last called, and the busiest one's profile.
    pub(crate) fn take_reports(&mut self, profiles: bool) -> (Vec<CoreReport>, Option<Profile>) {
        let (mut reports, mut busiest) = (Vec::new(), (0, None));
        for core in self.cores.iter_mut().filter(|core| !core.is_modelled()) {
            let Some(processor) = &mut core.processor else {
                continue;
            };
            let (counters, lock_stalls) = (
                processor.take_counters(),
                std::mem::take(&mut core.lock_stalls),
            );
            if counters.bundles > 0 || core.activity != Activity::Off {
                reports.push(CoreReport::new(core.tile, counters, lock_stalls));
            }
            let profile = profiles.then(|| Profile {
                core: core.tile,
                bundles: processor.take_profile(),
            });
            if counters.bundles > busiest.0 {
                busiest = (counters.bundles, profile);
            }
        }
        (reports, busiest.1)
    }
}

/// The places of the bits that are set, lowest first.
fn ones(bits: u32) -> impl Iterator<Item = usize> {
    let rest = std::iter::successors(Some(bits), |&rest| Some(rest & rest.wrapping_sub(1)));
    rest.take_while(|&rest| rest != 0)
        .map(|rest| rest.trailing_zeros() as usize)
}
