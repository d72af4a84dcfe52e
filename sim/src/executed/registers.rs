//! A core's registers and the values in flight between its stages, as one array of bytes.

use bytemuck::Pod;
use designs::Tile;
use isa::{File, Register};

/// The bits of an address, and of the registers that hold one.
pub(super) const ADDRESS_MASK: u32 = 0xF_FFFF;

/// Some bytes of [`Registers`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub(super) at: u16,
    pub(super) size: u16,
}

/// Where each kind of register starts.
mod start {
    pub(super) const R: u16 = 0;
    pub(super) const P: u16 = 128;
    pub(super) const M: u16 = 160;
    pub(super) const DN: u16 = 192;
    pub(super) const DJ: u16 = 224;
    pub(super) const DC: u16 = 256;
    pub(super) const S: u16 = 288;
    pub(super) const NAMED: u16 = 320;
    pub(super) const SPECIAL: u16 = 512;
    pub(super) const EXPONENTS: u16 = 768;
    pub(super) const MASKS: u16 = 896;
    pub(super) const VECTORS: u16 = 1024;
    pub(super) const ACCUMULATORS: u16 = 1792;
    pub(super) const FIFOS: u16 = 3072;
    pub(super) const ZEROS: u16 = 3584;
    pub(super) const FRAMES: u16 = 4096;
    pub(super) const BANKS: u16 = 0xFC00;
}

/// The special registers that instructions use without naming them.
const NAMED: [&str; 20] = [
    "lr",
    "ls",
    "le",
    "lc",
    "srCarry",
    "crRnd",
    "crSat",
    "crSRSSign",
    "crUPSSign",
    "crPackSign",
    "crUnpackSign",
    "crVaddSign",
    "crSRSMode",
    "crUPSMode",
    "crPackSize",
    "crUnpackSize",
    "srSS0",
    "srMS0",
    "sp",
    "core_id",
];

/// Those that a reset sets to 1. The others are then 0, but for the end of the loop.
const SET_AT_RESET: [&str; 7] = [
    "crSCDEn",
    "crMCDEn",
    "upsSign1",
    "srsSign1",
    "vaddSign1",
    "packSign1",
    "unpackSign1",
];

impl Place {
    pub(super) const LOOP_START: Self = Self::word(start::NAMED, 1);
    pub(super) const LOOP_END: Self = Self::word(start::NAMED, 2);
    pub(super) const LOOP_COUNT: Self = Self::word(start::NAMED, 3);
    const CORE_ID: Self = Self::word(start::NAMED, 19);

    /// Constants, a word that nobody reads, and where the branch under way leads.
    pub(super) const ZEROS: Self = Self::nth(start::ZEROS, 0, 256);
    pub(super) const ZERO: Self = Self::word(start::ZEROS, 0);
    pub(super) const ONE: Self = Self::word(start::SPECIAL - 16, 1);
    pub(super) const SINK: Self = Self::word(start::SPECIAL - 16, 2);
    pub(super) const TARGET: Self = Self::word(start::SPECIAL - 16, 3);

    /// Each bundle in flight keeps its values in one of these frames.
    pub(super) const FRAMES: usize = 16;
    /// More than the operands and results of any bundle, and an odd number of cache lines.
    const FRAME_BYTES: u16 = 59 * 64;

    const fn word(start: u16, number: u8) -> Self {
        Self::nth(start, number, 4)
    }

    const fn nth(start: u16, number: u8, size: u16) -> Self {
        let at = start + number as u16 * size;
        Self { at, size }
    }

    /// A register by its kind and number. An `ex` is its mantissas; see [`Self::exponents`].
    pub(super) fn numbered(file: File, number: u8) -> Option<Self> {
        let (start, size) = match file {
            File::R => (start::R, 4),
            File::Pair => (start::R, 8),
            File::P => (start::P, 4),
            File::M => (start::M, 4),
            File::Dn => (start::DN, 4),
            File::Dj => (start::DJ, 4),
            File::Dc => (start::DC, 4),
            File::S => (start::S, 4),
            File::Special => (start::SPECIAL, 4),
            File::E => (start::EXPONENTS, 4),
            File::Q => (start::MASKS, 16),
            File::W => (start::VECTORS, 32),
            File::X | File::Ex => (start::VECTORS, 64),
            File::Y | File::Ey => (start::VECTORS, 128),
            File::Am => (start::ACCUMULATORS, 32),
            File::Bm => (start::ACCUMULATORS, 64),
            File::Cm => (start::ACCUMULATORS, 128),
            File::Dm => (start::ACCUMULATORS, 256),
            File::Fifo => (start::FIFOS, 64),
            _ => return None,
        };
        Some(Self::nth(start, number, size))
    }

