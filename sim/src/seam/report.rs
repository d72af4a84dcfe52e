//! What a core tells of itself: where it stands, why it stopped, and where its time went.

use std::fmt;

/// A bundle of a core's program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    /// Its address in program memory.
    pub address: u32,
    /// Its disassembly, or its bytes where it has none.
    pub instruction: String,
}

/// Written as `0x01a0 (acq #48, r0)`.
impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#06x} ({})", self.address, self.instruction)
    }
}

/// Why a core cannot go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trap {
    /// Whose fault it may be.
    pub kind: TrapKind,
    /// What the core did, to follow its name: `loads from 0x12340, where there is no memory`.
    pub what: String,
}

/// The kinds of [`Trap`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TrapKind {
    /// An operation or a mode that the simulator lacks. The program may be sound.
    UnknownOperation,
    /// Bytes that are no bundle.
    NoBundleFormat,
    /// Something that no sound program does, such as a wild address or a jump out of the program.
    Fault,
}

/// What one bundle of a program cost in a launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BundleProfile {
    /// The bundle.
    pub position: Position,
    /// How often it issued.
    pub runs: u64,
    /// The cycles lost to bank conflicts as it issued.
    pub memory_stalls: u64,
    /// Whether it holds a vector multiply.
    pub multiplies: bool,
}
