//! One opcode with one list of operands, and the bits that hold them.

use std::sync::Arc;

use crate::instruction::{Instruction, Slot};
use crate::register::Register;
use crate::syntax::{Term, Value};

/// A run of bits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Piece {
    pub(super) lowest: u32,
    pub(super) width: u32,
}

impl Piece {
    pub(super) const fn mask(self) -> u128 {
        ((1 << self.width) - 1) << self.lowest
    }

    pub(crate) const fn read(self, word: u128) -> u64 {
        ((word & self.mask()) >> self.lowest) as u64
    }

    pub(crate) const fn write(self, value: u64) -> u128 {
        ((value as u128) << self.lowest) & self.mask()
    }
}

/// The registers that a field can name, by their code.
pub(super) type Class = Arc<[Option<Register>]>;

/// What the code in a field stands for.
#[derive(Clone, Debug)]
pub(super) enum Meaning {
    /// The field has no bits.
    Fixed(Value),
    Register(Class),
    /// So many units, counted from `least`: of the numbers with that code, the first from there.
    Number {
        least: i64,
        unit: i64,
    },
}

#[derive(Clone, Debug)]
pub(super) struct Field {
    /// The lowest part of the code comes first.
    pub(super) pieces: Vec<Piece>,
    pub(super) meaning: Meaning,
}

impl Field {
    fn read(&self, bits: u64) -> Option<Value> {
        let (mut code, mut width) = (0, 0);
        for piece in &self.pieces {
            code |= piece.read(bits.into()) << width;
            width += piece.width;
        }
        match &self.meaning {
            Meaning::Fixed(value) => Some(*value),
            Meaning::Register(class) => class.get(code as usize)?.map(Value::Register),
            Meaning::Number { least, unit } => {
                let units = least + (code as i64 - least).rem_euclid(1 << width);
                Some(Value::Immediate((units * unit) as i32))
            }
        }
    }

    /// Drops whatever does not fit, which reading the bits back then shows.
    fn write(&self, value: Value) -> u64 {
        let mut code = match (&self.meaning, value) {
            (Meaning::Register(class), Value::Register(register)) => {
                let code = class.iter().position(|&member| member == Some(register));
                code.unwrap_or(0) as u64
            }
            (Meaning::Number { unit, .. }, Value::Immediate(number)) => {
                (i64::from(number) / unit) as u64
            }
            _ => 0,
        };
        let mut bits = 0;
        for piece in &self.pieces {
            bits |= piece.write(code) as u64;
            code >>= piece.width;
        }
        bits
    }
}

#[derive(Debug)]
pub(crate) struct Form {
    pub(crate) slot: Slot,
    pub(crate) mnemonic: &'static str,
    /// What every bit outside the fields holds.
    pub(super) opcode: u64,
    /// The bits of the fields.
    pub(super) variable: u64,
    pub(super) operands: Arc<[Term<Field>]>,
}

impl Form {
    pub(crate) fn decode(&self, bits: u64) -> Option<Instruction> {
        if bits & !self.variable != self.opcode {
            return None;
        }
        let values = self.values(bits)?;
        Some(Instruction {
            slot: self.slot,
            mnemonic: self.mnemonic,
            operands: values.iter().map(Term::operand).collect::<Option<_>>()?,
        })
    }

    /// `None` if the operands are of other kinds, or out of range.
    pub(crate) fn encode(&self, values: &[Term<Value>]) -> Option<u64> {
        let fields = self.operands.iter().flat_map(Term::parts);
        let bits = (fields.zip(values.iter().flat_map(Term::parts)))
            .fold(self.opcode, |bits, (field, &value)| {
                bits | field.write(value)
            });
        (self.values(bits)? == values).then_some(bits)
    }

    fn values(&self, bits: u64) -> Option<Vec<Term<Value>>> {
        (self.operands.iter())
            .map(|term| term.try_map(|field| field.read(bits).ok_or(())).ok())
            .collect()
    }
}
