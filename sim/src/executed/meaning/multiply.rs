//! The vector slot: products, and sums of accumulators.

use isa::{File, Generation};

use super::{Meaning, convert, ports};
use crate::executed::arithmetic::float::{self, LANES, SIGN};
use crate::executed::arithmetic::product::{Product, Word};
use crate::executed::arithmetic::{block_float, vectorised};
use crate::executed::operands::{Operands, Stop};
use crate::executed::plan::Value;
use crate::executed::step::{Bypass, Shortcut};

/// Where an instruction's function finds its inputs: the factors, the word, the accumulators.
#[derive(Clone, Copy)]
struct Terms {
    generation: Generation,
    /// The number of inputs before the word: none, two vectors, or two with their exponents.
    factors: usize,
    accumulators: usize,
    /// The bits of the word that the mnemonic inverts.
    negated: u32,
}

pub(super) fn meaning(i: &mut Meaning) -> Option<()> {
    let (product, first, second) = (
        Word::NEGATE_PRODUCT,
        Word::NEGATE_FIRST,
        Word::NEGATE_SECOND,
    );
    let (accumulators, negated) = match i.instruction.family() {
        "vclr" | "vmov" => return copy(i),
        "vmul" => (0, 0),
        "vnegmul" => (0, product),
        "vmac" => (1, 0),
        "vmsc" => (1, product),
        "vnegmsc" | "vneg" => (1, first),
        "vnegmac" => (1, first | product),
        "vaddmac" | "vadd" => (2, 0),
        "vaddmsc" => (2, product),
        "vsubmac" | "vsub" => (2, second),
        "vsubmsc" => (2, second | product),
        "vnegsub" => (2, first),
        "vnegadd" => (2, first | second),
        _ => return None,
    };
    let is_float = i.has("f");
    let mut inputs = Vec::new();
    for factor in 1 + accumulators..i.last() {
        match i.register(factor)?.file {
            File::X | File::Y => inputs.push(i.input(factor)?),
            File::Ex | File::Ey => inputs.extend(convert::read_blocks(i, factor)?),
            _ => return None,
        }
    }
    let shortcut = match (
        is_float,
        &inputs.iter().map(Value::size).collect::<Vec<_>>()[..],
    ) {
        _ if negated != 0 || accumulators > 1 => Shortcut::None,
        (false, [64, 64]) => Shortcut::Integers,
        (true, [_, _]) => Shortcut::Floats,
        (true, [64, 8, 64, 8]) => Shortcut::Blocks,
        _ => Shortcut::None,
    };
    let terms = Terms {
        generation: i.generation,
        factors: inputs.len(),
        accumulators,
        negated,
    };
    i.multiplies |= terms.factors > 0;
    inputs.push(i.input(i.last())?);
    for operand in 1..=accumulators {
        inputs.push(accumulator(i, operand, bypass(is_float))?);
    }
    let size = i.place(0)?.size;
    if accumulators == 0 {
        inputs.push(Value::zeros(size));
    }
    let result = match (is_float, i.generation) {
        (false, _) => i.result(inputs, size, move |o| terms.integers(o, size.into())),
        (true, Generation::Aie2) => i.result(inputs, size, move |o| terms.aie2_floats(o)),
        (true, Generation::Aie2p) => i.result(inputs, size, move |o| terms.aie2p_floats(o)),
    };
    i.known_as(shortcut);
    write(i, result, is_float)
}

fn bypass(is_float: bool) -> Bypass {
    if is_float {
        Bypass::None
    } else {
        Bypass::Accumulator
    }
}

fn accumulator(i: &mut Meaning, operand: usize, bypass: Bypass) -> Option<Value> {
    let stage = i.by_generation(3, 4);
    match i.place(operand) {
        Some(place) => Some(i.read_at(stage, place, bypass)),
        None => ports::from_cascade(i, operand, stage),
    }
}

fn write(i: &mut Meaning, result: Value, is_float: bool) -> Option<()> {
    let latency = if is_float { 6 } else { i.by_generation(5, 6) };
    i.plan
        .write_by(i.place(0)?, result, latency, bypass(is_float));
    Some(())
}

/// `vclr` and `vmov.d`. Clearing half an accumulator takes the way of the floats.
fn copy(i: &mut Meaning) -> Option<()> {
    let size = i.place(0)?.size;
    let value = match i.last() {
        0 => Value::zeros(size),
        _ => accumulator(i, 1, i.by_generation(Bypass::None, Bypass::Accumulator))?,
    };
    write(i, value, size == 64)
}

impl Terms {
    #[inline(always)]
    fn word(self, o: &Operands) -> Word {
        Word(o.word(self.factors) ^ self.negated)
    }

