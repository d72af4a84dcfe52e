//! The shape of a list of operands, which the tables share with assembly text.

use crate::instruction::{Address, Mode, Operand};
use crate::register::{File, Register};

/// How the second part of an address is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    /// `[p0, dj0]`, and `[p0]` for an offset of zero.
    Offset,
    /// `[p0], m0`
    Step,
    /// `[p0, lf0, r24, m0]`, whose step may be absent.
    Fifo,
}

/// One operand, made of text, of a table's fields or of their values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Term<T> {
    Plain(T),
    Address(T, Reach, T),
}

impl<T> Term<T> {
    pub(crate) fn try_map<U, E>(&self, f: impl Fn(&T) -> Result<U, E>) -> Result<Term<U>, E> {
        Ok(match self {
            Self::Plain(part) => Term::Plain(f(part)?),
            Self::Address(pointer, reach, by) => Term::Address(f(pointer)?, *reach, f(by)?),
        })
    }

    pub(crate) fn parts(&self) -> impl Iterator<Item = &T> {
        let (first, second) = match self {
            Self::Plain(part) => (part, None),
            Self::Address(pointer, _, by) => (pointer, Some(by)),
        };
        std::iter::once(first).chain(second)
    }
}

/// What a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    Register(Register),
    Immediate(i32),
}

impl Term<Value> {
    /// `None` for an address of parts that no mode has.
    pub(crate) fn operand(&self) -> Option<Operand> {
        let (pointer, reach, by) = match *self {
            Self::Plain(Value::Register(register)) => return Some(Operand::Register(register)),
            Self::Plain(Value::Immediate(value)) => return Some(Operand::Immediate(value)),
            Self::Address(Value::Register(pointer), reach, by) => (pointer, reach, by),
            Self::Address(Value::Immediate(_), ..) => return None,
        };
        let mode = match by {
            Value::Immediate(bytes) if reach == Reach::Step => Mode::Step(bytes),
            Value::Immediate(bytes) => Mode::Offset(bytes),
            Value::Register(Register { file, number, .. }) => match file {
                File::Dj => Mode::Indexed(number),
                File::M => Mode::StepBy(number),
                File::D2 => Mode::Step2d(number),
                File::D3 => Mode::Step3d(number),
                _ => return None,
            },
        };
        Some(Operand::Address(Address {
            pointer,
            mode,
            fifo: reach == Reach::Fifo,
        }))
    }
}

/// Splits a list of operands. `is_fifo` judges the first three names of a FIFO's address.
pub(crate) fn terms(
    text: &str,
    is_fifo: impl Fn([&str; 3]) -> bool,
) -> Result<Vec<Term<&str>>, String> {
    let mut terms = Vec::new();
    let mut items = outside_brackets(text);
    while let Some(item) = items.next() {
        let Some(opened) = item.strip_prefix('[') else {
            terms.push(Term::Plain(item));
            continue;
        };
        let bad = || format!("`{item}` is not an address");
        let inside = opened.strip_suffix(']').ok_or_else(bad)?;
        let inside: Vec<_> = inside.split(',').map(str::trim).collect();
        terms.push(match inside[..] {
            // An address is the last operand, so what follows it is its step.
            [pointer] => match items.next() {
                Some(step) => Term::Address(pointer, Reach::Step, step),
                None => Term::Address(pointer, Reach::Offset, "#0"),
            },
            [pointer, offset] => Term::Address(pointer, Reach::Offset, offset),
            [pointer, buffer, position] | [pointer, buffer, position, _]
                if is_fifo([pointer, buffer, position]) =>
            {
                Term::Address(pointer, Reach::Fifo, inside.get(3).map_or("#0", |by| by))
            }
            _ => return Err(bad()),
        });
    }
    Ok(terms)
}

fn outside_brackets(text: &str) -> impl Iterator<Item = &str> {
    let mut inside = false;
    let at_comma = move |c| {
        inside = c == '[' || (inside && c != ']');
        c == ',' && !inside
    };
    let any = !text.trim().is_empty();
    text.split(at_comma).map(str::trim).filter(move |_| any)
}
