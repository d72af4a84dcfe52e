//! Settles, in the order of time, what cores ask of locks, streams and the cascade.

use designs::Tile;
use designs::dataflow::Terminal;
use designs::dataflow::grid::in_array;
use designs::registers::{LockAction, Register};

use super::Array;
use super::clock::Event;
use super::core_tile::{Activity, neighbours};
use super::locks::{LockUse, Waiter};
use super::memory::core_index;
use super::terminals::CORE_PORT_WORDS;
use crate::seam::{Grant, Wait};
use crate::{Failure, Trap, TrapKind};

/// A cascade has a queue of two at each end.
const CASCADE_DEPTH: usize = 4;

impl Array {
    pub(super) fn schedule_release(&mut self, index: usize) {
        if let Some(&(cycle, _)) = self.cores[index].link.releases.front() {
            self.clock.schedule(cycle, Event::Release(index));
        }
    }

    pub(super) fn apply_releases(&mut self, index: usize) -> Result<(), Failure> {
        let now = self.now();
        while let Some((_, action)) = self.cores[index]
            .link
            .releases
            .pop_front_if(|(cycle, _)| *cycle <= now)
        {
            self.release(self.program_lock(index, action, "has released")?);
        }
        self.schedule_release(index);
        Ok(())
    }

    fn program_lock(
        &self,
        index: usize,
        action: LockAction,
        verb: &str,
    ) -> Result<LockUse, Failure> {
        let core = &self.cores[index];
        LockUse::of_program(core.tile, action).ok_or_else(|| {
            core.trap(Trap {
                kind: TrapKind::Fault,
                what: format!(
                    "{verb} lock {}, which is in no tile that it reaches",
                    action.id
                ),
            })
        })
    }

    /// Takes up the request at which a core has just stopped.
    pub(super) fn ask(&mut self, index: usize) -> Result<(), Failure> {
        self.show_stall(index);
        let core = &mut self.cores[index];
        if matches!(core.link.wait, Some(Wait::Lock(lock)) if core.link.can_take_early(lock)) {
            return self.wait(index);
        }
        core.activity = Activity::Asking;
        self.clock.schedule(core.link.cycle, Event::Request(index));
        Ok(())
    }

    pub(super) fn reach_request(&mut self, index: usize) -> Result<(), Failure> {
        let core = &self.cores[index];
        // A reset may have overtaken it.
        if core.activity == Activity::Asking && core.link.cycle == self.now() {
            self.wait(index)?;
        }
        Ok(())
    }

    fn wait(&mut self, index: usize) -> Result<(), Failure> {
        self.cores[index].activity = Activity::Waiting;
        match self.cores[index].link.wait {
            Some(Wait::Lock(action)) => self.acquire(
                self.program_lock(index, action, "acquires")?,
                Waiter::Core(index),
            ),
            _ => self.serve(index),
        }
        Ok(())
    }

    /// Gives a core what it waits for from its stream or the cascade, if that is there.
    pub(super) fn serve(&mut self, index: usize) {
        let core = &self.cores[index];
        let (Activity::Waiting, Some(wait)) = (core.activity, core.link.wait) else {
            return;
        };
        let (tile, terminal) = (core.tile, Terminal::Core(core.tile));
        let port = self.switches.ports.of(terminal);
        match wait {
            Wait::StreamGet { .. } if let Some(word) = port.incoming.pop_front() => {
                self.grant(index, Grant::Word(word));
                self.invite(terminal);
            }
            Wait::StreamPut { word, .. } if port.outgoing.len() < CORE_PORT_WORDS => {
                port.outgoing.push_back(word);
                self.grant(index, Grant::Done);
                self.offer(terminal);
            }
            Wait::StreamGet { blocking: false }
            | Wait::StreamPut {
                blocking: false, ..
            } => {
                self.grant(index, Grant::NotNow);
            }
            Wait::CascadeGet => {
                if let Some(sender) = self.cascade_sender(tile).map(core_index)
                    && let Some(bytes) = self.cores[sender].cascade.pop_front()
                {
                    self.grant(index, Grant::Cascade(bytes));
                    self.serve(sender);
                }
            }
            Wait::CascadePut(bytes) if core.cascade.len() < CASCADE_DEPTH => {
                self.cores[index].cascade.push_back(bytes);
                self.grant(index, Grant::Done);
                if let Some(receiver) = self.cascade_receiver(tile) {
                    self.serve(core_index(receiver));
                }
            }
            _ => {}
        }
    }

    /// The core from which `tile` takes its cascade, if that one sends this way.
    pub(super) fn cascade_sender(&self, tile: Tile) -> Option<Tile> {
        let [_, west, north] = neighbours(tile);
        let from_west = self.registers.stored(tile, Register::CascadeControl) & 1 != 0;
        let sender = if from_west { west } else { north }?;
        let to_east = self.registers.stored(sender, Register::CascadeControl) & 2 != 0;
        (from_west == to_east).then_some(sender)
    }

    pub(super) fn cascade_receiver(&self, tile: Tile) -> Option<Tile> {
        let east = Some(Tile::new(tile.column + 1, tile.row)).filter(|&east| in_array(east));
        let mut both = [neighbours(tile)[0], east].into_iter().flatten();
        both.find(|&receiver| self.cascade_sender(receiver) == Some(tile))
    }

    pub(super) fn grant(&mut self, index: usize, grant: Grant) {
        self.end_stall(index);
        self.cores[index].link.grant = Some(grant);
        self.make_ready(index);
    }

    /// Takes back a core's request, and counts the part of the launch that it waited for a lock.
    pub(super) fn end_stall(&mut self, index: usize) {
        if self.now() < self.window.end {
            self.count_stall(index);
        }
        self.cores[index].link.wait = None;
        self.show_stall(index);
    }

    /// Counts the waits that outlast the launch.
    pub(super) fn close_stalls(&mut self) {
        (0..self.cores.len()).for_each(|index| self.count_stall(index));
    }

    fn count_stall(&mut self, index: usize) {
        let core = &mut self.cores[index];
        if let Some(Wait::Lock(_)) = core.link.wait {
            core.lock_stalls += self
                .clock
                .now
                .saturating_sub(core.link.cycle.max(self.window.start));
        }
    }
}
