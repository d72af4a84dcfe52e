//! Sums, comparisons and choices, lane by lane.

use std::cmp::Ordering;

use super::{MOVE, Meaning, width};
use crate::executed::arithmetic::fixed::Lane;
use crate::executed::arithmetic::float;
use crate::executed::plan::Value;

/// What an operation knows of one lane.
#[derive(Clone, Copy)]
struct Pair {
    a: i64,
    /// Zero if there is one operand.
    b: i64,
    /// Unordered if either is a NaN.
    order: Option<Ordering>,
    /// The lane's bit of a mask that is read.
    chosen: bool,
}

const NONE: fn(Pair) -> i64 = |_| 0;
const LESS: fn(Pair) -> bool = |it| it.order.is_some_and(Ordering::is_lt);
const GREATER: fn(Pair) -> bool = |it| it.order.is_some_and(Ordering::is_gt);
const AT_LEAST: fn(Pair) -> bool = |it| it.order.is_some_and(Ordering::is_ge);

pub(super) fn meaning(i: &mut Meaning) -> Option<()> {
    match i.instruction.family() {
        "vadd" => lanes(i, |it| it.a + it.b, None),
        "vsub" => lanes(i, |it| it.a - it.b, None),
        "vband" => lanes(i, |it| it.a & it.b, None),
        "vbor" => lanes(i, |it| it.a | it.b, None),
        "vsel" => lanes(i, |it| if it.chosen { it.b } else { it.a }, None),
        "vaddsub" => lanes(
            i,
            |it| if it.chosen { it.a - it.b } else { it.a + it.b },
            None,
        ),
        "veqz" => lanes(i, NONE, Some(|it| it.a == 0)),
        "vlt" => lanes(i, NONE, Some(LESS)),
        "vge" => lanes(i, NONE, Some(AT_LEAST)),
        "vabs_gtz" => lanes(i, |it| it.a.abs(), Some(GREATER)),
        "vneg_gtz" => lanes(i, |it| -it.a, Some(GREATER)),
        "vbneg_ltz" => lanes(i, |it| !it.a, Some(LESS)),
        "vsub_lt" => lanes(i, |it| it.a - it.b, Some(LESS)),
        "vsub_ge" => lanes(i, |it| it.a - it.b, Some(AT_LEAST)),
        "vmaxdiff_lt" => lanes(i, |it| (it.a - it.b).max(0), Some(LESS)),
        "vmax_lt" => lanes(i, |it| if LESS(it) { it.b } else { it.a }, Some(LESS)),
        "vmin_ge" => lanes(
            i,
            |it| if AT_LEAST(it) { it.b } else { it.a },
            Some(AT_LEAST),
        ),
        _ => None,
    }
}

/// The operands are the vector and the mask that are written, if they are, then one or two
/// vectors, and then perhaps a mask or a sign.
fn lanes(i: &mut Meaning, value: fn(Pair) -> i64, test: Option<fn(Pair) -> bool>) -> Option<()> {
    let kind = i.words().get(1).copied().unwrap_or("32");
    let (bits, is_float) = (width(kind)?, kind == "bf16");
    let is_vector = |i: &Meaning, operand| i.place(operand).is_some_and(|it| it.is_vector());
    let writes_vector = is_vector(i, 0);
    let first = usize::from(writes_vector) + usize::from(test.is_some());
    let mask = if matches!(i.instruction.family(), "vsel" | "vaddsub") {
        i.input(3)?
    } else {
        Value::ZERO
    };
    let mut inputs = vec![i.sign_at(1, kind, "crVaddSign")?, mask, i.vector(first)?];
    let is_binary = is_vector(i, first + 1);
    if is_binary {
        inputs.push(i.vector(first + 1)?);
    }
    let [vector, mask] = i.compute(inputs, [64, if bits == 8 { 8 } else { 4 }], move |o| {
        let signed = o.word(0) & 1 != 0;
        let (lane, mut mask) = (Lane { bits, signed }, 0u64);
        let vector = lane.collect(lane.count(64), |index| {
            let a = lane.get(o.bytes(2), index);
            let b = if is_binary {
                lane.get(o.bytes(3), index)
            } else {
                0
            };
            let order = match [a, b].map(|value| float::rank(value as u16)) {
                [rank_a, rank_b] if is_float => rank_a.zip(rank_b).map(|(a, b)| a.cmp(&b)),
                _ => Some(a.cmp(&b)),
            };
            let chosen = o.bits(1) >> index & 1 != 0;
            let pair = Pair {
                a,
                b,
                order,
                chosen,
            };
            mask |= u64::from(test.is_some_and(|test| test(pair))) << index;
            value(pair)
        });
        o.set(0, vector);
        o.set(1, mask);
        Ok(())
    });
    if test.is_some() {
        i.output(first - 1, mask, MOVE)?;
    }
    if writes_vector {
        i.vector_result(vector)?;
    }
    Some(())
}
