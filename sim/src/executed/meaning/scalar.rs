//! Scalar arithmetic and moves.

use super::{Meaning, bits, width};
use crate::executed::operands::Stop;
use crate::executed::plan::Value;
use crate::executed::registers::{ADDRESS_MASK, Place};
use crate::executed::step::Shortcut;

pub(super) fn meaning(i: &mut Meaning) -> Option<()> {
    match i.words()[..] {
        ["mov" | "mova" | "movs" | "movx" | "movxm"] => copy(i, 1),
        ["mov", "fx2flt" | "flt2fx"] => float(i, 2, |a| a),
        ["mov", delay] => copy(i, 1 + width(delay)? as u8),

        ["add", "nc"] => {
            let (a, (b, immediate)) = (i.input(1)?, addend(i)?);
            let sum = i.add(a, b, immediate);
            i.output(0, sum, 1)
        }
        ["add"] => {
            let (a, (b, immediate)) = (i.input(1)?, addend(i)?);
            with_carry(i, [a, b], move |[a, b]| {
                add(a, b.wrapping_add_signed(immediate), 0)
            })
        }
        // After a subtraction the carry is set if nothing was borrowed.
        ["sub"] => {
            let inputs = [i.input(1)?, i.input(2)?];
            with_carry(i, inputs, |[a, b]| add(a, !b, 1))
        }
        [name @ ("adc" | "sbc")] => {
            let inputs = [i.input(1)?, i.input(2)?, i.named_at(1, "srCarry")?];
            let invert = if name == "sbc" { u32::MAX } else { 0 };
            with_carry(i, inputs, move |[a, b, carry]| {
                add(a, b ^ invert, carry & 1)
            })
        }
        ["abs"] => {
            let inputs = [i.input(1)?];
            with_carry(i, inputs, |[a]| [(a as i32).unsigned_abs(), a >> 31])
        }

        ["mul"] => multiply_add(i, 1, Value::ZERO),
        ["mac"] => i.input_at(2, 1).and_then(|sum| multiply_add(i, 2, sum)),
        ["msc"] => {
            let inputs = [i.input_at(2, 1)?, i.input(2)?, i.input(3)?];
            let rest = i.scalar(inputs, |[sum, a, b]| sum.wrapping_sub(a.wrapping_mul(b)));
            i.output(0, rest, 2)
        }
        ["divs"] => division_step(i),

        ["and"] => simple(i, |[a, b]| a & b),
        ["or"] => simple(i, |[a, b]| a | b),
        ["xor"] => simple(i, |[a, b]| a ^ b),
        ["lshl"] => simple(i, |[a, by]| shift(a, by, u32::wrapping_shr)),
        ["ashl"] => simple(i, |[a, by]| {
            shift(a, by, |a, by| (a as i32).wrapping_shr(by) as u32)
        }),

        ["eq"] => simple(i, |[a, b]| (a == b).into()),
        ["ne"] => simple(i, |[a, b]| (a != b).into()),
        ["lt"] => simple(i, |[a, b]| ((a as i32) < b as i32).into()),
        ["ge"] => simple(i, |[a, b]| (a as i32 >= b as i32).into()),
        ["ltu"] => simple(i, |[a, b]| (a < b).into()),
        ["geu"] => simple(i, |[a, b]| (a >= b).into()),
        ["eqz"] => simple(i, |[a]| (a == 0).into()),
        ["nez"] => simple(i, |[a]| (a != 0).into()),
        ["sel", "eqz"] => simple(i, |[a, b, test]| if test == 0 { a } else { b }),
        ["sel", "nez"] => simple(i, |[a, b, test]| if test != 0 { a } else { b }),

        ["clz"] => simple(i, |[a]| a.leading_zeros()),
        ["clb"] => simple(i, |[a]| a.leading_zeros().max(a.leading_ones())),
        ["popcount"] => simple(i, |[a]| a.count_ones()),
        ["extend", "s8"] => simple(i, |[a]| a as i8 as u32),
        ["extend", "s16"] => simple(i, |[a]| a as i16 as u32),
        ["extend", "u8"] => simple(i, |[a]| a & 0xFF),
        ["extend", "u16"] => simple(i, |[a]| a & 0xFFFF),

        ["inv", ..] => float(i, 4, f64::recip),
        ["sqrt", ..] => float(i, 4, f64::sqrt),
        ["invsqrt", ..] => float(i, 4, |a| a.sqrt().recip()),
        _ => None,
    }
}

