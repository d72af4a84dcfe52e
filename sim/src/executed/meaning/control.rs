//! Branches, locks and events.

use designs::registers::LockAction;

use super::Meaning;
use super::scalar::{add, with_carry};
use crate::executed::NOT_TAKEN;
use crate::executed::operands::Stop;
use crate::executed::plan::Value;
use crate::executed::registers::{ADDRESS_MASK, Place};
use crate::executed::step::Phase;
use crate::seam::signal;

/// A core stops for a lock after stage 2, so that the accesses of older bundles are done by then.
pub(super) const REQUEST: u8 = 3;

pub(super) fn flow(i: &mut Meaning, link: &dyn Fn() -> u32) -> Option<()> {
    match i.instruction.mnemonic {
        "j" => branch(i, Value::ZERO, true),
        "jz" => i.input(0).and_then(|test| branch(i, test, true)),
        "jnz" => i.input(0).and_then(|test| branch(i, test, false)),
        "jnzd" => {
            let count = [i.input(1)?];
            with_carry(i, count, |[count]| add(count, u32::MAX, 0))?;
            i.input(1).and_then(|test| branch(i, test, false))
        }
        "jl" => {
            let link = i.constant(link() as i32);
            i.write(Place::named("lr")?, link, 4);
            i.signals |= signal::CALL;
            branch(i, Value::ZERO, true)
        }
        "ret" => {
            i.signals |= signal::RETURN;
            branch(i, Value::ZERO, true)
        }
        "done" => {
            i.halts = true;
            Some(())
        }
        _ => None,
    }
}

/// To the last operand, if `test` is zero or if it is not.
fn branch(i: &mut Meaning, test: Value, on_zero: bool) -> Option<()> {
    let target = i.input(i.last())?;
    let next = i.scalar([test, target], move |[test, target]| {
        if (test == 0) == on_zero {
            target & ADDRESS_MASK
        } else {
            NOT_TAKEN
        }
    });
    i.write(Place::TARGET, next, 1);
    i.branches = true;
    Some(())
}

pub(super) fn request(i: &mut Meaning) -> Option<()> {
    let acquires = match i.instruction.family() {
        "event" => return event(i),
        family => family == "acq",
    };
    let condition = if i.has("cond") {
        i.input(2)?
    } else {
        Value::ONE
    };
    let inputs = [i.input(0)?, i.input(1)?, condition];
    let [] = i.call(REQUEST, Phase::Request, inputs, [], move |o| {
        // A lock's number has six bits, and a value seven with its sign.
        let lock = LockAction {
            id: o.word(0) as u8 & 63,
            value: (o.word(1) << 1) as i8 >> 1,
        };
        match (o.word(2) & 1, acquires) {
            (0, _) => {}
            (_, true) => o.bus.acquire(o.now, lock)?,
            (_, false) => o.bus.release(o.now, lock),
        }
        Ok(())
    });
    Some(())
}

fn event(i: &mut Meaning) -> Option<()> {
    let number = i.immediate(0)?;
    let [] = i.call(1, Phase::Request, [], [], move |o| {
        match number {
            0 => o.tally.call = Some(0),
            1 => o.tally.end_call(),
            2 => {} // A warning, which only a trace unit could be told of.
            _ => return Err(Stop::fault("raises the event that reports an error".into())),
        }
        let signals = [signal::EVENT_0, signal::EVENT_1, 0];
        o.bus.raise(o.now, signals[number as usize]);
        Ok(())
    });
    Some(())
}
