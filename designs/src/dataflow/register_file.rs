//! The registers that keep what is written to them: descriptors, switches and core controls.

use std::collections::HashMap;

use super::grid::{TILES, in_array, tile_index};
use super::padding::Padding;
use super::walk::Walk;
use crate::registers::{Descriptor, RESET, Register};
use crate::{Address, Operation, Tile, TileKind};

/// As many as a task or a descriptor can name. Those that a tile lacks stay invalid.
const DESCRIPTORS_PER_TILE: usize = 64;

/// The words of a shim's descriptor that hold its host address, and the bits of each that do.
const ADDRESS_LOW: u8 = 1;
const ADDRESS_HIGH: u8 = 2;
const ADDRESS_HIGH_MASK: u32 = 0xFFFF;

/// The firmware moves the addresses of this many buffers into the array's view of host memory, which
/// starts at `HOST_WINDOW`. For any later buffer the toolchain adds that to the patch's offset.
const TRANSLATED_BUFFERS: u32 = 5;
const HOST_WINDOW: u64 = 0x8000_0000;

/// A descriptor as a channel finds it.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// Its number in its tile.
    pub id: u8,
    /// Its fields.
    pub descriptor: Descriptor,
    /// The host buffer that a patch has pointed it into.
    pub argument: Option<usize>,
}

impl Link {
    fn walk(&self) -> Walk {
        let dimensions = self.descriptor.dimensions.iter();
        Walk::new(dimensions.map(|dimension| (dimension.wrap as usize, dimension.step as usize)))
    }

    /// How far one run reaches from its base, in words.
    fn span(&self) -> usize {
        let length = self.descriptor.length as usize;
        let data = Padding::of(&self.descriptor).map(|padding| padding.stretch(length).data_before);
        self.walk().reach(data.unwrap_or(length))
    }

    /// The first word of the run that comes `run` runs from now.
    #[inline]
    pub fn base(&self, run: u64) -> u64 {
        let iteration = self.descriptor.iteration;
        let index = (u64::from(iteration.current) + run) % u64::from(iteration.wrap);
        self.descriptor.base + index * u64::from(iteration.step)
    }

    /// One past the highest word that the next `runs` runs touch; 0 if they touch none.
    pub fn reach(&self, runs: u64) -> u64 {
        let iteration = self.descriptor.iteration;
        let until_wrap = u64::from(iteration.wrap - iteration.current % iteration.wrap);
        match self.span() {
            0 => 0,
            words => self.base(runs.min(until_wrap) - 1) + words as u64,
        }
    }
}

#[derive(Clone, Default)]
struct Slot {
    words: [u32; 8],
    argument: Option<usize>,
    /// Made at its first use. Its iteration count is then more recent than that in `words`.
    decoded: Option<Box<ReadyLink>>,
}

/// A descriptor, with what each of its runs would otherwise work out again.
#[derive(Clone)]
pub struct ReadyLink {
    /// The descriptor.
    pub link: Link,
    /// The order in which it visits memory.
    pub walk: Walk,
    /// How far one run reaches from its base, in words.
    pub span: usize,
}

impl ReadyLink {
    /// Moves the iteration count on.
    #[inline]
    pub fn count_runs(&mut self, runs: u32) {
        let iteration = &mut self.link.descriptor.iteration;
        iteration.current = (iteration.current + runs) % iteration.wrap;
    }
}

/// The stored registers of every tile.
pub struct RegisterFile {
    slots: Vec<Slot>,
    others: HashMap<(Tile, Register), u32>,
}

impl Default for RegisterFile {
    fn default() -> Self {
        Self::new()
    }
}

impl RegisterFile {
    /// As after a reset: all zeros.
    pub fn new() -> Self {
        Self {
            slots: vec![Slot::default(); TILES * DESCRIPTORS_PER_TILE],
            others: HashMap::new(),
        }
    }

