//! The assembler: from text to bundles of 16 bytes.

use std::collections::HashMap;
use std::fmt;

use crate::Generation;
use crate::bundle::LONGEST_BUNDLE;
use crate::instruction::{FIFOS, Slot};
use crate::register::File;
use crate::syntax::{self, Term, Value};
use crate::table::Table;

/// A line that cannot be assembled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AssemblyError {
    /// Its number, from 1.
    pub line: usize,
    /// What is wrong with it.
    pub problem: String,
}

impl fmt::Display for AssemblyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.problem)
    }
}

impl std::error::Error for AssemblyError {}

/// A program counter has 20 bits.
const ADDRESSES: usize = 1 << 20;

type Labels<'a> = HashMap<&'a str, i32>;

/// What a line adds to the program.
enum Statement<'a> {
    Bundles(&'a str, usize),
    Bytes(Vec<u8>),
}

/// Assembles a program that starts at address 0.
///
/// A line is one bundle of 16 bytes, with `;` between its instructions, so every label is as
/// aligned as branches and loops need. A line may begin with `label:`, and `#label` is that
/// address. `nop 5` is five empty bundles, `.bytes 01 00` gives bytes in hexadecimal, and `//`
/// starts a comment. Nothing is scheduled: latencies and delay slots are the writer's business.
pub fn assemble(generation: Generation, text: &str) -> Result<Vec<u8>, AssemblyError> {
    let at = |line| move |problem| AssemblyError { line, problem };
    let mut labels = Labels::new();
    let mut statements = Vec::new();
    let mut address = 0;
    for (line, text) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        let text = take_labels(text, address, &mut labels).map_err(at(line))?;
        let statement = statement(text).map_err(at(line))?;
        address += match &statement {
            Statement::Bundles(_, count) => LONGEST_BUNDLE * count.min(&ADDRESSES),
            Statement::Bytes(bytes) => bytes.len(),
        };
        if address > ADDRESSES {
            return Err(at(line)("the program passes the last address".into()));
        }
        statements.push((line, statement));
    }

    let table = Table::of(generation);
    let mut program = Vec::with_capacity(address);
    for (line, statement) in statements {
        program.extend(match statement {
            Statement::Bundles(text, count) => {
                let word = bundle(table, text, &labels).map_err(at(line))?;
                word.to_le_bytes().repeat(count)
            }
            Statement::Bytes(bytes) => bytes,
        });
    }
    Ok(program)
}

/// Records the labels of a line, and returns the rest without its comment.
fn take_labels<'a>(
    line: &'a str,
    address: usize,
    labels: &mut Labels<'a>,
) -> Result<&'a str, String> {
    let is_name = |name: &str| {
        name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let mut rest = line.split_once("//").map_or(line, |(code, _)| code).trim();
    while let Some((name, after)) = rest.split_once(':').filter(|(name, _)| is_name(name)) {
        if labels.insert(name, address as i32).is_some() {
            return Err(format!("the label `{name}` is defined twice"));
        }
        rest = after.trim();
    }
    Ok(rest)
}

fn statement(text: &str) -> Result<Statement<'_>, String> {
    Ok(match split_mnemonic(text) {
        ("", _) => Statement::Bytes(Vec::new()),
        (".bytes", bytes) => {
            let byte = |text| {
                u8::from_str_radix(text, 16).map_err(|_| format!("`{text}` is not a byte in hex"))
            };
            let bytes = bytes.split_whitespace().map(byte);
            Statement::Bytes(bytes.collect::<Result<_, _>>()?)
        }
        ("nop", count) if !count.is_empty() => {
            let bad = |_| format!("`{count}` is not a number of bundles");
            Statement::Bundles("", count.parse().map_err(bad)?)
        }
        _ => Statement::Bundles(text, 1),
    })
}

