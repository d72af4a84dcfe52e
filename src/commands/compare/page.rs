//! A comparison as headings, paragraphs and tables, which become plain text or Markdown.

use super::run::{Measure, Run};
use crate::markdown;

#[derive(Default)]
pub(super) struct Page(Vec<Block>);

enum Block {
    Heading(String),
    Paragraph(String),
    /// The first row is the header.
    Table(Vec<Vec<String>>),
}

impl Page {
    pub(super) fn heading(&mut self, text: &str) {
        self.0.push(Block::Heading(printable(text)));
    }

    pub(super) fn paragraph(&mut self, text: &str) {
        self.0.push(Block::Paragraph(printable(text)));
    }

    /// A column that is empty in every row is left out.
    pub(super) fn table<const N: usize>(&mut self, header: [&str; N], rows: &[[String; N]]) {
        let is_used = |&column: &usize| rows.iter().any(|row| !row[column].is_empty());
        let used: Vec<_> = (0..N).filter(is_used).collect();
        let cells = |row: [&str; N]| used.iter().map(|&it| printable(row[it])).collect();
        let rows = rows.iter().map(|row| row.each_ref().map(String::as_str));
        let table = [header].into_iter().chain(rows).map(cells).collect();
        self.0.push(Block::Table(table));
    }

    pub(super) fn text(&self) -> String {
        self.joined(|block| match block {
            Block::Heading(text) | Block::Paragraph(text) => format!("{text}\n"),
            Block::Table(rows) => aligned(rows),
        })
    }

    pub(super) fn markdown(&self) -> String {
        self.joined(|block| match block {
            Block::Heading(text) => format!("### {}\n", markdown::text(text)),
            Block::Paragraph(text) => format!("{}\n", markdown::text(text)),
            Block::Table(rows) => {
                let header = Vec::from_iter(rows[0].iter().map(String::as_str));
                markdown::table(&header, &rows[1..])
            }
        })
    }

    fn joined(&self, render: impl Fn(&Block) -> String) -> String {
        Vec::from_iter(self.0.iter().map(render)).join("\n")
    }
}

fn aligned(rows: &[Vec<String>]) -> String {
    let layout = |column: usize| {
        let width = rows.iter().map(|row| row[column].chars().count()).max();
        let to_the_right = markdown::holds_numbers(&rows[1..], column);
        (width.unwrap_or(0), to_the_right)
    };
    let columns: Vec<_> = (0..rows[0].len()).map(layout).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&columns).map(|(cell, &(width, right))| {
            let padding = " ".repeat(width - cell.chars().count());
            match right {
                true => format!("  {padding}{cell}"),
                false => format!("  {cell}{padding}"),
            }
        });
        format!("{}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}

/// `text` with escapes for what would steer a terminal or the direction of writing, or is no XML.
pub(super) fn printable(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => {
                plain.extend(character.escape_default());
            }
            _ if character.is_control() => plain.extend(character.escape_default()),
            _ => plain.push(character),
        }
    }
    plain
}

/// Empty for what is not known.
pub(super) fn cell(value: Option<impl ToString>) -> String {
    value.map_or(String::new(), |it| it.to_string())
}

/// Four significant digits, or all those of the whole part.
pub(super) fn figure(value: f64) -> String {
    let decimals = (3.0 - value.abs().log10().floor()).clamp(0.0, 9.0) as usize;
    format!("{value:.decimals$}")
}

/// The median and the noise, as in `13.23 us ± 2.1%`.
pub(super) fn time(run: &Run) -> String {
    let noise = cell(run.noise().map(|it| format!(" ± {:.1}%", it * 100.0)));
    cell(run.median_us.map(|us| format!("{} us{noise}", figure(us))))
}

/// The run's cycles or time, whichever it is judged by, or else why it has neither.
pub(super) fn cost(run: &Run) -> String {
    match (run.measure(), run.cycles()) {
        (None, _) => verdict(run),
        (Some(Measure::ModelledCycles), Some(cycles)) => format!("{cycles} modelled cycles"),
        (_, Some(cycles)) => format!("{cycles} cycles"),
        _ => time(run),
    }
}

pub(super) fn verdict(run: &Run) -> String {
    match run.verdict() {
        "pass" if run.is_simulated() => "pass (simulated)".into(),
        verdict if run.is_sound() => verdict.into(),
        verdict => verdict.to_uppercase(),
    }
}

/// `name` as it can be shown, in at most `most` characters. Both ends tell names apart.
pub(super) fn shortened(name: &str, most: usize) -> String {
    let characters: Vec<_> = printable(name).chars().collect();
    if characters.len() <= most {
        return characters.into_iter().collect();
    }
    let (head, tail) = (most / 2, characters.len() - (most - 1) / 2);
    let kept = characters[..head].iter().chain(&['…']);
    kept.chain(&characters[tail..]).collect()
}