    fn unknown(self, o: &Operands) -> Stop {
        Stop::unknown(format_args!(
            "the multiply word {:#x}",
            o.word(self.factors)
        ))
    }

    fn integers(self, o: &Operands, bytes: usize) -> Result<[u8; 256], Stop> {
        let word = self.word(o);
        let lane = word.lane().ok_or_else(|| self.unknown(o))?;
        let sums =
            [1, 2].map(|nth| (nth <= self.accumulators).then(|| o.bytes(self.factors + nth)));
        if self.factors == 0 {
            return Ok(word.accumulate(lane, bytes, sums, |_| 0));
        }
        let product = Product::of(self.generation, word).ok_or_else(|| self.unknown(o))?;
        let products = product.lanes([o.bytes(0), o.bytes(1)]);
        Ok(word.accumulate(lane, bytes, sums, |index| products[index]))
    }

    /// The two accumulators of a float sum, with their signs. One that is left out is zero.
    #[inline(always)]
    fn addends<const N: usize>(self, o: &Operands) -> [[u32; N]; 2]
    where
        [u32; N]: bytemuck::Pod,
    {
        let (word, mut addends) = (self.word(o), [[0; N]; 2]);
        let present = addends.iter_mut().enumerate().take(self.accumulators);
        for (nth, addend) in present.skip(word.has(Word::ZERO_FIRST).into()) {
            *addend = o.get(self.factors + 1 + nth);
            if word.has(Word::NEGATE_FIRST << nth) {
                addend.iter_mut().for_each(|value| *value ^= SIGN);
            }
        }
        addends
    }

    /// The mode of a float product, unless the word asks for what only integers have.
    #[inline(always)]
    fn float_mode(self, o: &Operands) -> Option<[u32; 3]> {
        let word = self.word(o);
        (!word.has(Word::SHIFT_FIRST) && !word.masks_terms()).then_some(word.mode())
    }

    #[inline(always)]
    fn product_sign(self, o: &Operands) -> u32 {
        if self.word(o).has(Word::NEGATE_PRODUCT) {
            SIGN
        } else {
            0
        }
    }

    fn aie2_floats(self, o: &Operands) -> Result<[u32; LANES], Stop> {
        let results = vectorised(
            #[inline(always)]
            || {
                let addends = self.addends(o);
                let addends = &addends[..self.accumulators];
                if self.factors == 0 {
                    return Some(float::aligned_sum(&[], addends));
                }
                let (a, b, sign) = (o.get(0), o.get(1), self.product_sign(o));
                match self.float_mode(o)? {
                    [2, 3, 0] => Some(float::aligned_sum(
                        &float::matrix_4x8x4(&a, &b, sign),
                        addends,
                    )),
                    [2, 3, 1] => Some(float::aligned_sum(
                        &float::lane_by_lane(&a, &b, sign),
                        addends,
                    )),
                    _ => None,
                }
            },
        );
        results.ok_or_else(|| self.unknown(o))
    }

    /// Each lane is added exactly, as far as f64 goes, and rounded once.
    fn aie2p_floats(self, o: &Operands) -> Result<[f32; 64], Stop> {
        let results = vectorised(
            #[inline(always)]
            || {
                let mut products = [-0f64; 64];
                match (self.factors, self.float_mode(o)?) {
                    (0, _) => {}
                    (2, [2, 3, 1]) => {
                        let (a, b) = (o.bytes(0).as_chunks().0, o.bytes(1).as_chunks().0);
                        let value =
                            |&bytes| f32::from_bits(float::from_bf16(u16::from_le_bytes(bytes)));
                        for ((product, a), b) in products.iter_mut().zip(a).zip(b) {
                            *product = f64::from(value(a)) * f64::from(value(b));
                        }
                    }
                    // B's blocks are its columns: 8 by 8 by 8, or 4 by 8 by 16 from a pair.
                    (4, [2, 1, variant]) => {
                        if !matches!((variant, o.bytes(3).len()), (0, 8) | (6, 16)) {
                            return None;
                        }
                        let [a, b] = self.word(o).factors(8, 8);
                        products = block_float::products(
                            (a, o.bytes(0), o.bytes(1)),
                            (b, o.bytes(2), o.bytes(3)),
                        );
                    }
                    _ => return None,
                }
                let sign = f64::from(f32::from_bits(1f32.to_bits() | self.product_sign(o)));
                let [first, second]: [[f32; 64]; 2] = bytemuck::cast(self.addends::<64>(o));
                let mut sums = [0f32; 64];
                for lane in 0..64 {
                    let sum = sign * products[lane] + f64::from(first[lane]);
                    sums[lane] = if self.accumulators == 2 {
                        sum + f64::from(second[lane])
                    } else {
                        sum
                    } as f32;
                }
                Some(sums)
            },
        );
        results.ok_or_else(|| self.unknown(o))
    }
}
