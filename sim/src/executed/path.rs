//! The blocks that one core has run, how they follow each other, and how often each ran.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::block::{Block, Entry};
use super::hardware_loop::Loop;
use super::program::{MAX_STEPS, Program};
use crate::seam::{BundleProfile, Trap};

pub(super) struct Visit {
    pub(super) block: Arc<Block>,
    pub(super) runs: u64,
    /// How often each of the block's contenders stalled.
    pub(super) stalls: Vec<u64>,
    /// The visit that follows for an address and a state of the hardware loop.
    next: Vec<((Option<u32>, Loop), usize)>,
}

#[derive(Default)]
pub(super) struct Paths {
    pub(super) visits: Vec<Visit>,
    by_entry: HashMap<Entry, usize>,
    steps: usize,
    /// The counts that were taken out of the visits.
    profile: BTreeMap<u16, BundleProfile>,
}

impl Paths {
    /// The visit after the one numbered `from`, if the core has gone that way before.
    #[inline(always)]
    pub(super) fn known(
        &self,
        from: usize,
        address: Option<u32>,
        hardware_loop: Loop,
    ) -> Option<usize> {
        let mut next = self.visits[from].next.iter();
        next.find(|(key, _)| *key == (address, hardware_loop))
            .map(|it| it.1)
    }

    /// The visit for an entry. Earlier numbers may be void afterwards.
    pub(super) fn enter(
        &mut self,
        program: &Program,
        mut from: Option<usize>,
        entry: &Entry,
    ) -> Result<usize, Trap> {
        if self.steps > MAX_STEPS {
            self.forget(program);
            from = None;
        }
        let visit = match self.by_entry.get(entry) {
            Some(&visit) => visit,
            None => {
                let block = program.block(entry)?;
                self.steps += block.steps.len() + 1;
                self.by_entry.insert(entry.clone(), self.visits.len());
                self.visits.push(Visit {
                    stalls: vec![0; block.contenders.len()],
                    block,
                    runs: 0,
                    next: Vec::new(),
                });
                self.visits.len() - 1
            }
        };
        if let Some(from) = from {
            let key = (entry.address, entry.hardware_loop);
            self.visits[from].next.push((key, visit));
            self.steps += 1;
        }
        Ok(visit)
    }

    /// Drops the visits, and keeps their counts.
    pub(super) fn forget(&mut self, program: &Program) {
        self.collect(program);
        *self = Self {
            profile: std::mem::take(&mut self.profile),
            ..Self::default()
        };
    }

    pub(super) fn take_profile(&mut self, program: &Program) -> Vec<BundleProfile> {
        self.collect(program);
        std::mem::take(&mut self.profile).into_values().collect()
    }

    fn collect(&mut self, program: &Program) {
        for visit in self.visits.iter_mut().filter(|visit| visit.runs > 0) {
            let Block {
                bundles,
                contenders,
                exit,
                ..
            } = &*visit.block;
            for plan in bundles {
                let new = || BundleProfile {
                    position: program.position(plan.address.into()),
                    runs: 0,
                    memory_stalls: 0,
                    multiplies: plan.multiplies,
                };
                let bundle = self.profile.entry(plan.address).or_insert_with(new);
                bundle.runs += visit.runs;
            }
            for (contender, stalls) in contenders.iter().zip(&mut visit.stalls) {
                let address = bundles
                    .get(usize::from(contender.cycle))
                    .map_or(exit.halt, |plan| plan.address);
                let stalls = std::mem::take(stalls);
                self.profile
                    .entry(address)
                    .and_modify(|bundle| bundle.memory_stalls += stalls);
            }
            visit.runs = 0;
        }
    }
}
