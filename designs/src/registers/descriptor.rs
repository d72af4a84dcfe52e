//! Buffer descriptors: what a DMA channel moves, in which order, and under which locks.

use super::{Packet, Register};
use crate::field::{Field, bits};
use crate::{Operation, Tile, TileKind};

/// A buffer descriptor of any kind of tile. Lengths, steps and the base count 32-bit words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor {
    /// Whether a channel may run it.
    pub valid: bool,
    /// The words moved by one run.
    pub length: u32,
    /// The first word. In a shim, the host byte address over 4. A memory tile's own memory
    /// starts at [`Self::MEMORY_TILE_BASE`], between those of its west and east neighbours.
    pub base: u64,
    /// Innermost first. The last one that the tile has (a memory tile has four, the others
    /// three) never wraps, and those that it lacks are [`Dimension::LINEAR`].
    pub dimensions: [Dimension; 4],
    /// How the base moves from one run to the next.
    pub iteration: Iteration,
    /// Taken before each run. A value -v waits for at least v and subtracts it; any other waits
    /// for equality. A memory tile's own locks start at [`Self::MEMORY_TILE_LOCKS`].
    pub acquire: Option<LockAction>,
    /// Added after each run.
    pub release: Option<LockAction>,
    /// The descriptor that follows.
    pub next: Option<u8>,
    /// The header that an MM2S channel puts before the data.
    pub packet: Option<Packet>,
    /// Whether the packet goes on after its last word.
    pub continues_packet: bool,
    /// What an MM2S channel of a memory tile puts round the data, innermost first. The length
    /// counts these zeros too.
    pub padding: [Zeros; 3],
    /// Whether it asks for compression.
    pub compresses: bool,
    /// A shim's burst length: 64 bytes shifted left by this.
    pub burst: u8,
    /// A shim's AXI cache attributes.
    pub cache: u8,
}

/// One level of a descriptor's address pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dimension {
    /// Steps taken before the next dimension takes one; 0 for never.
    pub wrap: u32,
    /// The distance between steps, at least 1.
    pub step: u32,
}

impl Dimension {
    /// Word after word, without end.
    pub const LINEAR: Self = Self { wrap: 0, step: 1 };
}

/// An offset that advances with each run of a descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Iteration {
    /// Runs before the offset returns to 0, at least 1.
    pub wrap: u32,
    /// What each run adds, at least 1.
    pub step: u32,
    /// The run that comes next.
    pub current: u32,
}

/// A lock and what is done to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LockAction {
    /// The lock's number as the DMA sees it.
    pub id: u8,
    /// From -64 to 63.
    pub value: i8,
}

/// The steps of one dimension that hold zeros, and that its wrap does not count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Zeros {
    /// Before the data.
    pub before: u8,
    /// After the data.
    pub after: u8,
}

/// Invalid, linear and empty: what all-zero registers mean.
impl Default for Descriptor {
    fn default() -> Self {
        Self::decode(TileKind::Core, &[0; 8])
    }
}

impl Descriptor {
    /// Where a memory tile's DMA finds its own memory, in words.
    pub const MEMORY_TILE_BASE: u64 = 0x2_0000;

    /// The id by which a memory tile's DMA knows its own lock 0.
    pub const MEMORY_TILE_LOCKS: u8 = 64;

