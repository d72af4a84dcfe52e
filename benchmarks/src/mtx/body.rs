//! Parses the lines of data in parallel chunks, and keeps count of lines and entries.

use std::fmt::Display;
use std::path::Path;

use kernels::Precision;
use measure::observer::{Observer, Task};
use measure::{Error, Result};
use rayon::prelude::*;

use super::blocks::{Blocks, take_lines};
use super::header::Header;
use super::lines::{LineError, Lines};

/// The text of one task. Its entries fit a core's cache.
const CHUNK_BYTES: usize = 256 << 10;

/// A file whose entries are to be read.
pub(super) struct Body<'a> {
    pub(super) path: &'a Path,
    pub(super) bytes: &'a [u8],
    pub(super) header: &'a Header,
    pub(super) precision: Precision,
    pub(super) observer: &'a dyn Observer,
}

/// How a format turns lines into items, and a chunk's items into what it keeps.
pub(super) trait Parser: Sync {
    type Item;
    type Part: Send;

    fn parse_line(&self, line: &mut Lines, items: &mut Vec<Self::Item>) -> Result<(), LineError>;
    fn pack(&self, items: &[Self::Item]) -> Self::Part;
}

struct Chunk<Part> {
    part: Result<Part, LineError>,
    /// The line ends before the fault, or else in the whole chunk.
    lines: usize,
    entries: usize,
}

impl Body<'_> {
    pub(super) fn error(&self, message: impl Display) -> Error {
        Error::in_file(self.path, message)
    }

    /// Each chunk's part, in the file's order. The file must have the entries that its header
    /// promises, or exactly `spare` more.
    pub(super) fn parse<P: Parser>(&self, parser: &P, spare: usize) -> Result<Vec<P::Part>> {
        let task = Task::begin(self.observer, "reading", self.bytes.len() as u64);
        let most = self.header.entries + spare;
        let mut blocks = Blocks::new(self.bytes);
        let (mut parts, mut entries, mut line) = (Vec::new(), 0, self.header.lines + 1);
        let (mut skipped, mut shown) = (self.header.bytes, 0);
        let mut next = blocks.next();
        while let Some(block) = next.map_err(|message| self.error(message))? {
            self.observer.checkpoint()?;
            let mut text = &block[std::mem::take(&mut skipped)..];
            let texts = std::iter::from_fn(|| Some(take_lines(&mut text, CHUNK_BYTES)));
            let texts: Vec<_> = texts.take_while(|text| !text.is_empty()).collect();
            let position = blocks.position();
            let parse = |items: &mut _, text: &&[u8]| self.parse_chunk(parser, text, most, items);
            let parse_all = || texts.par_iter().map_init(Vec::new, parse).collect();
            let chunks: Vec<_>;
            (next, chunks) = rayon::join(|| blocks.next(), parse_all);
            for (mut chunk, text) in chunks.into_iter().zip(texts) {
                if entries + chunk.entries > most {
                    // Only now is it known which of its lines is one too many.
                    chunk = self.parse_chunk(parser, text, most - entries, &mut Vec::new());
                }
                (line, entries) = (line + chunk.lines, entries + chunk.entries);
                let located = |fault| self.error(format!("line {line}: {fault}"));
                parts.push(chunk.part.map_err(located)?);
            }
            task.advance((position - shown) as u64);
            shown = position;
        }
        let promised = self.header.entries;
        if entries != promised && entries != most {
            let gap = if entries < promised {
                "missing"
            } else {
                "too many"
            };
            return Err(self.error(format!(
                "line {} promises {promised} entries, but the file ends after {entries}: {} {gap}",
                self.header.lines,
                promised.abs_diff(entries)
            )));
        }
        Ok(parts)
    }

    fn parse_chunk<P: Parser>(
        &self,
        parser: &P,
        text: &[u8],
        most: usize,
        items: &mut Vec<P::Item>,
    ) -> Chunk<P::Part> {
        let (mut lines, mut entries, form) = (Lines::new(text), 0, self.header.entry_form());
        let mut parse = || {
            items.clear();
            while lines.find_data() {
                if entries == most {
                    return Err(format!(
                        "more data follows the {} entries that line {} promises",
                        self.header.entries, self.header.lines
                    ));
                }
                entries += 1;
                parser.parse_line(&mut lines, items)?;
                lines.finish(form)?;
            }
            Ok(parser.pack(items))
        };
        Chunk {
            part: parse(),
            lines: lines.passed,
            entries,
        }
    }
}
