//! One operation of a bundle, and its text.

use std::fmt;

use crate::register::Register;

/// The unit of a core that takes an instruction, in the order of listings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Slot {
    /// The first load unit.
    LoadA,
    /// The second load unit.
    LoadB,
    /// The store unit, which also narrows accumulators.
    Store,
    /// The scalar unit.
    Scalar,
    /// Moves, shuffles and the vector ALU.
    Move,
    /// The scalar and move slots as one, for long constants.
    Long,
    /// The multiplier.
    Vector,
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::LoadA => "load A",
            Self::LoadB => "load B",
            Self::Store => "store",
            Self::Scalar => "scalar",
            Self::Move => "move",
            Self::Long => "long",
            Self::Vector => "vector",
        })
    }
}

/// How an access uses its pointer. Immediates are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// At the pointer plus this.
    Offset(i32),
    /// At the pointer plus this dj.
    Indexed(u8),
    /// At the pointer, which then grows by this.
    Step(i32),
    /// At the pointer, which then grows by this m.
    StepBy(u8),
    /// At the pointer, which then takes a step of the walk in the m, dn, dj and dc of this number.
    Step2d(u8),
    /// The same with one more dimension, in the registers of this number plus four.
    Step3d(u8),
}

impl Mode {
    /// What a listing adds to the mnemonic.
    pub(crate) const fn suffix(self) -> &'static str {
        match self {
            Self::Step2d(_) => ".2d",
            Self::Step3d(_) => ".3d",
            _ => "",
        }
    }
}

/// A place in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// A p, or `sp`.
    pub pointer: Register,
    /// How it is used.
    pub mode: Mode,
    /// Whether the access goes through the pointer's FIFO, whose position is in r24, r25 or r26.
    pub fifo: bool,
}

/// The FIFO and its position register, for p0, p1 and p2.
pub(crate) const FIFOS: [[&str; 2]; 3] = [["lf0", "r24"], ["lf1", "r25"], ["sf", "r26"]];

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}", self.pointer)?;
        let fifo = FIFOS.get(usize::from(self.pointer.number));
        if let Some([buffer, position]) = fifo.filter(|_| self.fifo) {
            write!(f, ", {buffer}, {position}")?;
        }
        let (before, after) = if self.fifo { ("", "]") } else { ("]", "") };
        match self.mode {
            Mode::Offset(0) => write!(f, "]"),
            Mode::Offset(bytes) => write!(f, ", #{bytes}]"),
            Mode::Indexed(n) => write!(f, ", dj{n}]"),
            Mode::Step(bytes) => write!(f, "{before}, #{bytes}{after}"),
            Mode::StepBy(n) => write!(f, "{before}, m{n}{after}"),
            Mode::Step2d(n) | Mode::Step3d(n) => write!(f, "{before}, d{n}{after}"),
        }
    }
}

/// What an instruction reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// A register or a port.
    Register(Register),
    /// A constant, or an address in the program.
    Immediate(i32),
    /// A place in memory.
    Address(Address),
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Register(register) => register.fmt(f),
            Self::Immediate(value) => write!(f, "#{value}"),
            Self::Address(address) => address.fmt(f),
        }
    }
}

/// What one slot does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    /// The slot.
    pub slot: Slot,
    /// Such as `vst.srs.s16.s32`. The `.2d` or `.3d` of a listing is left to the address.
    pub mnemonic: &'static str,
    /// In the order of listings: results first, but a store's address last.
    pub operands: Vec<Operand>,
}

impl Instruction {
    /// The mnemonic up to its first dot.
    pub fn family(&self) -> &'static str {
        let mnemonic = self.mnemonic;
        mnemonic.split_once('.').map_or(mnemonic, |(head, _)| head)
    }

    /// The operand that is a place in memory, if there is one.
    pub fn address(&self) -> Option<Address> {
        self.operands.iter().find_map(|operand| match operand {
            Operand::Address(address) => Some(*address),
            _ => None,
        })
    }

    pub(crate) fn is_nop(&self) -> bool {
        self.mnemonic.starts_with("nop")
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (family, rest) = self.mnemonic.split_at(self.family().len());
        let walk = self.address().map_or("", |address| address.mode.suffix());
        write!(f, "{family}{walk}{rest}")?;
        for (index, operand) in self.operands.iter().enumerate() {
            write!(f, "{} {operand}", if index == 0 { "" } else { "," })?;
        }
        Ok(())
    }
}
