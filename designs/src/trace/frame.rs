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

/// One frame.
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
    /// A byte that opens no frame.
    Unknown(u8),
}

impl Frame {
    /// The frame at the top of `bits`, and its length in bytes.
    #[inline(always)]
    pub(super) fn read(bits: u64, mode: Mode) -> (Self, usize) {
        let first = (bits >> 56) as u8;
        // `width` bits, after the first `skip`.
        let field = |skip: u32, width: u32| (bits << skip >> (64 - width)) as u32;
        let single = |skip, width| Self::Event {
            slots: 1 << field(skip, 3),
            gap: field(skip + 3, width),
        };
        let multiple = |skip, width| Self::Event {
            slots: field(skip, 8) as u8,
            gap: field(skip + 8, width),
        };
        let timed = mode == Mode::EventTime;
        match first {
            0x00..=0x7F if timed => (single(1, 4), 1),
            0xC0..=0xCF if timed => (multiple(4, 4), 2),
            0xE0..=0xEF => (Self::Repeat(field(4, 4) as u16), 1),
            0xFE => (Self::Filler, 1),
            0x80..=0x9F if timed => (single(3, 10), 2),
            0xA0..=0xBF if timed => (single(3, 18), 3),
            0xD0..=0xD3 if timed => (multiple(6, 10), 3),
            0xD4..=0xD7 if timed => (multiple(6, 18), 4),
            0xC4..=0xC7 => {
                let (slots, pc) = (field(6, 8) as u8, field(18, 14) as u16);
                (Self::Pc { slots, pc }, 4)
            }
            0xD8..=0xDB => (Self::Repeat(field(6, 10) as u16), 2),
            0xDC..=0xDF => (Self::Stop { gap: field(14, 18) }, 4),
            0xF0..=0xF7 if let Some(mode) = Mode::from_bits(first) => {
                let start = Self::Start {
                    mode,
                    timer: bits << 8 >> 8,
                    resumed: first & 4 != 0,
                };
                (start, MAX_FRAME_BYTES)
            }
            0xFF => (Self::Sync, 1),
            _ => (Self::Unknown(first), 1),
        }
    }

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
            Self::Unknown(byte) => (byte.into(), 1),
        };
        (bits.into(), length)
    }
}
