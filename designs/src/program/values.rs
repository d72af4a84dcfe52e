//! What is known of a core's registers and memory along one path: constants, and where the
//! other values come from.

use std::collections::BTreeMap;
use std::ops::Range;

use isa::{Address, Bundle, File, Instruction, Mode, Operand, Register};

use super::Program;
use super::arithmetic::Sightings;
use crate::Dtype;

/// Where a core finds its own data memory.
pub(crate) const OWN_MEMORY: u32 = 0x7_0000;

/// Bounds the copy that each branch makes.
const MAX_REMEMBERED: usize = 1 << 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Value {
    #[default]
    Unknown,
    Constant(i32),
    /// A scalar from outside the stack, with what the design put there at first.
    Loaded(Dtype, Option<i32>),
    /// Narrowed from what was in memory: a part of an f32 factor, or sums that were kept wide.
    Narrowed(Dtype),
    /// Made from products, with the type of its lanes if that is one of ours.
    Sum(Option<Dtype>),
}

impl Value {
    pub(super) const fn constant(self) -> Option<i32> {
        match self {
            Self::Constant(value) | Self::Loaded(_, Some(value)) => Some(value),
            _ => None,
        }
    }

    /// The origin of something that is computed from both.
    pub(super) const fn mix(self, other: Self) -> Self {
        match (self, other) {
            (Self::Sum(lanes), _) | (_, Self::Sum(lanes)) => Self::Sum(lanes),
            (Self::Narrowed(to), _) | (_, Self::Narrowed(to)) => Self::Narrowed(to),
            _ => Self::Unknown,
        }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        let sum = (self.constant().zip(other.constant())).map(|(a, b)| a.wrapping_add(b));
        sum.map_or(self.mix(other), Self::Constant)
    }
}

/// A scalar register, or 32 bytes of the vectors or accumulators.
type Cell = (u8, u8);

fn cells(file: File, number: u8) -> impl Iterator<Item = Cell> + Clone {
    let (store, size) = match file {
        File::W => (File::W, 1),
        File::X | File::Ex => (File::W, 2),
        File::Y | File::Ey => (File::W, 4),
        File::Am => (File::Am, 1),
        File::Bm => (File::Am, 2),
        File::Cm => (File::Am, 4),
        File::Dm => (File::Am, 8),
        File::Pair => (File::R, 2),
        _ => (file, 1),
    };
    (number * size..(number + 1) * size).map(move |index| (store as u8, index))
}

pub(super) const fn integer(bits: u32) -> Option<Dtype> {
    match bits {
        8 => Some(Dtype::I8),
        16 => Some(Dtype::I16),
        32 => Some(Dtype::I32),
        _ => None,
    }
}

/// The size in the first part such as `.s16` of a mnemonic.
pub(super) fn stated_bits(mnemonic: &str) -> Option<u32> {
    (mnemonic.split('.').skip(1)).find_map(|part| part.strip_prefix(['s', 'u', 'd'])?.parse().ok())
}

#[derive(Clone)]
pub(super) struct Values<'a> {
    pub(super) program: &'a Program,
    registers: BTreeMap<Cell, Value>,
    /// Results on their way, each with the bundles until it lands. Compilers count on reading the
    /// old value until then.
    in_flight: Vec<(u8, Cell, Value)>,
    /// What the program stored at known addresses.
    memory: BTreeMap<u32, Value>,
    /// It grows upward from the first value of `sp`.
    stack: Option<Range<u32>>,
    /// The registers that are looked up by name.
    modes: BTreeMap<&'static str, Value>,
}

impl<'a> Values<'a> {
    pub(super) fn at_reset(program: &'a Program) -> Self {
        Self {
            program,
            registers: BTreeMap::new(),
            in_flight: Vec::new(),
            memory: BTreeMap::new(),
            stack: None,
            modes: BTreeMap::new(),
        }
    }

    pub(super) fn of(&self, operand: &Operand) -> Value {
        match *operand {
            Operand::Register(register) if register.file == File::Special => {
                self.mode(register.name)
            }
            Operand::Register(register) => self.read(register.file, register.number),
            Operand::Immediate(value) => Value::Constant(value),
            Operand::Address(_) => Value::Unknown,
        }
    }

    fn read(&self, file: File, number: u8) -> Value {
        let each = cells(file, number).map(|cell| self.registers.get(&cell).copied());
        let mixed = each.map(Option::unwrap_or_default).reduce(Value::mix);
        mixed.unwrap_or_default()
    }

    pub(super) fn mode(&self, name: &str) -> Value {
        // Compilers copy these where they want a 1 in another control register.
        let is_one = name.ends_with("Sign1") || name.ends_with("CDEn");
        let at_reset = Value::Constant(is_one.into());
        self.modes.get(name).copied().unwrap_or(at_reset)
    }

