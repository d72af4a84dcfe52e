//! A core's program, decoded and laid out as it is first reached. Cores with the same bytes share
//! that work.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use isa::{DELAY_SLOTS, DecodeError, Generation, LONGEST_BUNDLE};

use super::block::{Block, Entry};
use super::meaning;
use super::plan::Plan;
use crate::seam::{Position, Trap, TrapKind};

/// Far more steps than any real program has in its blocks. Beyond it they are laid out anew.
pub(super) const MAX_STEPS: usize = 1 << 15;

const SPARE_PROGRAMS: usize = 4;

/// Those in use, and the latest few besides, so that reloading a design costs little.
static PROGRAMS: Mutex<Vec<Arc<Program>>> = Mutex::new(Vec::new());

pub(super) struct Program {
    generation: Generation,
    bytes: Vec<u8>,
    /// Where the last byte that is not zero ends, with room for the bundles of zeros that may
    /// fill a last branch's delay slots.
    end: usize,
    /// Off only in tests, which compare both ways.
    optimise: bool,
    cache: Mutex<Cache>,
}

#[derive(Default)]
struct Cache {
    plans: HashMap<u32, Arc<Plan>>,
    blocks: HashMap<Entry, Arc<Block>>,
    steps: usize,
}

/// A cache is whole between any two statements, so another thread's panic does not spoil it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Program {
    pub(super) fn shared(generation: Generation, bytes: &[u8], optimise: bool) -> Arc<Self> {
        let mut programs = lock(&PROGRAMS);
        let mut old = programs.len().saturating_sub(SPARE_PROGRAMS);
        programs.retain(|program| {
            let is_old = old > 0;
            old -= usize::from(is_old);
            !is_old || Arc::strong_count(program) > 1
        });
        let is_same = |it: &&Arc<Self>| {
            (it.generation, it.optimise) == (generation, optimise) && it.bytes == bytes
        };
        let known = programs.iter().find(is_same).cloned();
        known.unwrap_or_else(|| {
            let last = bytes.iter().rposition(|&byte| byte != 0);
            let program = Arc::new(Self {
                generation,
                bytes: bytes.to_vec(),
                end: last.map_or(0, |last| bytes.len().min(last + 2 * LONGEST_BUNDLE)),
                optimise,
                cache: Mutex::default(),
            });
            programs.push(program.clone());
            program
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.end == 0
    }

    /// Whether a bundle could start there.
    pub(super) fn holds(&self, address: u32) -> bool {
        (address as usize) < self.end && address.is_multiple_of(2)
    }

    pub(super) fn block(&self, entry: &Entry) -> Result<Arc<Block>, Trap> {
        let cache = &mut *lock(&self.cache);
        if let Some(block) = cache.blocks.get(entry) {
            return Ok(block.clone());
        }
        let fetch = |address| {
            if let Some(plan) = cache.plans.get(&address) {
                return Ok(plan.clone());
            }
            let plan = Arc::new(self.plan(address)?);
            cache.plans.insert(address, plan.clone());
            Ok(plan)
        };
        let block = Arc::new(Block::new(entry, fetch, self.optimise)?);
        cache.steps += block.steps.len() + 1;
        if cache.steps > MAX_STEPS {
            cache.blocks.clear();
            cache.steps = 0;
        }
        cache.blocks.insert(entry.clone(), block.clone());
        Ok(block)
    }

    fn bytes_from(&self, address: u32) -> &[u8] {
        self.bytes.get(address as usize..).unwrap_or_default()
    }

    fn decode(&self, address: u32) -> Result<isa::Bundle, DecodeError> {
        isa::decode(self.generation, self.bytes_from(address))
    }

    /// The bytes of the bundle there, or as many as one could have.
    fn hex(&self, address: u32) -> String {
        let size = self.decode(address).map_or(LONGEST_BUNDLE, |it| it.size);
        let bytes = self.bytes_from(address).iter().take(size);
        let bytes: Vec<_> = bytes.map(|byte| format!("{byte:02x}")).collect();
        bytes.join(" ")
    }

    fn plan(&self, address: u32) -> Result<Plan, Trap> {
        let trap = |kind, what| Trap { kind, what };
        let bundle = match self.decode(address) {
            Ok(bundle) if self.holds(address) => bundle,
            Err(DecodeError::NoFormat { .. }) if self.holds(address) => {
                let what = "reaches bytes that fit no bundle format".to_owned();
                return Err(trap(TrapKind::NoBundleFormat, what));
            }
            _ => {
                return Err(trap(
                    TrapKind::Fault,
                    "runs past the end of its program".into(),
                ));
            }
        };
        let lacks = |what: String| {
            let what = format!("reaches {what} (bytes {})", self.hex(address));
            trap(TrapKind::UnknownOperation, what)
        };
        if !bundle.unknown.is_empty() {
            return Err(lacks("an operation that is not in our tables".into()));
        }
        let mut plan = Plan::new(address as u16, bundle.size as u16);
        let after = |address| address + self.decode(address).map_or(0, |it| it.size as u32);
        let link = || (0..=DELAY_SLOTS).fold(address, |address, _| after(address));
        for instruction in &bundle.instructions {
            meaning::add(&mut plan, self.generation, instruction, &link).ok_or_else(|| {
                lacks(format!(
                    "`{instruction}`, which the simulator does not implement"
                ))
            })?;
        }
        Ok(plan)
    }

    pub(super) fn position(&self, address: u32) -> Position {
        let instruction = match self.decode(address) {
            _ if !self.holds(address) => "no instruction".to_owned(),
            Ok(bundle) => bundle.to_string(),
            Err(_) => format!("bytes {}", self.hex(address)),
        };
        Position {
            address,
            instruction,
        }
    }
}
