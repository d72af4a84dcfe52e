//! Packet headers, and finding the packets in a buffer that may have holes and damage.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

/// A packet is a header word and seven payload words.
pub const PACKET_WORDS: usize = 8;

/// Header bits 30..28 and 11..5, which the hardware leaves at zero.
const RESERVED_HEADER_BITS: u32 = 0x7000_0FE0;

/// The most headers that one buffer may use. The largest NPU has 80 trace units.
const MAX_HEADERS: usize = 256;

/// The module that a trace unit watches, numbered as mlir-aie numbers the packet types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum UnitKind {
    /// A compute tile's core.
    Core,
    /// A compute tile's memory module.
    Mem,
    /// A shim tile.
    Shim,
    /// A memory tile.
    MemTile,
}

impl UnitKind {
    /// Every kind, by packet type.
    pub const ALL: [Self; 4] = [Self::Core, Self::Mem, Self::Shim, Self::MemTile];

    /// The name that mlir-aie gives it.
    pub const fn name(self) -> &'static str {
        ["core", "mem", "shim", "memtile"][self as usize]
    }
}

impl FromStr for UnitKind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut kinds = Self::ALL.into_iter();
        kinds
            .find(|kind| kind.name().eq_ignore_ascii_case(text))
            .ok_or_else(|| format!("expected core, mem, shim or memtile, found {text:?}"))
    }
}

/// One trace unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Unit {
    /// The packet type.
    pub kind: UnitKind,
    /// The column: in a packet it counts from the array's edge, in a design from the partition's.
    pub column: u8,
    /// The row.
    pub row: u8,
}

impl Unit {
    /// The unit that sent a packet, or `None` if `word` has even parity or a reserved bit set.
    pub fn from_header(word: u32) -> Option<Self> {
        (word.count_ones() % 2 == 1 && word & RESERVED_HEADER_BITS == 0).then(|| Self {
            kind: UnitKind::ALL[(word >> 12 & 3) as usize],
            column: (word >> 21 & 0x7F) as u8,
            row: (word >> 16 & 0x1F) as u8,
        })
    }

    /// The header of this unit's packets.
    pub fn header(self, packet_id: u8) -> u32 {
        let word = u32::from(self.column & 0x7F) << 21
            | u32::from(self.row & 0x1F) << 16
            | (self.kind as u32) << 12
            | u32::from(packet_id & 0x1F);
        word | u32::from(word.count_ones().is_multiple_of(2)) << 31
    }
}

/// Written as `core (1,2)`: the kind, the column and the row.
impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, column, row } = self;
        write!(f, "{} ({column},{row})", kind.name())
    }
}

/// Words that are not a whole packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Damage {
    /// Words that follow no valid header. They are skipped.
    BadHeader {
        /// What stood in the header's place.
        found: u32,
    },
    /// A packet that the next header cuts short: words are missing from the dump.
    ShortPacket {
        /// Its length, header included.
        words: usize,
    },
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BadHeader { found } => write!(f, "{found:08x} is not a packet header"),
            Self::ShortPacket { words } => {
                write!(f, "the packet has {words} words instead of {PACKET_WORDS}")
            }
        }
    }
}

/// What a [`Splitter`] finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    /// A unit's next payload words: seven, or fewer where the capture ends.
    Packet(Unit, &'a [u32]),
    /// Something else.
    Damage(Damage),
}

/// Cuts a buffer, fed in parts of any size, into packets.
#[derive(Debug, Default)]
pub struct Splitter {
    pending: Vec<u32>,
    /// The index in the buffer of `pending[0]`.
    position: u64,
    /// The headers seen so far, sorted. They show where packets resume after lost words.
    headers: Vec<u32>,
}

impl Splitter {
    /// Takes the buffer's next words. `found` gets each piece with the index of its first word.
    pub fn push(&mut self, words: &[u32], found: impl FnMut(u64, Piece<'_>)) {
        self.pending.extend_from_slice(words);
        // Judging a packet takes the word after it too.
        self.split(PACKET_WORDS, found);
    }

    /// Ends the buffer, which may be in the middle of a packet.
    pub fn finish(mut self, found: impl FnMut(u64, Piece<'_>)) {
        self.split(0, found);
    }

    fn split(&mut self, keep: usize, mut found: impl FnMut(u64, Piece<'_>)) {
        let mut pending = std::mem::take(&mut self.pending);
        let mut rest = &pending[..];
        while rest.len() > keep {
            let position = self.position;
            let used = self.take_piece(rest, &mut |piece| found(position, piece));
            self.position += used as u64;
            rest = &rest[used..];
        }
        pending.drain(..pending.len() - rest.len());
        self.pending = pending;
    }

    /// Reports what `words` open with, and returns its length.
    #[inline]
    fn take_piece(&mut self, words: &[u32], found: &mut impl FnMut(Piece<'_>)) -> usize {
        // Zeros are unused buffer, and do not end it: a second channel starts further in.
        if words[0] == 0 {
            return words.iter().take_while(|&&word| word == 0).count();
        }
        let packet = &words[..words.len().min(PACKET_WORDS)];
        let next = words.get(PACKET_WORDS).copied();
        let unit = self.admit(packet[0]);
        let in_step = match next {
            Some(0) | None => unit.is_some(),
            Some(word) => Unit::from_header(word).is_some(),
        };
        let is_header = |word: &u32| match &self.headers[..] {
            [] => Unit::from_header(*word).is_some(),
            known => known.binary_search(word).is_ok(),
        };
        let resumes = match in_step {
            true => None,
            false => packet[1..].iter().position(is_header),
        };
        let length = resumes.map_or(packet.len(), |at| at + 1);
        let Some(unit) = unit else {
            found(Piece::Damage(Damage::BadHeader { found: packet[0] }));
            return length;
        };
        let mut payload = &packet[1..length];
        if length < packet.len() {
            found(Piece::Damage(Damage::ShortPacket { words: length }));
        } else if next == Some(0) {
            // Zeros that run on past the packet are buffer that the DMA never reached.
            while let [data @ .., 0] = payload {
                payload = data;
            }
        }
        found(Piece::Packet(unit, payload));
        length
    }

    #[inline]
    fn admit(&mut self, header: u32) -> Option<Unit> {
        let unit = Unit::from_header(header)?;
        if let Err(place) = self.headers.binary_search(&header) {
            if self.headers.len() == MAX_HEADERS {
                return None;
            }
            self.headers.insert(place, header);
        }
        Some(unit)
    }
}
