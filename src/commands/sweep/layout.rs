//! Tables and names, as a terminal and as Markdown show them.

use crate::markdown;

pub(super) struct Table {
    pub(super) title: String,
    pub(super) header: Vec<&'static str>,
    pub(super) rows: Vec<Vec<String>>,
}

impl Table {
    /// Drops the columns in which no row has anything.
    fn filled(&self) -> (Vec<&str>, Vec<Vec<String>>) {
        let is_filled = |&column: &usize| self.rows.iter().any(|row| !row[column].is_empty());
        let kept: Vec<_> = (0..self.header.len()).filter(is_filled).collect();
        let cells = |row: &Vec<String>| kept.iter().map(|&it| printable(&row[it])).collect();
        (
            kept.iter().map(|&column| self.header[column]).collect(),
            self.rows.iter().map(cells).collect(),
        )
    }

    pub(super) fn text(&self) -> String {
        let (header, rows) = self.filled();
        let mut lines = vec![String::new(); rows.len() + 1];
        for (column, title) in header.into_iter().enumerate() {
            let cells = || {
                [title]
                    .into_iter()
                    .chain(rows.iter().map(|row| &*row[column]))
            };
            let width = cells().map(|cell| cell.chars().count()).max().unwrap_or(0);
            let holds_numbers = markdown::holds_numbers(&rows, column);
            for (line, cell) in lines.iter_mut().zip(cells()) {
                *line += &match holds_numbers {
                    true => format!("  {cell:>width$}"),
                    false => format!("  {cell:width$}"),
                };
            }
        }
        let lines: Vec<_> = lines.iter().map(|line| line.trim_end()).collect();
        format!("{}:\n{}", self.title, lines.join("\n"))
    }

    pub(super) fn markdown(&self) -> String {
        let (header, rows) = self.filled();
        let title = markdown::text(&self.title);
        format!("### {title}\n\n{}", markdown::table(&header, &rows))
    }
}

/// A name with escapes for what a terminal would obey, and for what XML cannot hold.
pub(super) fn printable(name: &str) -> String {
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
pub(super) fn cell(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
