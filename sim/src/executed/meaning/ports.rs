//! A core's streams, its cascade and its clock.

use isa::File;

use super::Meaning;
use super::control::REQUEST;
use super::memory::LOAD;
use crate::executed::plan::Value;
use crate::executed::registers::Place;
use crate::executed::step::{Bypass, Phase};
use crate::seam::{CASCADE_BYTES, StreamWord};

pub(super) fn meaning(i: &mut Meaning) -> Option<()> {
    match (i.register(0)?.name, i.register(1)?.name) {
        (_, "ss") => get(i),
        ("ms", _) => put(i),
        ("mcd", _) => to_cascade(i),
        (_, "cntr") => {
            let [cycle] = i.call(1, Phase::Request, [], [8], |o| {
                o.set(0, o.bus.link.cycle + o.now);
                Ok(())
            });
            i.output(0, cycle, 1)
        }
        _ => from_cascade(i, 1, 5).and_then(|value| i.output(0, value, LOAD)),
    }
}

/// The status has bit 0 set at the end of a packet, and bit 1 if there was a word.
fn get(i: &mut Meaning) -> Option<()> {
    let blocking = !i.has("nb");
    let [value, status] = i.call(REQUEST, Phase::Request, [], [4, 4], move |o| {
        let word = o.bus.stream_get(o.now, blocking)?;
        o.set(0, word.map_or(0, |word| word.value));
        o.set(1, word.map_or(0, |word| 2 | u32::from(word.last)));
        Ok(())
    });
    i.write(Place::named("srSS0")?, status, LOAD + 1);
    i.output(0, value, LOAD)
}

/// Sends a register, or the header of a packet or of a control packet.
fn put(i: &mut Meaning) -> Option<()> {
    let (value, operands) = if i.has("ph") {
        let inputs = [i.input(1)?, i.input(2)?, i.named_at(1, "core_id")?];
        let header = |[id, kind, core]: [u32; 3]| {
            with_parity(id & 31 | kind << 12 | (core & 31) << 16 | core >> 16 << 21)
        };
        (i.scalar(inputs, header), 3)
    } else if i.has("cph") {
        let inputs = [i.data(1)?, i.input(2)?, i.input(3)?, i.input(4)?];
        let header = |[address, words, operation, id]: [u32; 4]| {
            with_parity(address | words << 20 | operation << 22 | (id & 31) << 24)
        };
        (i.scalar(inputs, header), 5)
    } else {
        (i.data(1)?, 2)
    };
    let last = match i.input(operands) {
        Some(last) => last,
        None if i.has("tlast") => Value::ONE,
        None => Value::ZERO,
    };
    let blocking = !i.has("nb");
    let [sent] = i.call(REQUEST, Phase::Request, [value, last], [4], move |o| {
        let word = StreamWord {
            value: o.word(0),
            last: o.word(1) & 1 != 0,
        };
        let sent = o.bus.stream_put(o.now, word, blocking)?;
        o.set(0, u32::from(sent));
        Ok(())
    });
    if !blocking {
        i.write(Place::named("srMS0")?, sent, REQUEST);
    }
    Some(())
}

/// A header has an odd number of bits set.
fn with_parity(header: u32) -> u32 {
    header | (!header.count_ones() & 1) << 31
}

fn to_cascade(i: &mut Meaning) -> Option<()> {
    let inputs = [i.input(1)?, i.named_at(1, "crMCDEn")?];
    let [] = i.call(REQUEST, Phase::Request, inputs, [], |o| {
        if o.word(1) & 1 != 0 {
            o.bus.cascade_put(o.now, o.get(0))?;
        }
        Ok(())
    });
    Some(())
}

/// A value of the result's size, which is zero but for the part that the cascade fills.
pub(super) fn from_cascade(i: &mut Meaning, operand: usize, stage: u8) -> Option<Value> {
    let position = Place::numbered(File::R, 31)?;
    let part = match (i.register(operand)?.name, i.words().get(1).copied()) {
        ("scd", None | Some("lo")) => Value::ZERO,
        ("scd", Some("hi")) => Value::ONE,
        ("scd", Some(part)) => i.constant(part.parse().ok()?),
        ("scd[r31]", _) => i.read(position),
        ("scd[r31++]", _) => {
            let old = i.read(position);
            let next = i.add(old, Value::ZERO, 1);
            i.write(position, next, 1);
            i.read(position)
        }
        _ => return None,
    };
    let inputs = [
        part,
        i.read_at(stage, Place::named("crSCDEn")?, Bypass::None),
    ];
    let size = i.place(0)?.size;
    let [value] = i.call(stage, Phase::Request, inputs, [size], |o| {
        let mut parts = [[0; CASCADE_BYTES]; 4];
        if o.word(1) & 1 != 0 {
            parts[o.word(0) as usize % 4] = o.bus.cascade_get(o.now)?;
        }
        o.set(0, parts);
        Ok(())
    });
    Some(value)
}
