//! A comparison as headings, paragraphs and tables, which become plain text or Markdown.

use super::run::{Measure, Run};
use crate::layout::{Cells, cell, printable};
use crate::markdown;

#[derive(Default)]
pub(super) struct Page(Vec<Block>);

enum Block {
    Heading(String),
    Paragraph(String),
    Table(Cells),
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
        self.0.push(Block::Table(Cells::new(&header, rows)));
    }

    pub(super) fn text(&self) -> String {
        self.joined(|block| match block {
            Block::Heading(text) | Block::Paragraph(text) => format!("{text}\n"),
            Block::Table(cells) => cells.text() + "\n",
        })
    }

    pub(super) fn markdown(&self) -> String {
        self.joined(|block| match block {
            Block::Heading(text) => format!("### {}\n", markdown::text(text)),
            Block::Paragraph(text) => format!("{}\n", markdown::text(text)),
            Block::Table(cells) => cells.markdown(),
        })
    }

    fn joined(&self, render: impl Fn(&Block) -> String) -> String {
        Vec::from_iter(self.0.iter().map(render)).join("\n")
    }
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
