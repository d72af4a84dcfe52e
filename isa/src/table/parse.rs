//! Reads the notation of `tables/`, which its README describes.
//!
//! The text is part of the program, so a mistake in it is a panic, which any test meets.

use std::collections::HashMap;
use std::sync::Arc;

use super::form::{Class, Field, Form, Meaning, Piece};
use super::{Format, Table};
use crate::instruction::Slot;
use crate::register::{File, Register};
use crate::syntax::{self, Term, Value};

type Text = &'static str;

#[derive(Default)]
struct Reader {
    table: Table,
    /// The registers of each file, and of each stem such as `wl`, in order.
    families: HashMap<Text, Vec<Register>>,
    classes: HashMap<Text, Class>,
    /// Alternative operands, each with what it adds to the opcode.
    groups: HashMap<Text, Vec<(u64, Text)>>,
    widths: HashMap<Slot, u32>,
}

pub(super) fn table(text: Text) -> Table {
    let mut reader = Reader::default();
    let mut section = Vec::new();
    for line in text.lines().map(str::trim) {
        if let Some(heading) = line.strip_prefix("==") {
            section = heading.split_whitespace().collect();
        } else if !line.is_empty() && !line.starts_with("//") {
            (reader.row(&section, line)).unwrap_or_else(|| panic!("bad row in the table: {line}"));
        }
    }
    reader.table
}

fn first_word(text: Text) -> (Text, Text) {
    let (word, rest) = text.split_once(' ').unwrap_or((text, ""));
    (word, rest.trim())
}

fn slot(letter: &str) -> Option<Slot> {
    use Slot::*;
    Some([LoadA, LoadB, Store, Scalar, Move, Long, Vector]["absxmlv".find(letter)?])
}

fn file(name: &str) -> Option<File> {
    use File::*;
    let scalars = [R, Pair, P, M, Dn, Dj, Dc, D2, D3, S, Special, Port];
    let vectors = [W, X, Y, Am, Bm, Cm, Dm, E, Ex, Ey, Fifo];
    let mut files = (scalars.into_iter().chain(vectors)).chain([Q, Qw, Qx, Qy, Qex, Qey]);
    files.find(|file| format!("{file:?}").eq_ignore_ascii_case(name))
}

impl Reader {
    fn row(&mut self, section: &[Text], line: Text) -> Option<()> {
        let (name, rest) = first_word(line);
        match *section {
            ["registers"] => self.registers(name, rest),
            ["classes"] => self.class(name, rest),
            ["groups"] => {
                let (opcode, operands) = first_word(rest);
                let member = (u64::from_str_radix(opcode, 16).ok()?, operands);
                self.groups.entry(name).or_default().push(member);
                Some(())
            }
            ["slot", letter, width] => {
                self.widths.insert(slot(letter)?, width.parse().ok()?);
                self.forms(slot(letter)?, line)
            }
            ["bundles"] => self.format(name.parse().ok()?, rest),
            _ => None,
        }
    }

    fn registers(&mut self, family: Text, row: Text) -> Option<()> {
        let file = file(family)?;
        let (count, stems) = first_word(row);
        for n in 0..count.parse().unwrap_or(1) {
            for stem in stems.split_whitespace() {
                let name: Text = match file {
                    _ if count == "-" => stem,
                    File::Pair => format!("r{}:r{}", 2 * n + 1, 2 * n).leak(),
                    File::D3 => format!("d{n}_3d").leak(),
                    _ => format!("{stem}{n}").leak(),
                };
                let members = self.families.entry(family).or_default();
                let number = members.len() as u8;
                let register = Register { file, number, name };
                members.push(register);
                let stem = match count {
                    "-" => stem.trim_end_matches(['0', '1']),
                    _ => stem,
                };
                if stem != family && stem != name {
                    self.families.entry(stem).or_default().push(register);
                }
                (self.table.registers).insert(name.to_ascii_lowercase(), register);
            }
        }
        Some(())
    }

    fn class(&mut self, name: Text, row: Text) -> Option<()> {
        let mut class = self.classes.get(name).map_or(Vec::new(), |c| c.to_vec());
        for member in row.split_whitespace() {
            let Some((who, codes)) = member.split_once('=') else {
                class = self.classes.get(member)?.to_vec();
                continue;
            };
            let (first, step) = codes.split_once('+').unwrap_or((codes, "0"));
            let (first, step): (usize, usize) = (first.parse().ok()?, step.parse().ok()?);
            for (index, register) in self.members(who)?.into_iter().enumerate() {
                let code = first + step * index;
                class.resize(class.len().max(code + 1), None);
                class[code].replace(register).is_none().then_some(())?;
            }
        }
        self.classes.insert(name, class.into());
        Some(())
    }