    /// Reads a descriptor's registers. A core uses the first six.
    pub fn decode(kind: TileKind, words: &[u32; 8]) -> Self {
        let layout = Layout::of(kind);
        let get = |Place(word, field): Place| field.get(words[word]);
        let byte = |place| get(place) as u8;
        let lock = |[id, value]: [Place; 2]| LockAction {
            id: byte(id),
            // Extends the sign of seven bits.
            value: (byte(value) << 1) as i8 >> 1,
        };
        let [iteration_wrap, iteration_step, current] = layout.iteration.map(get);
        Self {
            valid: get(layout.valid) != 0,
            length: get(layout.length),
            base: u64::from(get(layout.base))
                | u64::from(layout.base_high.map_or(0, get)) << BASE_HIGH_SHIFT,
            dimensions: std::array::from_fn(|level| Dimension {
                wrap: layout.wraps.get(level).copied().map_or(0, get),
                step: layout.steps.get(level).copied().map_or(0, get) + 1,
            }),
            iteration: Iteration {
                wrap: iteration_wrap + 1,
                step: iteration_step + 1,
                current,
            },
            acquire: (get(layout.acquires) != 0).then(|| lock(layout.acquire)),
            release: Some(lock(layout.release)).filter(|release| release.value != 0),
            next: (get(layout.chains) != 0).then(|| byte(layout.next)),
            packet: (get(layout.packet[0]) != 0).then(|| Packet {
                id: byte(layout.packet[1]),
                kind: byte(layout.packet[2]),
            }),
            continues_packet: get(layout.continues_packet) != 0,
            padding: std::array::from_fn(|level| {
                let [before, after] = layout.padding.map_or([0; 2], |all| all[level].map(byte));
                Zeros { before, after }
            }),
            compresses: layout.compresses.is_some_and(|place| get(place) != 0),
            burst: layout.bus.map_or(0, |[burst, _]| byte(burst)),
            cache: layout.bus.map_or(0, |[_, cache]| byte(cache)),
        }
    }

    /// The registers' values, or `None` if a value does not fit this kind of tile.
    pub fn encode(&self, kind: TileKind) -> Option<[u32; 8]> {
        let layout = Layout::of(kind);
        let mut words = [0; 8];
        let mut put = |Place(word, field): Place, value: u32| words[word] |= field.put(value);
        put(layout.valid, self.valid.into());
        put(layout.length, self.length);
        put(layout.base, self.base as u32);
        if let Some(high) = layout.base_high {
            put(high, (self.base >> BASE_HIGH_SHIFT) as u32);
        }
        for (&wrap, dimension) in layout.wraps.iter().zip(self.dimensions) {
            put(wrap, dimension.wrap);
        }
        for (&step, dimension) in layout.steps.iter().zip(self.dimensions) {
            put(step, dimension.step.wrapping_sub(1));
        }
        put(layout.iteration[0], self.iteration.wrap.wrapping_sub(1));
        put(layout.iteration[1], self.iteration.step.wrapping_sub(1));
        put(layout.iteration[2], self.iteration.current);
        put(layout.acquires, self.acquire.is_some().into());
        for ([id, value], action) in [
            (layout.acquire, self.acquire),
            (layout.release, self.release),
        ] {
            if let Some(action) = action {
                put(id, action.id.into());
                put(value, action.value as u32);
            }
        }
        put(layout.chains, self.next.is_some().into());
        put(layout.next, self.next.unwrap_or(0).into());
        if let Some(packet) = self.packet {
            put(layout.packet[0], 1);
            put(layout.packet[1], packet.id.into());
            put(layout.packet[2], packet.kind.into());
        }
        put(layout.continues_packet, self.continues_packet.into());
        for ([before, after], zeros) in layout.padding.into_iter().flatten().zip(self.padding) {
            put(before, zeros.before.into());
            put(after, zeros.after.into());
        }
        if let Some(compresses) = layout.compresses {
            put(compresses, self.compresses.into());
        }
        if let Some([burst, cache]) = layout.bus {
            put(burst, self.burst.into());
            put(cache, self.cache.into());
        }
        // Whatever was cut, or has no field here, shows on the way back.
        (Self::decode(kind, &words) == *self).then_some(words)
    }

    /// The operation that makes this descriptor number `id` of `tile`, if it fits there.
    pub fn write(&self, tile: Tile, id: u8) -> Option<Operation> {
        let kind = tile.kind();
        let words = self.encode(kind).filter(|_| id < kind.descriptors())?;
        let used = if kind == TileKind::Core { 6 } else { 8 };
        Some(Operation::BlockWrite {
            address: Register::Descriptor { id, word: 0 }.address(tile),
            data: words[..used].to_vec(),
        })
    }

    /// How far from the base word `index` of a run lies, without the iteration offset.
    pub fn offset_of(&self, index: u32) -> u64 {
        let (mut rest, mut offset) = (index, 0);
        for Dimension { wrap, step } in self.dimensions {
            offset += u64::from(rest.checked_rem(wrap).unwrap_or(rest)) * u64::from(step);
            rest = rest.checked_div(wrap).unwrap_or(0);
        }
        offset
    }
}

/// The low part of a shim's address holds 30 bits of a word address.
const BASE_HIGH_SHIFT: u32 = 30;