fn split_mnemonic(text: &str) -> (&str, &str) {
    let (mnemonic, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (mnemonic, rest.trim())
}

fn bundle(table: &Table, text: &str, labels: &Labels) -> Result<u128, String> {
    let mut used: Vec<(Slot, u64)> = Vec::new();
    for text in text.split(';').map(str::trim) {
        if text.is_empty() || text.eq_ignore_ascii_case("nop") {
            continue;
        }
        let (slot, bits) = instruction(table, text, labels)?;
        if used.iter().any(|&(taken, _)| taken == slot) {
            return Err(format!("`{text}` needs the {slot} slot, which is taken"));
        }
        used.push((slot, bits));
    }
    let format = (table.formats.iter())
        .filter(|format| format.size == LONGEST_BUNDLE)
        .find(|format| (used.iter()).all(|used| format.slots.iter().any(|has| has.0 == used.0)))
        .ok_or("a long instruction leaves no scalar or move slot")?;
    Ok(
        (format.slots.iter()).fold(format.fixed, |word, &(slot, piece)| {
            let given = used.iter().find(|used| used.0 == slot);
            word | piece.write(given.map_or(table.nop(slot), |used| used.1))
        }),
    )
}

fn instruction(table: &Table, text: &str, labels: &Labels) -> Result<(Slot, u64), String> {
    let (written, operands) = split_mnemonic(text);
    let written = written.to_ascii_lowercase();
    let walk = [(".2d", File::D2), (".3d", File::D3)];
    let walk = walk.into_iter().find(|walk| written.contains(walk.0));
    let mnemonic = walk.map_or(written.clone(), |walk| written.replacen(walk.0, "", 1));
    let mut forms = (table.all_forms().filter(|form| form.mnemonic == mnemonic)).peekable();
    if forms.peek().is_none() {
        return Err(format!("there is no instruction `{written}`"));
    }

    let is_fifo = |[pointer, buffer, position]: [&str; 3]| {
        let fifo = table.register(pointer).map(|p| usize::from(p.number));
        fifo.and_then(|n| FIFOS.get(n)) == Some(&[buffer, position])
    };
    // The two kinds of walk name their registers alike, and the mnemonic tells them apart.
    let walking = |value| match (value, walk) {
        (Value::Register(d), Some((_, file))) if d.file == File::D2 => {
            table.numbered(file, d.number).map(Value::Register)
        }
        (Value::Register(d), None) if d.file == File::D2 => None,
        _ => Some(value),
    };
    let unfit = || format!("no form of `{written}` takes `{operands}`");
    let values = (syntax::terms(operands, is_fifo)?.iter())
        .map(|term| term.try_map(|text| walking(value(table, text, labels)?).ok_or_else(unfit)))
        .collect::<Result<Vec<Term<Value>>, _>>()?;
    let is_walk =
        |value: &Value| matches!(value, Value::Register(d) if Some(d.file) == walk.map(|w| w.1));
    if walk.is_some() && !values.iter().flat_map(Term::parts).any(is_walk) {
        return Err(unfit());
    }
    (forms.find_map(|form| Some((form.slot, form.encode(&values)?)))).ok_or_else(unfit)
}

fn value(table: &Table, text: &str, labels: &Labels) -> Result<Value, String> {
    let Some(constant) = text.strip_prefix('#') else {
        let register = table.register(text).map(Value::Register);
        return register.ok_or_else(|| format!("there is no register `{text}`"));
    };
    let (sign, digits) = (constant.strip_prefix('-')).map_or((1, constant), |rest| (-1, rest));
    let number = match digits.strip_prefix("0x") {
        Some(hex) => u32::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    // Both readings of 32 bits are taken, so that a mask can be written in hexadecimal.
    let number = number.ok().map(|number| sign * i64::from(number));
    (number.filter(|&number| number >= i32::MIN.into()))
        .map(|number| number as i32)
        .or_else(|| labels.get(constant).copied())
        .map(Value::Immediate)
        .ok_or_else(|| format!("`{text}` is neither a number of 32 bits nor a label"))
}