    /// Passes one bundle, all of whose instructions read before any writes.
    pub(super) fn issue(&mut self, bundle: &Bundle, seen: &mut Sightings) {
        let mut results = Vec::new();
        for instruction in &bundle.instructions {
            let place = instruction.address().map(|address| {
                let (place, after) = self.resolve(address);
                results.push((address.pointer, after, 1));
                place.constant().map(|place| place as u32 & 0xf_ffff)
            });
            let Some(&first @ Operand::Register(register)) = instruction.operands.first() else {
                continue;
            };
            match (instruction.family(), place) {
                ("st" | "vst", Some(place)) => {
                    let value = self.converted(instruction, self.of(&first), seen);
                    self.store(instruction, place, value, seen);
                }
                ("lda" | "vlda" | "vldb", Some(place)) => {
                    let latency = if instruction.mnemonic.contains("ups") {
                        9
                    } else {
                        7
                    };
                    results.push((register, self.load(instruction, place), latency));
                }
                ("j" | "jl" | "jz" | "jnz" | "ret" | "acq" | "rel", _) => {}
                _ => {
                    let (value, latency) = self.compute(instruction, seen);
                    results.push((register, value, latency));
                }
            }
        }
        for (register, value, latency) in results {
            self.write(register, value, latency);
        }
        self.in_flight.retain_mut(|(wait, cell, value)| {
            *wait -= 1;
            if *wait == 0 {
                self.registers.insert(*cell, *value);
            }
            *wait > 0
        });
    }

    fn write(&mut self, register: Register, value: Value, latency: u8) {
        if register.file != File::Special {
            let cells = cells(register.file, register.number);
            (self.in_flight).extend(cells.map(|cell| (latency, cell, value)));
            return;
        }
        self.modes.insert(register.name, value);
        if let ("sp", Some(top)) = (register.name, value.constant()) {
            self.stack.get_or_insert(top as u32..0).end = top as u32;
        }
    }

    /// The place of an access, and the pointer after it.
    fn resolve(&self, address: Address) -> (Value, Value) {
        let pointer = self.of(&Operand::Register(address.pointer));
        match address.mode {
            _ if address.fifo => (Value::Unknown, Value::Unknown),
            Mode::Offset(bytes) => (pointer.plus(Value::Constant(bytes)), pointer),
            Mode::Indexed(n) => (pointer.plus(self.read(File::Dj, n)), pointer),
            Mode::Step(bytes) => (pointer, pointer.plus(Value::Constant(bytes))),
            Mode::StepBy(n) => (pointer, pointer.plus(self.read(File::M, n))),
            Mode::Step2d(_) | Mode::Step3d(_) => (pointer, Value::Unknown),
        }
    }

    fn is_on_stack(&self, place: Option<u32>) -> bool {
        (self.stack.as_ref().zip(place)).is_some_and(|(stack, place)| stack.contains(&place))
    }

    fn load(&self, instruction: &Instruction, place: Option<u32>) -> Value {
        let stored = place.and_then(|place| self.memory.get(&place).copied());
        let bits = stated_bits(instruction.mnemonic).unwrap_or(32);
        match integer(bits).filter(|_| instruction.family() == "lda") {
            _ if self.is_on_stack(place) => stored.unwrap_or_default(),
            None => Value::Unknown,
            Some(dtype) => {
                let at_first = || {
                    let offset = place?.checked_sub(OWN_MEMORY)?;
                    let word = self.program.data.get(&(offset / 4))? >> (offset % 4 * 8);
                    Some((word & u32::MAX >> (32 - bits)) as i32)
                };
                Value::Loaded(dtype, stored.map_or_else(at_first, Value::constant))
            }
        }
    }

    fn store(
        &mut self,
        store: &Instruction,
        place: Option<u32>,
        value: Value,
        seen: &mut Sightings,
    ) {
        if self.memory.len() < MAX_REMEMBERED {
            self.memory.extend(place.map(|place| (place, value)));
        }
        if self.is_on_stack(place) {
            return;
        }
        if let Value::Narrowed(dtype) = value {
            seen.narrowed.insert(Some(dtype));
        } else if let Value::Sum(lanes) = value {
            let bits = stated_bits(store.mnemonic).unwrap_or(32);
            seen.stored.insert(match (store.family(), lanes) {
                ("vst", _) => lanes,
                (_, Some(Dtype::Bf16 | Dtype::F32)) if bits == 16 => Some(Dtype::Bf16),
                (_, Some(Dtype::F32)) => lanes,
                _ => integer(bits),
            });
        }
    }
}