    pub(super) fn of(register: Register) -> Option<Self> {
        Self::named(register.name).or_else(|| Self::numbered(register.file, register.number))
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        let index = NAMED
            .iter()
            .chain(&SET_AT_RESET)
            .position(|&named| named == name)?;
        Some(Self::word(start::NAMED, index as u8))
    }

    /// The exponents that go with these mantissas: a byte for every eight.
    pub(super) fn exponents(self) -> Self {
        Self {
            at: start::EXPONENTS + (self.at - start::VECTORS) / 8,
            size: self.size / 8,
        }
    }

    /// Where a block notes the bank of the access that is the `nth` in its cycle.
    pub(super) fn bank(cycle: u8, nth: u8) -> u16 {
        start::BANKS + 8 * u16::from(cycle) + u16::from(nth)
    }

    /// Room for a value in flight, `offset` bytes into a frame.
    pub(super) fn temporary(offset: u16, size: u16) -> Self {
        debug_assert!(offset + size <= Self::FRAME_BYTES);
        let at = start::FRAMES + offset;
        Self { at, size }
    }

    pub(super) fn is_temporary(self) -> bool {
        self.at >= start::FRAMES
    }

    pub(super) fn is_vector(self) -> bool {
        (start::VECTORS..start::ACCUMULATORS).contains(&self.at)
    }

    /// The same place, for a bundle that has the given frame.
    pub(super) fn in_frame(mut self, frame: u8) -> Self {
        if self.is_temporary() {
            self.at += u16::from(frame) * Self::FRAME_BYTES;
        }
        self
    }

    pub(super) fn part(self, offset: u16, size: u16) -> Self {
        let at = self.at + offset;
        Self { at, size }
    }

    pub(super) fn range(self) -> std::ops::Range<usize> {
        usize::from(self.at)..usize::from(self.at + self.size)
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        self.at < other.at + other.size && other.at < self.at + self.size
    }

    /// The bytes that two overlapping places share.
    pub(super) fn shared_with(self, other: Self) -> Self {
        let at = self.at.max(other.at);
        let size = (self.at + self.size).min(other.at + other.size) - at;
        Self { at, size }
    }
}

/// It is long enough that no `u16` index of any register needs a bounds check.
#[repr(C, align(64))]
pub(super) struct Registers(pub(super) [u8; (1 << 16) + 256]);

impl Registers {
    /// As a reset leaves them.
    pub(super) fn new(tile: Tile) -> Box<Self> {
        let mut registers = Box::new(Self([0; _]));
        registers.set(Place::ONE.at, 1u32);
        registers.set(Place::CORE_ID.at, [u16::from(tile.row), tile.column.into()]);
        registers.set(Place::LOOP_END.at, ADDRESS_MASK);
        for place in SET_AT_RESET.into_iter().filter_map(Place::named) {
            registers.set(place.at, 1u32);
        }
        registers
    }

    #[inline(always)]
    pub(super) fn get<T: Pod>(&self, at: u16) -> T {
        read(&self.0[usize::from(at)..])
    }

    #[inline(always)]
    pub(super) fn word(&self, at: u16) -> u32 {
        self.get(at)
    }

    #[inline(always)]
    pub(super) fn set<T: Pod>(&mut self, at: u16, value: T) {
        self.0[usize::from(at)..][..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
    }
}

/// The value that `bytes` start with. Unlike bytemuck's own, this compiles to plain vector moves.
#[inline(always)]
pub(super) fn read<T: Pod>(bytes: &[u8]) -> T {
    let mut value = T::zeroed();
    bytemuck::bytes_of_mut(&mut value).copy_from_slice(&bytes[..size_of::<T>()]);
    value
}
