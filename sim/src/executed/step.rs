//! What an instruction does in one stage of the pipeline.

use std::sync::Arc;

use super::operands::{Operands, Stop};
use super::registers::Place;

/// Computes outputs from inputs. It reads every input before it writes, since the two may share a
/// place, and it writes nothing if it fails, since it may be tried again.
pub(super) type Function = Arc<dyn Fn(&mut Operands) -> Result<(), Stop> + Send + Sync>;

#[derive(Clone)]
pub(super) struct Step {
    pub(super) action: Action,
    pub(super) inputs: Vec<Place>,
    pub(super) outputs: Vec<Place>,
    /// Counted from 1, the stage of issue.
    pub(super) stage: u8,
    pub(super) phase: Phase,
    /// The address of its bundle.
    pub(super) origin: u16,
    /// Where it notes its bank, if it reaches memory and is in a block.
    pub(super) bank: u16,
}

/// The order of things within a cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// A register is copied into the pipeline.
    Read(Bypass),
    /// Something that the array sees or settles. Its cycle starts a block, so its time is exact.
    Request,
    Compute,
    Load,
    Store,
    /// A result is copied to its register.
    Land(Bypass),
}

impl Phase {
    pub(super) fn rank(self) -> u8 {
        match self {
            Self::Read(_) => 0,
            Self::Request => 1,
            Self::Compute | Self::Load => 2,
            Self::Store => 3,
            Self::Land(_) => 4,
        }
    }
}

/// A path on which a read sees a result in the cycle in which that lands, if both are on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Bypass {
    None,
    /// Between the vector operations of the move slot.
    Move,
    /// Between the accumulators of integer multiplies and sums.
    Accumulator,
}

#[derive(Clone)]
pub(super) enum Action {
    Copy,
    /// Two inputs and this.
    Add(i32),
    /// From the pointer and the offset that are its inputs.
    Load(Access),
    /// The same, with the data as a third input.
    Store(Access),
    Call(Function, Shortcut),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Access {
    pub(super) bytes: u8,
    /// Whether a byte or a half word is loaded with its sign.
    pub(super) signed: bool,
    /// Added to the offset.
    pub(super) immediate: i32,
    /// Whether the offset is left out of the address, and the sum is a further output instead.
    pub(super) stepping: bool,
}

/// A frequent function that the interpreter knows a faster way to, at least in the usual modes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shortcut {
    None,
    /// Two inputs and this, with the carry as a second output.
    AddWithCarry(i32),
    /// The first input times the second, plus the third.
    MultiplyAdd,
    /// Multiplies that add one accumulator: of two x registers, of two vectors of bf16, and
    /// of two ex registers.
    Integers,
    Floats,
    Blocks,
    /// On a core with so many modes.
    Shuffle {
        modes: u32,
    },
    /// `ups` and `srs` between lanes of a width and of twice or four times that.
    Widen,
    Narrow,
}
