//! Conversions between vectors and accumulators, alone or as part of a load or a store.

use super::{MOVE, Meaning, memory::LOAD, width};
use crate::executed::arithmetic::block_float::Blocks;
use crate::executed::arithmetic::fixed::{self, Lane, Saturation};
use crate::executed::arithmetic::rounding::Rounding;
use crate::executed::arithmetic::{float, vectorised};
use crate::executed::operands::{Operands, Stop};
use crate::executed::plan::Value;
use crate::executed::step::Shortcut;
use isa::Generation;

pub(super) fn meaning(i: &mut Meaning) -> Option<()> {
    let (value, latency) = match i.words()[..] {
        ["vups", ..] => (i.input(1).and_then(|data| ups(i, data, 2, [1, 1]))?, 3),
        ["vsrs" | "vsrsm", ..] => (srs(i, 1)?, 4),
        ["vpack", ..] => (pack(i, 1)?, 2),
        ["vunpack", ..] => (i.input_at(LOAD, 1).and_then(|data| unpack(i, data))?, LOAD),
        ["vconv", "fp32", "bf16"] => (i.vector(1).map(|data| from_bf16(i, data))?, MOVE),
        ["vconv", "bf16", "fp32"] => (to_bf16(i, 1)?, 2),
        ["vconv", "bfp16ebs8", "fp32"] => {
            let blocks = to_blocks(i, 1)?;
            return write_blocks(i, blocks, 4);
        }
        ["vfloor", ..] => (floor(i)?, 2),
        _ => return None,
    };
    i.output(0, value, latency)
}

/// On AIE2 a mnemonic ends in two types, such as `s32.d16`. The narrower, and the other's bits.
fn types(i: &Meaning) -> Option<(&'static str, u32)> {
    let [.., a, b] = i.words()[..] else {
        return None;
    };
    let (bits_a, bits_b) = (width(a)?, width(b)?);
    Some((if bits_a < bits_b { a } else { b }, bits_a.max(bits_b)))
}

/// How many times wider the lanes of the accumulator are.
pub(super) fn ratio(i: &Meaning) -> Option<u16> {
    Some(match types(i) {
        Some((narrow, wide)) => (wide / width(narrow)?) as u16,
        None if i.has("4x") => 4,
        None => 2,
    })
}

/// Whether the wide lanes have `larger` bits rather than half that, and whether the narrow ones are
/// signed. AIE2P has the first in the register `mode`.
fn lanes_at(i: &mut Meaning, stage: u8, larger: u32, mode: &str, sign: &str) -> Option<[Value; 2]> {
    let (narrow, mode) = match i.generation {
        Generation::Aie2 => {
            let (narrow, wide) = types(i)?;
            (
                narrow,
                if wide == larger {
                    Value::ONE
                } else {
                    Value::ZERO
                },
            )
        }
        Generation::Aie2p => ("", i.named_at(stage, mode)?),
    };
    Some([mode, i.sign_at(stage, narrow, sign)?])
}

/// The wide and the narrow lanes, from the inputs that [`lanes_at`] gave.
fn lanes(o: &Operands, first: usize, larger: u32, ratio: u16) -> [Lane; 2] {
    let bits = (larger / 2) << (o.word(first) & 1);
    let narrow = Lane {
        bits: bits / u32::from(ratio),
        signed: o.word(first + 1) & 1 != 0,
    };
    [Lane::signed(bits), narrow]
}

fn saturation(mode: u32) -> Result<Saturation, Stop> {
    let unknown = || Stop::unknown(format_args!("the saturation mode {}", mode & 3));
    Saturation::from_mode(mode).ok_or_else(unknown)
}

fn rounding(mode: u32) -> Result<Rounding, Stop> {
    let unknown = || Stop::unknown(format_args!("the rounding mode {}", mode & 15));
    Rounding::from_mode(mode & 15).ok_or_else(unknown)
}

/// Widens and shifts left. It reads the shift and the modes at one stage, and `crSat` at another.
pub(super) fn ups(i: &mut Meaning, data: Value, shift: usize, stages: [u8; 2]) -> Option<Value> {
    let (ratio, size) = (ratio(i)?, data.size());
    let [mode, sign] = lanes_at(i, stages[0], 64, "crUPSMode", "crUPSSign")?;
    let inputs = [
        data,
        i.input_at(stages[0], shift)?,
        i.named_at(stages[1], "crSat")?,
        mode,
        sign,
    ];
    let result = i.result(inputs, size * ratio, move |o| {
        let [wide, narrow] = lanes(o, 3, 64, ratio);
        Ok(fixed::widen(
            o.bytes(0),
            [narrow, wide],
            o.word(1),
            saturation(o.word(2))?,
        ))
    });
    i.known_as(Shortcut::Widen);
    Some(result)
}

