//! Loads, stores and the stepping of pointers.

use isa::{File, Mode};

use super::{Meaning, convert, width};
use crate::executed::plan::{Location, Value};
use crate::executed::registers::{ADDRESS_MASK, Place};
use crate::executed::step::Phase;
use crate::seam::signal;

/// The stage in which most instructions reach memory, and the latency of a load.
pub(super) const MEMORY: u8 = 5;
pub(super) const LOAD: u8 = 7;

pub(super) fn load(i: &mut Meaning) -> Option<()> {
    i.signals |= signal::LOAD;
    let size = i.place(0)?.size;
    let mut latency = LOAD;
    let value = match i.words()[1..] {
        [] => read(i, size, false)?,
        [part @ ("s8" | "s16" | "u8" | "u16")] => {
            read(i, width(part)? as u16 / 8, part.starts_with('s'))?
        }
        ["128"] => {
            let half = read(i, 16, false)?;
            i.result([half], size, |o| Ok([o.get::<u128>(0), 0]))
        }
        ["conv", ..] => read(i, size / 2, false).map(|data| convert::from_bf16(i, data))?,
        ["unpack", ..] => read(i, size / 2, false).and_then(|data| convert::unpack(i, data))?,
        ["ups", ..] => {
            latency = 9;
            let data = read(i, size / convert::ratio(i)?, false)?;
            convert::ups(i, data, 1, [7, 8])?
        }
        [lanes, half] => gather(i, width(lanes.strip_prefix("4x")?)?, half == "hi")?,
        _ => return None,
    };
    i.output(0, value, latency)
}

pub(super) fn store(i: &mut Meaning) -> Option<()> {
    i.signals |= signal::STORE;
    let (data, stage) = match i.words()[1..] {
        [] => (i.data(0)?, MEMORY),
        [part @ ("s8" | "s16")] => return store_part(i, width(part)?),
        ["128"] => (i.plan.read(i.place(0)?.part(0, 16)), MEMORY),
        ["conv", ..] => (convert::to_bf16(i, 0)?, i.by_generation(7, MEMORY)),
        ["pack", ..] => (convert::pack(i, 0)?, MEMORY),
        ["srs", ..] => (convert::srs(i, 0)?, 7),
        _ => return None,
    };
    let to = location(i)?;
    i.store(stage, to, data);
    step_pointer(i)
}

fn read(i: &mut Meaning, bytes: u16, signed: bool) -> Option<Value> {
    let from = location(i)?;
    step_pointer(i)?;
    Some(i.load(MEMORY, from, bytes, signed))
}

/// Memory takes whole words, so this reads one, changes it and writes it back.
fn store_part(i: &mut Meaning, bits: u32) -> Option<()> {
    let [from, at, to] = [location(i)?, location(i)?, location(i)?];
    let inputs = [
        i.load(MEMORY, from, 4, false),
        i.add(at.pointer, at.index, at.offset),
        i.input_at(7, 0)?,
    ];
    let word = i.scalar(inputs, move |[word, address, data]| {
        let shift = address.wrapping_mul(8) & (32 - bits);
        let mask = ((1 << bits) - 1) << shift;
        word & !mask | data << shift & mask
    });
    i.store(11, to, word);
    step_pointer(i)
}

/// Looks up an entry of `bits` at each of four addresses, into the low end of 64 bits each.
///
/// A table holds every 16 bytes twice, once in each half of a 32-byte line, and every second
/// address reads the upper half. So an entry's place in its line is half of what the address says.
fn gather(i: &mut Meaning, bits: u32, high: bool) -> Option<Value> {
    let addresses = i.plan.read(i.place(1)?.part(16 * u16::from(high), 16));
    let [data] = i.call(MEMORY, Phase::Load, [addresses], [32], move |o| {
        let mut data = [0u64; 4];
        for (lane, address) in (0..).zip(o.get::<[u32; 4]>(0)) {
            let half = o.memory(address & !31 | (lane % 2 * 16), 16, "loads from")?;
            let entries: u128 = bytemuck::pod_read_unaligned(half);
            data[lane as usize] = (entries >> (address % 32 * 4 / bits * bits)) as u64;
        }
        o.set(0, data);
        Ok(())
    });
    Some(data)
}

fn numbered(i: &mut Meaning, file: File, number: u8) -> Option<Value> {
    Some(i.read(Place::numbered(file, number)?))
}

fn location(i: &mut Meaning) -> Option<Location> {
    let address = i.instruction.address()?;
    let (index, offset) = match address.mode {
        Mode::Offset(offset) => (Value::ZERO, offset),
        Mode::Indexed(dj) => (numbered(i, File::Dj, dj)?, 0),
        _ => (Value::ZERO, 0),
    };
    let pointer = i.read(Place::of(address.pointer)?);
    Some(Location {
        pointer,
        index,
        offset,
    })
}

pub(super) fn step_pointer(i: &mut Meaning) -> Option<()> {
    let address = i.instruction.address()?;
    if let Mode::Offset(_) | Mode::Indexed(_) = address.mode {
        return Some(());
    }
    let place = Place::of(address.pointer)?;
    let ((step, immediate), pointer) = (step(i, address.mode)?, i.read(place));
    let stepped = i.add(pointer, step, immediate);
    i.write(place, stepped, 1);
    Some(())
}

/// What a mode adds to its pointer, as a value and an immediate.
pub(super) fn step(i: &mut Meaning, mode: Mode) -> Option<(Value, i32)> {
    let step = match mode {
        Mode::Offset(_) | Mode::Indexed(_) => Value::ZERO,
        Mode::Step(bytes) => return Some((Value::ZERO, bytes)),
        Mode::StepBy(m) => numbered(i, File::M, m)?,
        Mode::Step2d(d) => {
            let [dn, dj, dc] = dimension(i, d)?;
            let m = numbered(i, File::M, d)?;
            let [step, count] = i.scalars([dn, dj, dc, m], |[dn, dj, dc, m]| {
                within(dn, dj, dc).unwrap_or([m, 0])
            });
            i.write(Place::numbered(File::Dc, d)?, count, 1);
            step
        }
        Mode::Step3d(d) => {
            let ([dn, dj, dc], [dn2, dj2, dc2]) = (dimension(i, d)?, dimension(i, d + 4)?);
            let inputs = [dn, dj, dc, dn2, dj2, dc2, numbered(i, File::M, d)?];
            let [step, inner, outer] = i.scalars(inputs, |[dn, dj, dc, dn2, dj2, dc2, m]| {
                match (within(dn, dj, dc), within(dn2, dj2, dc2)) {
                    (Some([step, inner]), _) => [step, inner, dc2],
                    (None, Some([step, outer])) => [step, 0, outer],
                    (None, None) => [m, 0, 0],
                }
            });
            i.write(Place::numbered(File::Dc, d)?, inner, 1);
            i.write(Place::numbered(File::Dc, d + 4)?, outer, 1);
            step
        }
    };
    Some((step, 0))
}

/// The size less one, the step and the count of a dimension.
fn dimension(i: &mut Meaning, d: u8) -> Option<[Value; 3]> {
    let [dn, dj, dc] = [File::Dn, File::Dj, File::Dc].map(|file| numbered(i, file, d));
    Some([dn?, dj?, dc?])
}

/// The step and the next count, unless the dimension is at its end.
fn within(last: u32, step: u32, count: u32) -> Option<[u32; 2]> {
    (count & ADDRESS_MASK < last & ADDRESS_MASK).then_some([step, count.wrapping_add(1)])
}
