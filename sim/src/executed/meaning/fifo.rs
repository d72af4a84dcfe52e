//! AIE2P's loads and stores through a FIFO, for data that is not a whole number of aligned lines.
//!
//! A FIFO holds up to two lines of 64 bytes, and a general register counts the bytes in it. The
//! pointer and the count change at issue; the bytes follow down the pipeline.

use isa::{File, Mode};

use super::memory::{self, LOAD, MEMORY};
use super::{Meaning, convert};
use crate::executed::arithmetic::block_float::Blocks;
use crate::executed::plan::Value;
use crate::executed::registers::{Place, read};
use crate::executed::step::{Bypass, Phase};
use crate::seam::signal;

const LINE: u32 = 64;

/// The bytes of 64 values of bfp16.
const BLOCKS: u32 = size_of::<Blocks>() as u32;

/// Room for what a FIFO holds and what enters it.
type Queue = [u8; 256];

pub(super) fn meaning(i: &mut Meaning) -> Option<()> {
    match i.words()[1..] {
        ["fill", "512"] => load(i, 0).map(drop),
        ["pop", "512"] => {
            let data = load(i, LINE)?;
            let line = i.result([data], 64, |o| Ok(o.get::<[u8; 64]>(0)));
            i.output(0, line, LOAD + 1)
        }
        ["pop", "576"] => {
            let data = load(i, BLOCKS)?;
            let blocks = i.compute([data], [64, 8], |o| {
                let blocks = Blocks::from_memory(o.get(0));
                o.set(0, blocks.mantissas);
                o.set(1, blocks.exponents);
                Ok(())
            });
            convert::write_blocks(i, blocks, LOAD + 1)
        }
        ["push", "512"] => i.input(0).and_then(|data| store(i, Some(data))),
        ["push", "576"] => {
            let blocks = convert::read_blocks(i, 0)?;
            push_blocks(i, blocks)
        }
        ["push", "576", "conv", ..] => {
            let blocks = convert::to_blocks(i, 0)?;
            push_blocks(i, blocks)
        }
        ["flush", ..] => store(i, None),
        _ => None,
    }
}

/// The pointer, the two lines and the count of the FIFO that an instruction names.
fn registers(i: &Meaning) -> Option<[Place; 3]> {
    let number = i.instruction.address()?.pointer.number;
    Some([
        Place::numbered(File::P, number)?,
        Place::numbered(File::Fifo, 2 * number)?.part(0, 2 * LINE as u16),
        Place::numbered(File::R, 24 + number)?,
    ])
}

/// Moves the pointer and the count on. `advance` gives the bytes that pass between memory and the
/// FIFO, and the new count. A mode that steps the pointer starts afresh there.
fn advance(
    i: &mut Meaning,
    loads: bool,
    advance: impl Fn(u32, u32) -> [u32; 2] + Send + Sync + 'static,
) -> Option<Value> {
    let [pointer, _, count] = registers(i)?;
    let mode = i.instruction.address()?.mode;
    let inputs = [i.read(pointer), i.read(count), memory::step(i, mode)?.0];
    let [next, held, transfer] = i.compute(inputs, [4, 4, 12], move |o| {
        let (pointer, held) = (o.word(0), o.word(1).min(2 * LINE));
        let [moved, left] = advance(LINE - pointer % LINE, held);
        let next = pointer.wrapping_add(moved).wrapping_add(o.word(2));
        let (next, left) = match mode {
            Mode::Offset(_) => (next, left),
            _ if loads => (next.wrapping_sub(left), 0),
            _ => (next, left),
        };
        o.set(0, next);
        o.set(1, left);
        o.set(2, [pointer, held, moved]);
        Ok(())
    });
    i.write(pointer, next, 1);
    i.write(count, held, 1);
    Some(transfer)
}

/// Fetches the rest of the pointer's line if there will be room for it, and takes `bytes` bytes.
fn load(i: &mut Meaning, bytes: u32) -> Option<Value> {
    i.signals |= signal::LOAD;
    let transfer = advance(i, true, move |rest, held| {
        let moved = if held <= LINE + bytes { rest } else { 0 };
        [moved, (held + moved).saturating_sub(bytes)]
    })?;
    let [line, transfer] = i.call(MEMORY, Phase::Load, [transfer], [64, 12], |o| {
        let transfer @ [address, _, moved]: [u32; 3] = o.get(0);
        let line = if moved > 0 {
            o.load(address, 64)?
        } else {
            [0; 64]
        };
        o.set(0, line);
        o.set(1, transfer);
        Ok(())
    });
    let lines = registers(i)?[1];
    let inputs = [i.read_at(LOAD, lines, Bypass::None), line, transfer];
    let [kept, data] = i.compute(inputs, [lines.size, BLOCKS as u16], move |o| {
        let [_, held, moved] = o.get::<[u32; 3]>(2).map(|bytes| bytes as usize);
        let queue = match moved {
            64 => join(o.get(0), held, &o.get::<[u8; 64]>(1)),
            _ => join(o.get(0), held, &o.bytes(1)[64 - moved..]),
        };
        o.set(0, after(&queue, bytes as usize));
        o.set(1, read::<[[u8; 9]; 8]>(&queue));
        Ok(())
    });
    i.write(lines, kept, LOAD);
    Some(data)
}

fn push_blocks(i: &mut Meaning, blocks: [Value; 2]) -> Option<()> {
    let data = i.result(blocks, BLOCKS as u16, |o| {
        Ok(convert::blocks(o, 0).to_memory())
    });
    store(i, Some(data))
}

/// Adds the data, if any, and writes as much as the rest of the pointer's line takes.
fn store(i: &mut Meaning, data: Option<Value>) -> Option<()> {
    i.signals |= signal::STORE;
    let bytes = data.as_ref().map_or(0, |data| u32::from(data.size()));
    let transfer = advance(i, false, move |rest, held| {
        let moved = rest.min(held + bytes);
        [moved, (held + bytes - moved).min(2 * LINE)]
    })?;
    // A conversion takes time, and the flush that goes with it waits as long.
    let stage = if i.has("conv") { 4 } else { 2 };
    let lines = registers(i)?[1];
    let inputs = [
        i.read_at(stage, lines, Bypass::None),
        data.unwrap_or(Value::ZERO),
        transfer,
    ];
    let [kept, line, transfer] = i.compute(inputs, [lines.size, 64, 12], move |o| {
        let transfer @ [_, held, moved]: [u32; 3] = o.get(2);
        let queue = join(o.get(0), held as usize, &o.bytes(1)[..bytes as usize]);
        o.set(0, after(&queue, moved as usize));
        o.set(1, queue);
        o.set(2, transfer);
        Ok(())
    });
    i.write(lines, kept, stage);
    let [] = i.call(stage + 4, Phase::Store, [line, transfer], [], |o| {
        let (line, [address, _, moved]): ([u8; 64], [u32; 3]) = (o.get(0), o.get(1));
        if moved > 0 {
            let (start, moved) = ((address % LINE) as usize, moved as usize);
            o.store(address, 64)?[start..][..moved].copy_from_slice(&line[..moved]);
        }
        Ok(())
    });
    Some(())
}

#[inline(always)]
fn join(lines: [u8; 128], held: usize, more: &[u8]) -> Queue {
    let mut queue = [0; 256];
    queue[..128].copy_from_slice(&lines);
    queue[held..][..more.len()].copy_from_slice(more);
    queue
}

#[inline(always)]
fn after(queue: &Queue, bytes: usize) -> [u8; 128] {
    read(&queue[bytes..])
}
