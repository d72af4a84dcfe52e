//! The decoder: from bytes to the instructions that issue in one cycle.

use std::fmt;

use crate::Generation;
use crate::instruction::{Instruction, Slot};
use crate::table::Table;

/// The bytes of the longest bundle, which is the only size that the assembler writes.
pub const LONGEST_BUNDLE: usize = 16;

/// What a core issues in one cycle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bundle {
    /// Its bytes: an even number from 2 to 16.
    pub size: usize,
    /// Its instructions in the order of [`Slot`], without the nops.
    pub instructions: Vec<Instruction>,
    /// The slots that hold no instruction of the table.
    pub unknown: Vec<Unknown>,
}

/// The bits of a slot that match no instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unknown {
    /// The slot.
    pub slot: Slot,
    /// What it holds.
    pub bits: u64,
}

/// Why bytes are no bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecodeError {
    /// They end too soon.
    Truncated {
        /// The size that the first byte announces.
        size: usize,
    },
    /// The bits around the slots are those of no bundle format.
    NoFormat {
        /// The size that the first byte announces.
        size: usize,
    },
}

/// Decodes the bundle that `bytes` begin with.
pub fn decode(generation: Generation, bytes: &[u8]) -> Result<Bundle, DecodeError> {
    let size = bytes.first().map_or(2, |&first| size(generation, first));
    let mut word = [0; LONGEST_BUNDLE];
    word[..size].copy_from_slice(bytes.get(..size).ok_or(DecodeError::Truncated { size })?);
    let word = u128::from_le_bytes(word);

    let table = Table::of(generation);
    let format = (table.formats.iter())
        .find(|format| format.size == size && word & format.mask == format.fixed)
        .ok_or(DecodeError::NoFormat { size })?;
    let mut bundle = Bundle {
        size,
        instructions: Vec::new(),
        unknown: Vec::new(),
    };
    for &(slot, piece) in &format.slots {
        let bits = piece.read(word);
        match table.forms(slot).iter().find_map(|form| form.decode(bits)) {
            Some(instruction) if instruction.is_nop() => {}
            Some(instruction) => bundle.instructions.push(instruction),
            None => bundle.unknown.push(Unknown { slot, bits }),
        }
    }
    Ok(bundle)
}

fn size(generation: Generation, first: u8) -> usize {
    // The generations differ in the sense of the lowest bit.
    match (first ^ u8::from(generation == Generation::Aie2p)) & 0xf {
        0b0001 => 2,
        0b1001 => 4,
        0b0101 | 0b1101 => 6,
        0b0011 => 8,
        0b1011 => 10,
        0b0111 => 12,
        0b1111 => 14,
        _ => 16,
    }
}

impl fmt::Display for Bundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let known = self.instructions.iter().map(Instruction::to_string);
        let parts: Vec<_> = (known.chain(self.unknown.iter().map(Unknown::to_string))).collect();
        if parts.is_empty() {
            return f.pad("nop");
        }
        f.pad(&parts.join("; "))
    }
}

impl fmt::Display for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "unknown {} operation {:#x}", self.slot, self.bits)
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Truncated { size } => write!(f, "the program ends in a bundle of {size} bytes"),
            Self::NoFormat { size } => write!(f, "{size} bytes that fit no bundle format"),
        }
    }
}

impl std::error::Error for DecodeError {}