    /// Sets the bits of `mask`, and returns the register with its new value. Of a register that
    /// is not stored here, that value is the written bits alone.
    pub fn write(&mut self, address: Address, value: u32, mask: u32) -> Option<(Register, u32)> {
        let tile = address.tile();
        let register = Register::at(address).filter(|_| in_array(tile))?;
        let stored = match register {
            Register::Descriptor { id, word } => {
                let slot = self.slot(tile, id);
                let descriptor = slot.decoded.take().map(|decoded| decoded.link.descriptor);
                let iterating = descriptor.filter(|descriptor| descriptor.iteration.wrap > 1);
                if let Some(words) = iterating.and_then(|descriptor| descriptor.encode(tile.kind()))
                {
                    slot.words = words;
                }
                if word == ADDRESS_LOW {
                    slot.argument = None;
                }
                &mut slot.words[usize::from(word)]
            }
            Register::Master(_)
            | Register::Slave(_)
            | Register::PacketSlot(..)
            | Register::CascadeControl
            | Register::ShimMux
            | Register::ShimDemux
            | Register::CoreControl => self.others.entry((tile, register)).or_default(),
            _ => return Some((register, value & mask)),
        };
        *stored = *stored & !mask | value & mask;
        Some((register, *stored))
    }

    /// Performs `operation` if it is a patch. False if it is one that misses every shim
    /// descriptor's address.
    pub fn patch(&mut self, operation: &Operation) -> bool {
        let &Operation::Patch {
            address,
            argument,
            offset,
        } = operation
        else {
            return true;
        };
        let tile = address.tile();
        let Some(Register::Descriptor {
            id,
            word: ADDRESS_LOW,
        }) = Register::at(address)
        else {
            return false;
        };
        if !in_array(tile) || tile.kind() != TileKind::Shim {
            return false;
        }
        let offset = match offset.checked_sub(HOST_WINDOW) {
            Some(own) if argument >= TRANSLATED_BUFFERS => own,
            _ => offset,
        };
        let high = (offset >> 32).min(ADDRESS_HIGH_MASK.into()) as u32;
        self.write(address, offset as u32, u32::MAX);
        self.write(
            Register::Descriptor {
                id,
                word: ADDRESS_HIGH,
            }
            .address(tile),
            high,
            ADDRESS_HIGH_MASK,
        );
        self.slot(tile, id).argument = Some(argument as usize);
        true
    }

    /// What was written to a register that is stored here; 0 for any other.
    pub fn stored(&self, tile: Tile, register: Register) -> u32 {
        match register {
            Register::Descriptor { id, word } => {
                self.slots[slot_index(tile, id)].words[usize::from(word)]
            }
            _ => self.others.get(&(tile, register)).copied().unwrap_or(0),
        }
    }

    /// Whether the core of `tile` is enabled and out of reset.
    pub fn core_is_enabled(&self, tile: Tile) -> bool {
        const ENABLE: u32 = 1;
        self.stored(tile, Register::CoreControl) & (ENABLE | RESET) == ENABLE
    }

    fn link(&self, tile: Tile, id: u8) -> Link {
        let slot = &self.slots[slot_index(tile, id)];
        let decode = || Link {
            id,
            descriptor: Descriptor::decode(tile.kind(), &slot.words),
            argument: slot.argument,
        };
        slot.decoded
            .as_ref()
            .map_or_else(decode, |decoded| decoded.link)
    }

    /// The descriptor numbered `id`, ready to run.
    #[inline]
    pub fn ready(&mut self, tile: Tile, id: u8) -> &mut ReadyLink {
        let cached = self.slot(tile, id).decoded.take().unwrap_or_else(|| {
            let link = self.link(tile, id);
            let (walk, span) = (link.walk(), link.span());
            Box::new(ReadyLink { link, walk, span })
        });
        self.slot(tile, id).decoded.insert(cached)
    }

    /// The descriptors from `first` on, each once, to the chain's end or until it loops.
    pub fn chain(&self, tile: Tile, first: u8) -> impl Iterator<Item = Link> {
        let (mut next, mut seen) = (Some(first), 0u64);
        std::iter::from_fn(move || {
            let link = self.link(tile, next.filter(|id| seen >> id & 1 == 0)?);
            seen |= 1 << link.id;
            next = link.descriptor.next.filter(|_| link.descriptor.valid);
            Some(link)
        })
    }

    /// Leaves a descriptor as `runs` runs would.
    pub(super) fn skip_runs(&mut self, tile: Tile, id: u8, runs: u32) {
        self.ready(tile, id).count_runs(runs);
    }

    #[inline]
    fn slot(&mut self, tile: Tile, id: u8) -> &mut Slot {
        &mut self.slots[slot_index(tile, id)]
    }
}

#[inline]
fn slot_index(tile: Tile, id: u8) -> usize {
    tile_index(tile) * DESCRIPTORS_PER_TILE + usize::from(id)
}
