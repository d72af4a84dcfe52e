//! The frames of a unit's payload bytes. Fields are big-endian.
//!
//! | Frame | Bits (`s` slot, `m` slot mask, `d` gap, `r` count) |
//! |---|---|
//! | Single | `0 sss d:4`, `100 sss d:10`, `101 sss d:18` |
//! | Multiple | `1100 m:8 d:4`, `110100 m:8 d:10`, `110101 m:8 d:18` |
//! | Event-PC | `110001 m:8`, 4 spare bits, a 14-bit program counter |
//! | Repeat | `1110 r:4`, `110110 r:10` |
//! | Stop | `110111`, 8 spare bits, `d:18` |
//! | Start | `11110`, a resumed bit, a 2-bit mode, a 56-bit timer |
//! | Filler, Sync | `FE`, `FF` |

use serde::Serialize;

/// The cycles that a Sync frame stands for: the range of the widest gap field.
pub(super) const SYNC_CYCLES: u32 = 1 << 18;
/// The largest count of one Repeat frame.
pub(super) const MAX_REPEAT: u16 = 1023;
/// The length of the longest frame, Start.
pub(super) const MAX_FRAME_BYTES: usize = 8;

/// What a unit records. Only cores have the last two modes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// Events with their cycles.
    #[default]
    EventTime,
    /// Events with the program counter, and no time.
    EventPc,
    /// Branches, in a format that is not documented.
    Execution,
}

impl Mode {
    /// The mode in the low two bits of a Start frame's first byte or of `Trace_Control0`.
    pub(super) fn from_bits(bits: u8) -> Option<Self> {
        let modes = [Self::EventTime, Self::EventPc, Self::Execution];
        modes.get(usize::from(bits & 3)).copied()
    }
}

/// One frame, to be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Frame {
    /// Tracing begins.
    Start {
        /// How the following frames are read.
        mode: Mode,
        /// The tile's 56-bit timer.
        timer: u64,
        /// The unit had overrun its queue, so events before this frame are missing.
        resumed: bool,
    },
    /// After `gap` quiet cycles, `slots` are high for one cycle.
    Event {
        /// Bit i is slot i.
        slots: u8,
        /// Under 2^18.
        gap: u32,
    },
    /// `slots` are high with the program counter at `pc`.
    Pc {
        /// Bit i is slot i.
        slots: u8,
        /// Under 2^14.
        pc: u16,
    },
    /// The previous frame, up to 1023 more times.
    Repeat(u16),
    /// 2^18 quiet cycles.
    Sync,
    /// Tracing ends after `gap` quiet cycles.
    Stop {
        /// Under 2^18.
        gap: u32,
    },
    /// Padding.
    Filler,
}

impl Frame {
    /// The shortest encoding, in the low bytes of the value, and its length in bytes.
    pub(super) fn write(self) -> (u64, usize) {
        let (bits, length) = match self {
            Self::Start {
                mode,
                timer,
                resumed,
            } => {
                let first = 0xF0 | u64::from(resumed) << 2 | mode as u64;
                return (first << 56 | timer << 8 >> 8, MAX_FRAME_BYTES);
            }
            Self::Event { slots, gap } if slots.is_power_of_two() => {
                let slot = slots.trailing_zeros();
                match gap {
                    0..16 => (slot << 4 | gap, 1),
                    16..1024 => (0b100 << 13 | slot << 10 | gap, 2),
                    _ => (0b101 << 21 | slot << 18 | gap, 3),
                }
            }
            Self::Event { slots, gap } => {
                let slots = u32::from(slots);
                match gap {
                    0..16 => (0b1100 << 12 | slots << 4 | gap, 2),
                    16..1024 => (0b11_0100 << 18 | slots << 10 | gap, 3),
                    _ => (0b11_0101 << 26 | slots << 18 | gap, 4),
                }
            }
            Self::Pc { slots, pc } => (0b11_0001 << 26 | u32::from(slots) << 18 | u32::from(pc), 4),
            Self::Repeat(count @ 0..16) => (0xE0 | u32::from(count), 1),
            Self::Repeat(count) => (0b11_0110 << 10 | u32::from(count), 2),
            Self::Stop { gap } => (0b11_0111 << 26 | gap, 4),
            Self::Sync => (0xFF, 1),
            Self::Filler => (0xFE, 1),
        };
        (bits.into(), length)
    }
}

