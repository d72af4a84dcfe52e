//! A core tile: its processor, its program and its state, and what its control register does.

use std::any::Any;
use std::collections::VecDeque;

use designs::dataflow::grid::tiles;
use designs::registers::PROGRAM_BYTES;
use designs::{FIRST_CORE_ROW, ROWS, Tile, TileKind};

use super::Array;
use super::locks::Waiter;
use super::memory::{CORES, core_index};
use crate::seam::{Bus, CASCADE_BYTES, Core, CoreMemory, Link, Step};
use crate::{CoreReport, Failure, Position, Profile, Trap};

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
    pub(super) cascade: VecDeque<[u8; CASCADE_BYTES]>,
    pub(super) lock_stalls: u64,
    /// About the cycles of its recent long steps.
    pub(super) pace: u64,
    pub(super) outcome: Option<Result<Step, Trap>>,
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
            cascade: VecDeque::new(),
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

    pub(super) fn is_modelled(&self) -> bool {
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

    pub(super) fn step<'a>(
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