/// A field of one of the descriptor's words.
#[derive(Clone, Copy)]
struct Place(usize, Field);

const fn at(word: usize, high: u32, low: u32) -> Place {
    Place(word, bits(high, low))
}

/// Where one kind of tile keeps each field. Steps and the iteration's wrap are stored less one.
struct Layout {
    valid: Place,
    length: Place,
    base: Place,
    base_high: Option<Place>,
    wraps: &'static [Place],
    steps: &'static [Place],
    /// Wrap, step, current.
    iteration: [Place; 3],
    acquires: Place,
    /// Id, value.
    acquire: [Place; 2],
    release: [Place; 2],
    chains: Place,
    next: Place,
    /// Enable, id, type.
    packet: [Place; 3],
    continues_packet: Place,
    /// Before and after, for each dimension.
    padding: Option<[[Place; 2]; 3]>,
    compresses: Option<Place>,
    /// Burst, cache.
    bus: Option<[Place; 2]>,
}

impl Layout {
    const fn of(kind: TileKind) -> &'static Self {
        match kind {
            TileKind::Shim => &SHIM,
            TileKind::Memory => &MEMORY,
            TileKind::Core => &CORE,
        }
    }
}

const SHIM: Layout = Layout {
    valid: at(7, 25, 25),
    length: at(0, 31, 0),
    base: at(1, 31, 2),
    base_high: Some(at(2, 15, 0)),
    wraps: &[at(3, 29, 20), at(4, 29, 20)],
    steps: &[at(3, 19, 0), at(4, 19, 0), at(5, 19, 0)],
    iteration: [at(6, 25, 20), at(6, 19, 0), at(6, 31, 26)],
    acquires: at(7, 12, 12),
    acquire: [at(7, 3, 0), at(7, 11, 5)],
    release: [at(7, 16, 13), at(7, 24, 18)],
    chains: at(7, 26, 26),
    next: at(7, 30, 27),
    packet: [at(2, 30, 30), at(2, 23, 19), at(2, 18, 16)],
    continues_packet: at(7, 31, 31),
    padding: None,
    compresses: None,
    bus: Some([at(4, 31, 30), at(5, 27, 24)]),
};

const MEMORY: Layout = Layout {
    valid: at(7, 31, 31),
    length: at(0, 16, 0),
    base: at(1, 18, 0),
    base_high: None,
    wraps: &[at(2, 26, 17), at(3, 26, 17), at(4, 26, 17)],
    steps: &[at(2, 16, 0), at(3, 16, 0), at(4, 16, 0), at(5, 16, 0)],
    iteration: [at(6, 22, 17), at(6, 16, 0), at(6, 28, 23)],
    acquires: at(7, 15, 15),
    acquire: [at(7, 7, 0), at(7, 14, 8)],
    release: [at(7, 23, 16), at(7, 30, 24)],
    chains: at(1, 19, 19),
    next: at(1, 25, 20),
    packet: [at(0, 31, 31), at(0, 27, 23), at(0, 30, 28)],
    continues_packet: at(2, 31, 31),
    padding: Some([
        [at(1, 31, 26), at(5, 22, 17)],
        [at(3, 31, 27), at(5, 27, 23)],
        [at(4, 30, 27), at(5, 31, 28)],
    ]),
    compresses: Some(at(4, 31, 31)),
    bus: None,
};

const CORE: Layout = Layout {
    valid: at(5, 25, 25),
    length: at(0, 13, 0),
    base: at(0, 27, 14),
    base_high: None,
    wraps: &[at(3, 20, 13), at(3, 28, 21)],
    steps: &[at(2, 12, 0), at(2, 25, 13), at(3, 12, 0)],
    iteration: [at(4, 18, 13), at(4, 12, 0), at(4, 24, 19)],
    acquires: at(5, 12, 12),
    acquire: [at(5, 3, 0), at(5, 11, 5)],
    release: [at(5, 16, 13), at(5, 24, 18)],
    chains: at(5, 26, 26),
    next: at(5, 30, 27),
    packet: [at(1, 30, 30), at(1, 23, 19), at(1, 18, 16)],
    continues_packet: at(5, 31, 31),
    padding: None,
    compresses: Some(at(1, 31, 31)),
    bus: None,
};