/// Shifts right, rounds and narrows the operand `source` by the one after it.
pub(super) fn srs(i: &mut Meaning, source: usize) -> Option<Value> {
    let (ratio, size) = (ratio(i)?, i.place(source)?.size);
    let [mode, sign] = lanes_at(i, 1, 64, "crSRSMode", "crSRSSign")?;
    let [data, shift] = [i.input(source)?, i.input(source + 1)?];
    let inputs = [
        data,
        shift,
        i.named_at(1, "crSat")?,
        mode,
        sign,
        i.named_at(1, "crRnd")?,
    ];
    let result = i.result(inputs, size / ratio, move |o| {
        // Without a shift there is nothing to round, whatever the mode.
        let rounding = rounding(if o.word(1) == 0 { 0 } else { o.word(5) })?;
        let lanes = lanes(o, 3, 64, ratio);
        Ok(fixed::narrow(
            o.bytes(0),
            lanes,
            o.word(1),
            rounding,
            saturation(o.word(2))?,
        ))
    });
    i.known_as(Shortcut::Narrow);
    Some(result)
}

/// From 16 bits to 8, or from 8 to 4.
pub(super) fn pack(i: &mut Meaning, source: usize) -> Option<Value> {
    let [mode, sign] = lanes_at(i, 1, 16, "crPackSize", "crPackSign")?;
    let (data, saturate) = (i.input(source)?, i.named_at(1, "crSat")?);
    let size = data.size() / 2;
    Some(i.result([data, saturate, mode, sign], size, |o| {
        let [mut wide, narrow] = lanes(o, 2, 16, 2);
        wide.signed = narrow.signed;
        let (rounding, saturation) = (Rounding::NEAREST_EVEN, saturation(o.word(1))?);
        Ok(fixed::narrow(
            o.bytes(0),
            [wide, narrow],
            0,
            rounding,
            saturation,
        ))
    }))
}

pub(super) fn unpack(i: &mut Meaning, data: Value) -> Option<Value> {
    let [mode, sign] = lanes_at(i, LOAD, 16, "crUnpackSize", "crUnpackSign")?;
    let size = data.size() * 2;
    Some(i.result([data, mode, sign], size, |o| {
        let [wide, narrow] = lanes(o, 1, 16, 2);
        Ok(fixed::widen(
            o.bytes(0),
            [narrow, wide],
            0,
            Saturation::Wrap,
        ))
    }))
}

pub(super) fn from_bf16(i: &mut Meaning, data: Value) -> Value {
    let size = data.size() * 2;
    i.result([data], size, |o| {
        Ok(o.get::<[u16; 32]>(0).map(float::from_bf16))
    })
}

pub(super) fn to_bf16(i: &mut Meaning, source: usize) -> Option<Value> {
    let inputs = [i.input(source)?, i.named_at(1, "crRnd")?];
    let size = inputs[0].size() / 2;
    Some(i.result(inputs, size, |o| {
        let (values, rounding): ([u32; 32], _) = (o.get(0), rounding(o.word(1))?);
        Ok(vectorised(
            #[inline(always)]
            || float::all_to_bf16(&values, rounding),
        ))
    }))
}

/// Sixteen bf16 values to i32. AIE2P says which half of an accumulator holds them.
fn floor(i: &mut Meaning) -> Option<Value> {
    let half = i.immediate(2).unwrap_or(0) as u16;
    let inputs = [
        i.plan.read(i.place(1)?.part(32 * half, 32)),
        i.input(i.last())?,
    ];
    Some(i.result(inputs, 64, |o| {
        Ok(o.get::<[u16; 16]>(0)
            .map(|value| float::floor(value, o.word(1))))
    }))
}

/// The mantissas and the exponents of 64 f32 values.
pub(super) fn to_blocks(i: &mut Meaning, source: usize) -> Option<[Value; 2]> {
    let inputs = [i.input(source)?, i.named_at(1, "crRnd")?];
    Some(i.compute(inputs, [64, 8], |o| {
        let (values, rounding) = (o.get(0), rounding(o.word(1))?);
        let blocks = vectorised(
            #[inline(always)]
            || Blocks::from_f32(&values, rounding),
        );
        o.set(0, blocks.mantissas);
        o.set(1, blocks.exponents);
        Ok(())
    }))
}

pub(super) fn read_blocks(i: &mut Meaning, operand: usize) -> Option<[Value; 2]> {
    let place = i.place(operand)?;
    Some([i.read(place), i.read(place.exponents())])
}

pub(super) fn write_blocks(i: &mut Meaning, blocks: [Value; 2], latency: u8) -> Option<()> {
    let [mantissas, exponents] = blocks;
    i.plan.write(i.place(0)?.exponents(), exponents, latency);
    i.output(0, mantissas, latency)
}

/// The two inputs from `first` on.
#[inline(always)]
pub(super) fn blocks(o: &Operands, first: usize) -> Blocks {
    Blocks {
        mantissas: o.get(first),
        exponents: o.get(first + 1),
    }
}
