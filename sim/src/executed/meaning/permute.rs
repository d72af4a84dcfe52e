//! Vector moves, and all that carries data from one lane to another.

use isa::File;

use super::{MOVE, Meaning, width};
use crate::executed::arithmetic::fixed::Lane;
use crate::executed::arithmetic::kernels::{Kernels, Portable};
use crate::executed::arithmetic::shuffle::{self, AIE2_MODES, AIE2P_MODES};
use crate::executed::operands::Stop;
use crate::executed::plan::Value;
use crate::executed::registers::read;
use crate::executed::step::{Bypass, Shortcut};

type Vector = [u8; 64];

pub(super) fn meaning(i: &mut Meaning) -> Option<()> {
    let words = i.words();
    let bytes = words
        .last()
        .and_then(|word| width(word))
        .map(|bits| bits as usize / 8);
    let result = match words[..] {
        ["vmov"] => copy(i)?,
        ["vshuffle"] => {
            if i.register(0)?.file == File::Ex {
                shuffle_exponents(i)?;
            }
            let sources = [i.vector(1)?, i.vector(2)?];
            shuffle(i, sources)?
        }
        ["vshift"] => {
            let inputs = [i.vector(1)?, i.vector(2)?, i.input(3)?];
            i.result(inputs, 64, |o| {
                Ok(window(&[o.bytes(0), o.bytes(1)], o.word(2) as usize))
            })
        }
        // What is left of the first source comes from a fixed offset, whatever the shift.
        ["vshift", "align"] => {
            let inputs = [i.vector(1)?, i.vector(3)?, i.input(4)?, i.input(2)?];
            i.result(inputs, 64, |o| {
                let by = o.word(2) as usize;
                let mut result = window(&[o.bytes(0), o.bytes(1)], by);
                if let (step @ 1..=4, 0..64) = (o.word(3) & 7, by) {
                    result[..64 - by]
                        .copy_from_slice(&window(&[o.bytes(0), &[]], 2 << step)[..64 - by]);
                }
                Ok(result)
            })
        }
        ["vbcst" | "vbcstshfl", _] => {
            let inputs = [i.input(1)?, Value::ZERO];
            broadcast(i, inputs, bytes?)?
        }
        ["vextbcst" | "vextbcstshfl", _] => {
            let inputs = [i.vector(1)?, i.input(2)?];
            broadcast(i, inputs, bytes?)?
        }
        ["vinsert", _] => {
            let (inputs, bytes) = ([i.vector(1)?, i.input(2)?, i.input(3)?], bytes?);
            i.result(inputs, 64, move |o| {
                let mut vector: Vector = o.get(0);
                vector[start(o.word(1), bytes)..][..bytes].copy_from_slice(&o.bytes(2)[..bytes]);
                Ok(vector)
            })
        }
        ["vpush", "lo", _] => {
            let (inputs, bytes) = ([i.input(1)?, i.vector(2)?], bytes?);
            i.result(inputs, 64, move |o| {
                Ok(window(&[&o.bytes(0)[..bytes], o.bytes(1)], 0))
            })
        }
        ["vpush", "hi", _] => {
            let (inputs, bytes) = ([i.vector(1)?, i.input(2)?], bytes?);
            i.result(inputs, 64, move |o| {
                Ok(window(&[o.bytes(0), o.bytes(1)], bytes))
            })
        }
        ["vextract", kind] => return extract(i, kind),
        _ => return None,
    };
    i.vector_result(result)
}

/// Where a lane starts. Its number wraps.
fn start(lane: u32, bytes: usize) -> usize {
    (lane % 64) as usize * bytes % 64
}

/// 64 bytes of the parts joined and followed by zeros, after `skipped` bytes.
fn window(parts: &[&[u8]; 2], skipped: usize) -> Vector {
    let mut joined = [0; 192];
    joined[..parts[0].len()].copy_from_slice(parts[0]);
    joined[parts[0].len()..][..parts[1].len()].copy_from_slice(parts[1]);
    read(&joined[skipped.min(128)..])
}

/// A mask register is the low half of a w register.
fn copy(i: &mut Meaning) -> Option<Value> {
    let (to, from) = (i.place(0)?, i.place(1)?);
    if i.register(0)?.file == File::Ex {
        let exponents = i.read_at(1, from.exponents(), Bypass::Move);
        i.write_by(to.exponents(), exponents, MOVE, Bypass::Move);
    }
    let value = i.vector(1)?;
    Some(match to.size == from.size {
        true => value,
        false => i.result([value], to.size, |o| Ok([o.get::<u128>(0), 0])),
    })
}

/// By the mode in the last operand.
fn shuffle(i: &mut Meaning, [a, b]: [Value; 2]) -> Option<Value> {
    let (mode, modes) = (i.input(i.last())?, i.by_generation(AIE2_MODES, AIE2P_MODES));
    let result = i.result([a, b, mode], 64, move |o| {
        let unknown = || Stop::unknown(format_args!("the shuffle mode {}", o.word(2) & 63));
        let sources = shuffle::sources(o.word(2), modes).ok_or_else(unknown)?;
        Ok(Portable.permute(
            bytemuck::cast::<[Vector; 2], _>([o.get(0), o.get(1)]),
            *sources,
        ))
    });
    i.known_as(Shortcut::Shuffle { modes });
    Some(result)
}

fn shuffle_exponents(i: &mut Meaning) -> Option<()> {
    let [to, a, b] = [i.place(0)?, i.place(1)?, i.place(2)?].map(|place| place.exponents());
    let inputs = [
        i.read_at(1, a, Bypass::Move),
        i.read_at(1, b, Bypass::Move),
        i.input(3)?,
    ];
    let exponents = i.result(inputs, to.size, |o| {
        let mode = o.word(2) >> 8 & 15;
        let unknown = || Stop::unknown(format_args!("the shuffle mode {mode} for exponents"));
        shuffle::shuffle_exponents([o.get(0), o.get(1)], mode).ok_or_else(unknown)
    });
    i.write_by(to, exponents, MOVE, Bypass::Move);
    Some(())
}

/// Repeats a lane of a vector, or a scalar, and may then shuffle that with a vector of zeros.
fn broadcast(i: &mut Meaning, inputs: [Value; 2], bytes: usize) -> Option<Value> {
    let vector = i.result(inputs, 64, move |o| {
        let lane = &o.bytes(0)[start(o.word(1), bytes)..];
        let piece: [u64; 2] = match bytes {
            1 => bytemuck::cast([lane[0]; 16]),
            2 => bytemuck::cast([read::<u16>(lane); 8]),
            4 => bytemuck::cast([read::<u32>(lane); 4]),
            8 => [read(lane); 2],
            _ => read(lane),
        };
        Ok([piece; 4])
    });
    if !i.instruction.family().ends_with("shfl") {
        return Some(vector);
    }
    shuffle(i, [vector, Value::zeros(64)])
}

fn extract(i: &mut Meaning, kind: &str) -> Option<()> {
    let (bits, size) = (width(kind)?, i.place(0)?.size);
    let inputs = [i.vector(1)?, i.input(2)?, i.sign_at(1, kind, "crVaddSign")?];
    let result = i.result(inputs, size, move |o| {
        let signed = o.word(2) & 1 != 0;
        let lane = Lane { bits, signed };
        Ok(lane.get(o.bytes(0), o.word(1) as usize % lane.count(64)))
    });
    i.output(0, result, MOVE)
}