/// A result of latency 1 from the operands that follow it.
fn simple<const N: usize>(
    i: &mut Meaning,
    function: impl Fn([u32; N]) -> u32 + Send + Sync + 'static,
) -> Option<()> {
    let inputs: Option<Vec<_>> = (1..=N).map(|operand| i.input(operand)).collect();
    let result = i.scalar(inputs?.try_into().ok()?, function);
    i.output(0, result, 1)
}

fn copy(i: &mut Meaning, latency: u8) -> Option<()> {
    let keeps_width =
        [0, 1].map(|operand| i.register(operand).map(bits)) == [Some(ADDRESS_MASK); 2];
    let value = if keeps_width { i.input(1)? } else { i.data(1)? };
    i.output(0, value, latency)
}

/// The last operand of a sum, as a register and an immediate of which one is zero.
fn addend(i: &mut Meaning) -> Option<(Value, i32)> {
    match i.immediate(2) {
        Some(immediate) => Some((Value::ZERO, immediate)),
        None => Some((i.input(2)?, 0)),
    }
}

/// The sum and the carry.
pub(super) fn add(a: u32, b: u32, carry: u32) -> [u32; 2] {
    let sum = u64::from(a) + u64::from(b) + u64::from(carry);
    [sum as u32, (sum >> 32) as u32]
}

pub(super) fn with_carry<const N: usize>(
    i: &mut Meaning,
    inputs: [Value; N],
    function: impl Fn([u32; N]) -> [u32; 2] + Send + Sync + 'static,
) -> Option<()> {
    let [result, carry] = i.scalars(inputs, function);
    if i.instruction.mnemonic == "add" {
        i.plan
            .known_as(Shortcut::AddWithCarry(i.immediate(2).unwrap_or(0)));
    }
    i.write(Place::named("srCarry")?, carry, 1);
    i.output(0, result, 1)
}

fn multiply_add(i: &mut Meaning, first: usize, sum: Value) -> Option<()> {
    let inputs = [i.input(first)?, i.input(first + 1)?, sum];
    let result = i.scalar(inputs, |[a, b, sum]| a.wrapping_mul(b).wrapping_add(sum));
    i.known_as(Shortcut::MultiplyAdd);
    i.output(0, result, 2)
}

/// Left by an amount with a sign.
fn shift(a: u32, by: u32, right: impl Fn(u32, u32) -> u32) -> u32 {
    if by as i32 >= 0 {
        a.wrapping_shl(by)
    } else {
        right(a, by.wrapping_neg())
    }
}

/// One bit of a division. The dividend leaves r31 at the top as the quotient enters at the bottom.
fn division_step(i: &mut Meaning) -> Option<()> {
    let inputs = [i.input(1)?, i.input(2)?, i.input(3)?];
    let [remainder, bits] = i.scalars(inputs, |[bits, remainder, divisor]| {
        let remainder = remainder << 1 | bits >> 31;
        match remainder.checked_sub(divisor) {
            Some(remainder) => [remainder, bits << 1 | 1],
            None => [remainder, bits << 1],
        }
    });
    i.output(1, bits, 1)?;
    i.output(0, remainder, 1)
}

/// A function of an f32 on AIE2P, correctly rounded. Either side may be fixed point instead,
/// and such a result is rounded to nearest, ties to even.
fn float(i: &mut Meaning, latency: u8, function: fn(f64) -> f64) -> Option<()> {
    let (from_fixed, to_fixed) = (i.has("fx2flt"), i.has("flt2fx"));
    let source = i.input(1)?;
    let point_in = if from_fixed { i.input(2)? } else { Value::ZERO };
    let stage = if latency == 4 { 4 } else { 1 };
    let point_out = if to_fixed {
        i.input_at(stage, i.last())?
    } else {
        Value::ZERO
    };
    let [result] = i.compute([source, point_in, point_out], [4], move |o| {
        let [scale_in, scale_out] =
            [1, 2].map(|input| 2f64.powi((o.word(input) << 26) as i32 >> 26));
        let source = if from_fixed {
            (f64::from(o.get::<i32>(0)) / scale_in) as f32
        } else {
            o.get(0)
        };
        let result = function(source.into()) as f32;
        let fixed = (f64::from(result) * scale_out).round_ties_even();
        match to_fixed {
            false => o.set(0, result),
            true if f64::from(fixed as i32) == fixed => o.set(0, fixed as i32),
            true => {
                return Err(Stop::unknown(format_args!(
                    "flt2fx on {fixed}, which no i32 holds"
                )));
            }
        }
        Ok(())
    });
    i.output(0, result, latency)
}
