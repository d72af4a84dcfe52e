//! A generation's table, as the decoder and the assembler use it.

mod form;
mod parse;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::Generation;
use crate::instruction::Slot;
use crate::register::{File, Register};
use form::{Form, Piece};

/// One way of packing slots into a bundle.
pub(crate) struct Format {
    pub(crate) size: usize,
    /// The bits outside the slots, and what they hold.
    pub(crate) mask: u128,
    pub(crate) fixed: u128,
    pub(crate) slots: Vec<(Slot, Piece)>,
}

#[derive(Default)]
pub(crate) struct Table {
    pub(crate) formats: Vec<Format>,
    /// By slot. The first of each is its nop.
    forms: [Vec<Form>; 7],
    /// By name, in lower case.
    registers: HashMap<String, Register>,
}

impl Table {
    pub(crate) fn of(generation: Generation) -> &'static Self {
        static AIE2: LazyLock<Table> =
            LazyLock::new(|| parse::table(include_str!("../../tables/aie2.txt")));
        static AIE2P: LazyLock<Table> =
            LazyLock::new(|| parse::table(include_str!("../../tables/aie2p.txt")));
        match generation {
            Generation::Aie2 => &AIE2,
            Generation::Aie2p => &AIE2P,
        }
    }

    pub(crate) fn forms(&self, slot: Slot) -> &[Form] {
        &self.forms[slot as usize]
    }

    pub(crate) fn all_forms(&self) -> impl Iterator<Item = &Form> {
        self.forms.iter().flatten()
    }

    pub(crate) fn nop(&self, slot: Slot) -> u64 {
        self.forms(slot)[0].opcode
    }

    pub(crate) fn register(&self, name: &str) -> Option<Register> {
        self.registers.get(&name.to_ascii_lowercase()).copied()
    }

    pub(crate) fn numbered(&self, file: File, number: u8) -> Option<Register> {
        (self.registers.values().copied()).find(|r| r.file == file && r.number == number)
    }
}