/// What a frame does to a reader. Filler is a Repeat of zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Event,
    Repeat,
    Pc,
    Sync,
    Stop,
    Start,
    Unknown,
}

/// How to read the frames that open with one byte. Reading by table needs no branch on the form
/// of a frame, which a processor cannot predict.
#[derive(Clone, Copy, Debug)]
pub(super) struct Form {
    pub(super) kind: Kind,
    pub(super) length: u8,
    /// The slot of a Single, as a mask.
    single: u8,
    /// Where the slot mask is; past the top of any frame if there is none.
    mask_shift: u8,
    /// The bits of the gap, count or program counter, which end the frame.
    value_mask: u32,
}

impl Form {
    /// The form of each first byte in `mode`.
    pub(super) fn table(mode: Mode) -> &'static [Self; 256] {
        static TIMED: [Form; 256] = Form::build_table(true);
        static UNTIMED: [Form; 256] = Form::build_table(false);
        if mode == Mode::EventTime {
            &TIMED
        } else {
            &UNTIMED
        }
    }

    const fn build_table(timed: bool) -> [Self; 256] {
        let mut table = [Self::plain(Kind::Unknown, 1, 0); 256];
        let mut index = 0;
        while index < table.len() {
            let first = index as u8;
            table[index] = match first {
                0x00..=0x7F if timed => Self::single(1, 4, first >> 4),
                0x80..=0x9F if timed => Self::single(2, 10, first >> 2),
                0xA0..=0xBF if timed => Self::single(3, 18, first >> 2),
                0xC0..=0xCF if timed => Self::masked(Kind::Event, 2, 4, 4),
                0xD0..=0xD3 if timed => Self::masked(Kind::Event, 3, 10, 10),
                0xD4..=0xD7 if timed => Self::masked(Kind::Event, 4, 18, 18),
                0xC4..=0xC7 => Self::masked(Kind::Pc, 4, 14, 18),
                0xD8..=0xDB => Self::plain(Kind::Repeat, 2, 10),
                0xDC..=0xDF => Self::plain(Kind::Stop, 4, 18),
                0xE0..=0xEF => Self::plain(Kind::Repeat, 1, 4),
                0xF0..=0xF7 => Self::plain(Kind::Start, MAX_FRAME_BYTES as u8, 0),
                0xFE => Self::plain(Kind::Repeat, 1, 0),
                0xFF => Self::plain(Kind::Sync, 1, 0),
                _ => table[index],
            };
            index += 1;
        }
        table
    }

    const fn plain(kind: Kind, length: u8, value_bits: u8) -> Self {
        Self::masked(kind, length, value_bits, 32)
    }

    const fn single(length: u8, gap_bits: u8, slot: u8) -> Self {
        Self {
            single: 1 << (slot & 7),
            ..Self::plain(Kind::Event, length, gap_bits)
        }
    }

    const fn masked(kind: Kind, length: u8, value_bits: u8, mask_shift: u8) -> Self {
        Self {
            kind,
            length,
            single: 0,
            mask_shift,
            value_mask: (1 << value_bits) - 1,
        }
    }

    /// The slots and the value of the frame at the top of `bits`. Not for Start.
    #[inline]
    pub(super) fn fields(&self, bits: u64) -> (u8, u64) {
        let frame = bits >> (64 - 8 * self.length);
        let slots = self.single | (frame >> self.mask_shift) as u8;
        (slots, frame & u64::from(self.value_mask))
    }
}
