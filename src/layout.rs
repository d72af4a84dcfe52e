//! Tables and names, as a terminal, Markdown and a spreadsheet show them.

use crate::markdown;

pub(crate) struct Table {
    pub(crate) title: String,
    pub(crate) header: Vec<&'static str>,
    pub(crate) rows: Vec<Vec<String>>,
}

impl Table {
    pub(crate) fn text(&self) -> String {
        let cells = Cells::new(&self.header, &self.rows);
        format!("{}:\n{}", self.title, cells.text())
    }

    pub(crate) fn markdown(&self) -> String {
        let (title, cells) = (
            markdown::text(&self.title),
            Cells::new(&self.header, &self.rows),
        );
        format!("### {title}\n\n{}", cells.markdown())
    }
}

/// A table's printable cells, without the columns in which no row has anything.
pub(crate) struct Cells {
    header: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Cells {
    pub(crate) fn new(header: &[&str], rows: &[impl AsRef<[String]>]) -> Self {
        let rows = || rows.iter().map(AsRef::as_ref);
        let is_filled = |&column: &usize| rows().any(|row| !row[column].is_empty());
        let kept: Vec<_> = (0..header.len()).filter(is_filled).collect();
        let cells = |row: &[String]| kept.iter().map(|&it| printable(&row[it])).collect();
        Self {
            header: kept.iter().map(|&it| printable(header[it])).collect(),
            rows: rows().map(cells).collect(),
        }
    }

    /// With no line break at its end.
    pub(crate) fn text(&self) -> String {
        let mut lines = vec![String::new(); self.rows.len() + 1];
        for column in 0..self.header.len() {
            let cells = || {
                [&self.header]
                    .into_iter()
                    .chain(&self.rows)
                    .map(|row| &row[column])
            };
            let width = cells().map(|cell| cell.chars().count()).max().unwrap_or(0);
            let holds_numbers = markdown::holds_numbers(&self.rows, column);
            for (line, cell) in lines.iter_mut().zip(cells()) {
                let padding = " ".repeat(width - cell.chars().count());
                *line += &match holds_numbers {
                    true => format!("  {padding}{cell}"),
                    false => format!("  {cell}{padding}"),
                };
            }
        }
        Vec::from_iter(lines.iter().map(|line| line.trim_end())).join("\n")
    }

    pub(crate) fn markdown(&self) -> String {
        let header = Vec::from_iter(self.header.iter().map(String::as_str));
        markdown::table(&header, &self.rows)
    }
}

/// A name with escapes for what a terminal would obey, and for what XML cannot hold.
pub(crate) fn printable(name: &str) -> String {
    let mut text = String::new();
    for character in name.chars() {
        match character {
            ' '..='~' => text.push(character),
            _ => text.extend(character.escape_debug()),
        }
    }
    text
}

/// An empty cell for what is not known.
pub(crate) fn cell(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// `name` as it can be shown, in at most `most` characters. Both ends tell names apart.
pub(crate) fn shortened(name: &str, most: usize) -> String {
    let characters: Vec<_> = printable(name).chars().collect();
    if characters.len() <= most {
        return characters.into_iter().collect();
    }
    let (head, tail) = (most / 2, characters.len() - (most - 1) / 2);
    let kept = characters[..head].iter().chain(&['…']);
    kept.chain(&characters[tail..]).collect()
}

/// A spreadsheet evaluates a cell that starts like a formula, unless an apostrophe comes first.
pub(crate) fn no_formula(name: &str) -> String {
    match name.trim_start().starts_with(['=', '+', '-', '@']) {
        true => format!("'{name}"),
        false => name.into(),
    }
}
