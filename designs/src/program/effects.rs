//! What an instruction between registers makes of the values that it reads.

use isa::{File, Instruction, Operand};

use super::arithmetic::{MultiplyWord, Sightings};
use super::values::{Value, Values, integer, stated_bits};
use crate::{Dtype, Target};

impl Values<'_> {
    /// The result of an instruction between registers, and its latency.
    pub(super) fn compute(&self, instruction: &Instruction, seen: &mut Sightings) -> (Value, u8) {
        let sources = instruction.operands[1..].iter().map(|it| self.of(it));
        let sources: Vec<_> = sources.collect();
        let mixed = sources.iter().copied().fold(Value::Unknown, Value::mix);
        let constant = |f: fn(i32, i32) -> i32| {
            let known = sources[0].constant().zip(sources[1].constant());
            known.map_or(mixed, |(a, b)| Value::Constant(f(a, b)))
        };
        match (instruction.family(), &sources[..]) {
            ("mov" | "mova" | "movs" | "movx" | "movxm" | "extend", &[value]) => (value, 1),
            ("add", &[a, b]) => (a.plus(b), 1),
            ("sub", _) => (constant(i32::wrapping_sub), 1),
            ("or", _) if instruction.operands[1] == instruction.operands[2] => (sources[0], 1),
            ("or", _) => (constant(|a, b| a | b), 1),
            ("and", _) => (constant(|a, b| a & b), 1),
            ("mul" | "mac" | "msc", &[.., Value::Loaded(a, _), Value::Loaded(b, _)]) => {
                seen.scalars.insert(Some(a).filter(|_| a == b));
                (Value::Sum(None), 2)
            }
            (family, _) if !family.starts_with('v') => (mixed, 1),
            (family, &[.., a, b, word])
                if ["mul", "mac", "msc"].iter().any(|it| family.ends_with(it)) =>
            {
                (self.multiply(instruction, a.mix(b), word, seen), 5)
            }
            _ => (self.converted(instruction, mixed, seen), 2),
        }
    }

    fn multiply(
        &self,
        multiply: &Instruction,
        factors: Value,
        word: Value,
        seen: &mut Sightings,
    ) -> Value {
        let word = word.constant().map(MultiplyWord);
        let is_block = |it: &Operand| matches!(it, Operand::Register(r) if matches!(r.file, File::Ex | File::Ey));
        if multiply.operands.iter().any(is_block) {
            seen.bfp16 = true;
            seen.vectors.insert(Some(Dtype::Bf16));
            (seen.micro_tiles).insert(Target::Npu2.micro_tile(Dtype::Bf16, true));
            return Value::Sum(Some(Dtype::F32));
        }
        let (dtype, lanes) = match multiply.mnemonic.ends_with(".f") {
            true if factors == Value::Narrowed(Dtype::Bf16) => (Some(Dtype::F32), Some(Dtype::F32)),
            true => (Some(Dtype::Bf16), Some(Dtype::F32)),
            false => {
                let narrow = word.filter(|word| !word.has_wide_sums());
                (
                    word.and_then(MultiplyWord::integers),
                    narrow.map(|_| Dtype::I32),
                )
            }
        };
        // A product that is multiplied again is being scaled or converted, and is no input.
        if !matches!(factors, Value::Sum(_)) {
            seen.vectors.insert(dtype);
            let shape = word
                .zip(dtype)
                .and_then(|(word, dtype)| word.micro_tile(self.program.target, dtype));
            seen.micro_tiles.extend(shape.map(Some));
        }
        Value::Sum(lanes)
    }

    /// `value` after whatever change of type the mnemonic names.
    pub(super) fn converted(
        &self,
        instruction: &Instruction,
        value: Value,
        seen: &mut Sightings,
    ) -> Value {
        let has = |part| instruction.mnemonic.contains(part);
        if has("conv.bf") {
            seen.roundings.insert(self.mode("crRnd").constant());
        }
        let narrowed = if has("conv.bf16") {
            Some(Dtype::Bf16)
        } else if has("srs") {
            let wide = self
                .mode("crSRSMode")
                .constant()
                .map(|mode| 32 << (mode & 1));
            let narrow = wide.map(|wide| wide / if has("4x") { 4 } else { 2 });
            stated_bits(instruction.mnemonic)
                .or(narrow)
                .and_then(integer)
        } else {
            None
        };
        let changes = ["conv", "srs", "ups", "pack", "floor"].into_iter().any(has);
        match value {
            Value::Sum(_) if has("conv.fp32") => Value::Sum(Some(Dtype::F32)),
            Value::Sum(_) if changes => Value::Sum(narrowed),
            _ => narrowed.map_or(value, Value::Narrowed),
        }
    }
}