    /// The registers of `lr`, `wl` or `wl[1..11/2]`.
    fn members(&self, who: &str) -> Option<Vec<Register>> {
        let Some((family, range)) = who.strip_suffix(']').and_then(|w| w.split_once('[')) else {
            let single = || Some(vec![self.table.register(who)?]);
            return self.families.get(who).cloned().or_else(single);
        };
        let (range, step) = range.split_once('/').unwrap_or((range, "1"));
        let (first, last) = range.split_once("..")?;
        let members = (self.families.get(family)?).get(first.parse().ok()?..=last.parse().ok()?)?;
        Some(
            members
                .iter()
                .copied()
                .step_by(step.parse().ok()?)
                .collect(),
        )
    }

    fn forms(&mut self, slot: Slot, row: Text) -> Option<()> {
        let (opcodes, operands) = row.split_once('|').unwrap_or((row, ""));
        for (added, operands) in self.alternatives(operands)? {
            let operands: Arc<[Term<Field>]> = (syntax::terms(&operands, |_| true).ok()?.iter())
                .map(|term| term.try_map(|text| self.field(text).ok_or(())).ok())
                .collect::<Option<_>>()?;
            let fields = operands.iter().flat_map(Term::parts);
            let variable = (fields.flat_map(|field| &field.pieces)).fold(0, |m, p| m | p.mask());
            for named in opcodes.split_whitespace() {
                let (mnemonic, opcode) = named.split_once('=')?;
                let opcode = u64::from_str_radix(opcode, 16).ok()? + added;
                let fits = (variable | u128::from(opcode)) >> self.widths[&slot] == 0;
                (fits && variable as u64 & opcode == 0).then_some(())?;
                self.table.forms[slot as usize].push(Form {
                    slot,
                    mnemonic,
                    opcode,
                    variable: variable as u64,
                    operands: operands.clone(),
                });
            }
        }
        Some(())
    }

    /// The operands with each member of their `<group*unit>` in its place.
    fn alternatives(&self, operands: &str) -> Option<Vec<(u64, String)>> {
        let Some((before, rest)) = operands.split_once('<') else {
            return Some(vec![(0, operands.into())]);
        };
        let (group, after) = rest.split_once('>')?;
        let (group, unit) = group.split_once('*').unwrap_or((group, ""));
        let fill = |member: &str| [before, &member.replace("UNIT", unit), after].concat();
        let members = self.groups.get(group)?.iter();
        Some(members.map(|&(added, text)| (added, fill(text))).collect())
    }

    fn field(&self, text: &str) -> Option<Field> {
        let Some((kind, place)) = text.split_once('@') else {
            let value = match text.strip_prefix('#') {
                Some(number) => Value::Immediate(number.parse().ok()?),
                None => Value::Register(self.table.register(text)?),
            };
            let (pieces, meaning) = (Vec::new(), Meaning::Fixed(value));
            return Some(Field { pieces, meaning });
        };
        let (place, unit) = place.split_once('*').unwrap_or((place, "1"));
        let pieces = |whole: u32| {
            let piece = |text: &str| {
                let (lowest, width) = text.split_once(':').unwrap_or((text, ""));
                let (lowest, width) = (lowest.parse().ok()?, width.parse().unwrap_or(whole));
                Some(Piece { lowest, width })
            };
            place.split('+').map(piece).collect::<Option<Vec<_>>>()
        };
        let Some(range) = kind.strip_prefix('#') else {
            let in_order = || Some(self.families.get(kind)?.iter().copied().map(Some).collect());
            let class: Class = self.classes.get(kind).cloned().or_else(in_order)?;
            let pieces = pieces(class.len().next_power_of_two().ilog2())?;
            let meaning = Meaning::Register(class);
            return Some(Field { pieces, meaning });
        };
        let pieces = pieces(0)?;
        let codes = 1i64 << pieces.iter().map(|piece| piece.width).sum::<u32>();
        let least = match range {
            "u" => 0,
            "i" => -codes / 2,
            "n" => -codes,
            _ => return None,
        };
        let unit = unit.parse().ok()?;
        let meaning = Meaning::Number { least, unit };
        Some(Field { pieces, meaning })
    }

    fn format(&mut self, size: usize, row: Text) -> Option<()> {
        let (fixed, places) = first_word(row);
        let mut format = Format {
            size,
            mask: u128::MAX,
            fixed: u128::from_str_radix(fixed, 16).ok()?,
            slots: Vec::new(),
        };
        for place in places.split_whitespace() {
            let (letter, lowest) = place.split_once('@')?;
            let slot = slot(letter)?;
            let (lowest, width) = (lowest.parse().ok()?, self.widths[&slot]);
            let piece = Piece { lowest, width };
            let free = format.mask & !format.fixed & piece.mask() == piece.mask();
            (free && lowest + width <= 8 * size as u32).then_some(())?;
            format.mask &= !piece.mask();
            format.slots.push((slot, piece));
        }
        format.slots.sort_by_key(|&(slot, _)| slot);
        self.table.formats.push(format);
        Some(())
    }
}
