//! The programs that a design loads into its cores, and what they show without being run.

mod arithmetic;
mod effects;
mod listing;
mod paths;
#[cfg(test)]
mod tests;
mod values;

use std::collections::BTreeMap;

pub use arithmetic::Arithmetic;
pub(crate) use arithmetic::MultiplyWord;
pub use listing::Line;
pub(crate) use values::OWN_MEMORY;

use self::paths::Reading;
use crate::registers::Register;
use crate::{DecodedDesign, Operation, Target, Tile};

/// Words of a core's memory, by index. A toolchain leaves holes between them.
type Words = BTreeMap<u32, u32>;

/// The program of one or more cores.
#[derive(Clone, Debug)]
pub struct Program {
    /// The cores that hold the same bytes.
    pub cores: Vec<Tile>,
    /// What they are read as.
    pub target: Target,
    code: Words,
    /// What the first of the cores starts with in its data memory.
    data: Words,
}

impl Program {
    /// The distinct programs that `operations` leave in the cores, in the order of their tiles.
    fn loaded_by<'a>(operations: impl Iterator<Item = &'a Operation>, target: Target) -> Vec<Self> {
        let mut memories: BTreeMap<Tile, [Words; 2]> = BTreeMap::new();
        for (address, value, mask) in operations.flat_map(Operation::writes) {
            let (memory, index) = match Register::at(address) {
                Some(Register::Program(index)) => (0, index),
                Some(Register::Memory(index)) => (1, index),
                _ => continue,
            };
            let words = &mut memories.entry(address.tile()).or_default()[memory];
            let word = words.entry(index).or_default();
            *word = (*word & !mask) | (value & mask);
        }
        let mut programs: Vec<Self> = Vec::new();
        for (tile, [code, data]) in memories {
            match programs.iter_mut().find(|program| program.code == code) {
                Some(program) => program.cores.push(tile),
                None if code.is_empty() => {}
                None => programs.push(Self {
                    cores: vec![tile],
                    target,
                    code,
                    data,
                }),
            }
        }
        programs
    }

    /// How many bytes are loaded.
    pub fn size(&self) -> usize {
        4 * self.code.len()
    }

    /// What the code that can be reached computes with.
    pub fn arithmetic(&self) -> Arithmetic {
        Reading::of(self).sightings.conclude()
    }

    /// The first bundle that can be reached and that is not wholly in the instruction set.
    pub fn first_unknown(&self) -> Option<Line> {
        let reading = Reading::of(self);
        let mut lines = reading.reached.iter().map(|&at| self.line(at, true));
        lines.find(|line| !line.is_known())
    }

    /// The loaded bytes from `address` on, as far as a bundle can reach.
    fn bytes_at(&self, address: u32) -> Vec<u8> {
        let words = (address / 4..).map_while(|index| self.code.get(&index));
        let bytes = words.flat_map(|word| word.to_le_bytes());
        (bytes.skip(address as usize % 4).take(isa::LONGEST_BUNDLE)).collect()
    }
}

impl DecodedDesign {
    /// The distinct programs that the cores hold when the first data moves.
    pub fn programs(&self) -> Vec<Program> {
        Program::loaded_by(self.setup(), self.dataflow.generation.target)
    }

    /// What the programs of all cores compute with, as far as they agree.
    pub fn arithmetic(&self) -> Arithmetic {
        let programs = self.programs();
        let sightings = programs.iter().map(|it| Reading::of(it).sightings);
        sightings.collect::<arithmetic::Sightings>().conclude()
    }
}
