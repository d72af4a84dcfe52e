//! A trace buffer, as hexadecimal text or raw bytes, read a few thousand words at a time.

use std::borrow::Cow;
use std::path::Path;

use designs::hex::{BadWord, HexWords};
use designs::trace::{Piece, Splitter};
use designs::{Encoding, FileError};
use files::input::{FileBytes, GZIP_MAGIC, mistaken_for_input, plain_text};
use measure::observer::{Observer, Task};
use measure::{Error, Result};

/// The largest capture file that is read. That is some 1.8 GiB of buffer, as text.
const MAX_CAPTURE_BYTES: u64 = 4 << 30;

/// Small enough to stay in the first-level cache.
const CHUNK_WORDS: usize = 4096;

/// Four filler frames. In the place of a garbled word they keep the packets in step.
const FILLER_WORD: u32 = 0xFEFE_FEFE;

/// The damaged packets, and the garbled words, that are named one by one.
pub(super) const DAMAGE_NAMED: usize = 5;

/// The tokens of a text capture that are not words. They are skipped.
#[derive(Default)]
pub(super) struct Garbled {
    pub(super) count: u64,
    /// The first few, each with the number of words before it.
    pub(super) named: Vec<(u64, BadWord)>,
}

impl Garbled {
    #[cold]
    fn add(&mut self, words_before: u64, bad: BadWord) {
        self.count += 1;
        if self.named.len() < DAMAGE_NAMED {
            self.named.push((words_before, bad));
        }
    }
}

/// The contents of a trace buffer.
pub struct Capture<'a> {
    /// What to call it in a message.
    pub(super) name: String,
    pub(super) encoding: Encoding,
    pub(super) contents: Cow<'a, [u8]>,
    /// The length of `contents` without a last word that is cut short.
    pub(super) whole_words_end: usize,
}

impl<'a> Capture<'a> {
    /// Maps a capture file, for [`Self::of_file`].
    pub fn map(path: &Path) -> Result<FileBytes> {
        FileBytes::open(path, MAX_CAPTURE_BYTES).map_err(|cause| {
            let path = path.into();
            Error::input(FileError::Unreadable { path, cause })
        })
    }

    /// The capture in `bytes`, which the file at `path` holds.
    pub fn of_file(path: &Path, bytes: &'a [u8]) -> Result<Self> {
        let gzip = bytes
            .starts_with(GZIP_MAGIC)
            .then_some("compressed with gzip (unpack it first)");
        if let Some(what) = gzip.or(mistaken_for_input(bytes)) {
            let message = format!("expected a trace capture, but the file is {what}");
            return Err(Error::in_file(path, message));
        }
        let name = path.display().to_string();
        if Encoding::of(bytes) == Encoding::Binary {
            return Ok(Self {
                name,
                ..Self::of_buffer(bytes)
            });
        }
        let contents = plain_text(bytes);
        // Where words have all their digits, a shorter one with no line end was cut.
        let mut words = contents.split(u8::is_ascii_whitespace);
        let last = words.next_back().unwrap_or_default();
        let first = words.find(|word| !word.is_empty()).unwrap_or_default();
        let is_cut = last.len() < first.len() && first.len() >= 8;
        Ok(Self {
            name,
            encoding: Encoding::Text,
            whole_words_end: contents.len() - if is_cut { last.len() } else { 0 },
            contents,
        })
    }

    /// A buffer as the device left it.
    pub fn of_buffer(bytes: &'a [u8]) -> Self {
        Self {
            name: "the trace buffer".into(),
            encoding: Encoding::Binary,
            contents: Cow::Borrowed(bytes),
            whole_words_end: bytes.len() & !3,
        }
    }

    /// Gives `found` each packet and each piece of damage, with the index of its first word.
    /// Returns the number of words, and what was skipped between them.
    pub(super) fn scan(
        &self,
        task: &str,
        observer: &dyn Observer,
        found: &mut dyn FnMut(u64, Piece<'_>),
    ) -> Result<(u64, Garbled)> {
        let contents = &self.contents[..self.whole_words_end];
        let task = Task::begin(observer, task, contents.len() as u64);
        let mut text = HexWords::new(contents);
        let mut raw = contents.as_chunks::<4>().0.chunks(CHUNK_WORDS);
        let mut chunk = Vec::with_capacity(CHUNK_WORDS);
        let (mut splitter, mut words) = (Splitter::default(), 0);
        let mut garbled = Garbled::default();
        loop {
            observer.checkpoint()?;
            chunk.clear();
            let before = text.position();
            let bytes_read = match self.encoding {
                Encoding::Binary => {
                    let raw = raw.next().unwrap_or_default();
                    chunk.extend(raw.iter().copied().map(u32::from_le_bytes));
                    4 * chunk.len()
                }
                Encoding::Text => {
                    for _ in 0..CHUNK_WORDS {
                        match text.next_token() {
                            Some(Ok(word)) => chunk.push(word),
                            Some(Err(bad)) => {
                                garbled.add(words + chunk.len() as u64, bad);
                                chunk.resize(chunk.len() + bad.lost_words(), FILLER_WORD);
                            }
                            None => break,
                        }
                    }
                    text.position() - before
                }
            };
            if bytes_read == 0 {
                splitter.finish(found);
                return Ok((words, garbled));
            }
            splitter.push(&chunk, &mut *found);
            words += chunk.len() as u64;
            task.advance(bytes_read as u64);
        }
    }

    /// An input error about this capture.
    pub(super) fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::input(format!("{}: {message}", self.name))
    }
}
