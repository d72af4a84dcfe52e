//! What each instruction does, and in which stages.
//!
//! Stages and latencies are those of the LLVM back end for AIE. Each function here returns `None`
//! for an instruction whose meaning it does not have.

mod control;
mod convert;
mod fifo;
mod lanes;
mod memory;
mod multiply;
mod permute;
mod ports;
mod scalar;

use isa::{File, Generation, Instruction, Operand, Register, Slot};

use super::plan::{Plan, Value};
use super::registers::{ADDRESS_MASK, Place};
use super::step::Bypass;
use crate::seam::signal;

/// The latency of the move slot's vector operations.
const MOVE: u8 = 2;

/// Adds an instruction to the plan of its bundle. `link` gives the address after the delay slots.
pub(super) fn add(
    plan: &mut Plan,
    generation: Generation,
    instruction: &Instruction,
    link: &dyn Fn() -> u32,
) -> Option<()> {
    let is_port =
        |operand: &Operand| matches!(operand, Operand::Register(it) if it.file == File::Port);
    let i = &mut Meaning {
        plan,
        generation,
        instruction,
    };
    match instruction.family() {
        _ if instruction.slot == Slot::Vector => {
            i.signals |= signal::VECTOR;
            multiply::meaning(i)
        }
        _ if instruction.operands.iter().any(is_port) => ports::meaning(i),
        _ if instruction.address().is_some_and(|address| address.fifo) => fifo::meaning(i),
        "j" | "jl" | "jz" | "jnz" | "jnzd" | "ret" | "done" => control::flow(i, link),
        "acq" | "rel" | "event" => control::request(i),
        "padda" | "paddb" | "padds" | "paddxm" => memory::step_pointer(i),
        "lda" | "vlda" | "vldb" => memory::load(i),
        "st" | "vst" => memory::store(i),
        "vups" | "vsrs" | "vsrsm" | "vpack" | "vunpack" | "vconv" | "vfloor" => convert::meaning(i),
        family if family.starts_with('v') => permute::meaning(i).or_else(|| lanes::meaning(i)),
        _ => scalar::meaning(i),
    }
}

/// An instruction, and the plan that it is added to.
struct Meaning<'a> {
    plan: &'a mut Plan,
    generation: Generation,
    instruction: &'a Instruction,
}

impl std::ops::Deref for Meaning<'_> {
    type Target = Plan;

    fn deref(&self) -> &Plan {
        self.plan
    }
}

impl std::ops::DerefMut for Meaning<'_> {
    fn deref_mut(&mut self) -> &mut Plan {
        self.plan
    }
}

impl Meaning<'_> {
    /// The words of the mnemonic, which dots separate.
    fn words(&self) -> Vec<&'static str> {
        self.instruction.mnemonic.split('.').collect()
    }

    fn has(&self, word: &str) -> bool {
        self.words().contains(&word)
    }

    fn last(&self) -> usize {
        self.instruction.operands.len().saturating_sub(1)
    }

    /// The first on AIE2, and the second on AIE2P.
    fn by_generation<T>(&self, aie2: T, aie2p: T) -> T {
        match self.generation {
            Generation::Aie2 => aie2,
            Generation::Aie2p => aie2p,
        }
    }

    fn register(&self, operand: usize) -> Option<Register> {
        match self.instruction.operands.get(operand)? {
            &Operand::Register(register) => Some(register),
            _ => None,
        }
    }

    fn immediate(&self, operand: usize) -> Option<i32> {
        match self.instruction.operands.get(operand)? {
            &Operand::Immediate(value) => Some(value),
            _ => None,
        }
    }

    fn place(&self, operand: usize) -> Option<Place> {
        Place::of(self.register(operand)?)
    }

    /// An operand at issue.
    fn input(&mut self, operand: usize) -> Option<Value> {
        match self.immediate(operand) {
            Some(value) => Some(self.constant(value)),
            None => self.input_at(1, operand),
        }
    }

    fn input_at(&mut self, stage: u8, operand: usize) -> Option<Value> {
        let place = self.place(operand)?;
        Some(self.read_at(stage, place, Bypass::None))
    }

    /// An operand as 32 bits of data. Narrower registers keep spare bits until they are read so.
    fn data(&mut self, operand: usize) -> Option<Value> {
        let value = self.input(operand)?;
        Some(match self.register(operand).map(bits) {
            Some(mask) if mask != u32::MAX => self.scalar([value], move |[value]| value & mask),
            _ => value,
        })
    }

    /// A register that the instruction does not name.
    fn named_at(&mut self, stage: u8, name: &str) -> Option<Value> {
        Some(self.read_at(stage, Place::named(name)?, Bypass::None))
    }

    fn output(&mut self, operand: usize, value: Value, latency: u8) -> Option<()> {
        let place = self.place(operand).filter(|it| it.size == value.size())?;
        self.write(place, value, latency);
        Some(())
    }

    /// The move slot's bypass serves whole x registers, and on AIE2 their low halves.
    fn move_bypass(&self, place: Place) -> Bypass {
        let smallest = self.by_generation(32, 64);
        if place.is_vector() && place.at.is_multiple_of(64) && place.size >= smallest {
            Bypass::Move
        } else {
            Bypass::None
        }
    }

    /// A vector operand of the move slot.
    fn vector(&mut self, operand: usize) -> Option<Value> {
        let place = self.place(operand)?;
        Some(self.plan.read_at(1, place, self.move_bypass(place)))
    }

    /// The move slot's vector result, which is its first operand.
    fn vector_result(&mut self, value: Value) -> Option<()> {
        let place = self.place(0).filter(|it| it.size == value.size())?;
        self.plan
            .write_by(place, value, MOVE, self.move_bypass(place));
        Some(())
    }

    /// Whether lanes are signed. AIE2P names a register for it. On AIE2 a `word` such as `s16`
    /// says so, and one such as `d16` leaves it to the register `control`.
    fn sign_at(&mut self, stage: u8, word: &str, control: &str) -> Option<Value> {
        let is_sign = |&operand: &usize| {
            self.register(operand)
                .is_some_and(|it| it.name.contains("Sign"))
        };
        match (1..=self.last()).find(is_sign) {
            Some(operand) => self.input_at(stage, operand),
            None if word.starts_with('d') => self.named_at(stage, control),
            None => Some(Value::ONE),
        }
    }
}

/// The bits that a scalar register has.
fn bits(register: Register) -> u32 {
    match (register.file, register.name) {
        (File::P | File::M | File::Dn | File::Dj | File::Dc, _)
        | (_, "sp" | "lr" | "ls" | "le") => ADDRESS_MASK,
        (File::S, _) => 63,
        _ => u32::MAX,
    }
}

/// The width in a word such as `16`, `s16` or `bf16`.
fn width(word: &str) -> Option<u32> {
    word.trim_start_matches(char::is_alphabetic).parse().ok()
}
