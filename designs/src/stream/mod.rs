//! Instruction streams: the run-time sequence that the host hands to the NPU with each launch.

mod legacy;
#[cfg(test)]
mod tests;
mod transaction;

use std::fmt;
use std::path::Path;

use files::input::{mistaken_for_input, plain_text};

pub(crate) use self::transaction::LOAD_PDI;
use crate::error::{FileError, FormatError, malformed, read_file};
use crate::hex::HexWords;
use crate::{Operation, Target, hex};

/// The largest instruction file that is read. Real ones stay below 10 MiB.
pub const MAX_STREAM_BYTES: u64 = 256 << 20;

/// The three ways in which the toolchain has laid out a stream's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StreamFormat {
    /// A fixed preamble and no header; until June 2024.
    Legacy,
    /// Transaction 0.1; June to August 2024, and since March 2025.
    V0_1,
    /// Transaction 1.0, the compact form; August 2024 to March 2025.
    V1_0,
}

impl StreamFormat {
    /// The format of a stream that starts with `word`.
    fn announced_by(word: u32) -> Option<Self> {
        // The generation and the row count tell a transaction from a trace dump's first word.
        match word.to_le_bytes() {
            _ if word == legacy::PREAMBLE[0] => Some(Self::Legacy),
            [0, 1, 1..16, 1..32] => Some(Self::V0_1),
            [1, 0, 1..16, 1..32] => Some(Self::V1_0),
            _ => None,
        }
    }
}

impl fmt::Display for StreamFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Legacy => "legacy",
            Self::V0_1 => "transaction 0.1",
            Self::V1_0 => "transaction 1.0",
        })
    }
}

/// How a file holds a stream's words. Both kinds of file are usually named `insts.txt`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// Hexadecimal, one word a line.
    Text,
    /// Little-endian.
    Binary,
}

impl Encoding {
    /// The encoding of an instruction file, told by its first bytes.
    pub fn of(bytes: &[u8]) -> Self {
        let head = plain_text(&bytes[..bytes.len().min(64)]);
        let is_binary = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
        if head.iter().any(is_binary) {
            Self::Binary
        } else {
            Self::Text
        }
    }
}

/// What a transaction's header says about the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StreamHeader {
    /// 3 for npu1 and 4 for npu2; but npu2 builds also wrote 3 until July 2025.
    pub generation: u8,
    /// Columns of the array.
    pub columns: u8,
    /// Rows of the array, the shim included.
    pub rows: u8,
    /// Rows of memory tiles.
    pub memory_rows: u8,
}

impl StreamHeader {
    /// The header for `columns` columns of `target`.
    pub const fn new(target: Target, columns: u8) -> Self {
        Self {
            generation: target.header_number(),
            columns,
            rows: crate::ROWS,
            memory_rows: 1,
        }
    }
}

/// An instruction stream: the words that an NPU is given, and what they mean.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stream {
    words: Vec<u32>,
    format: StreamFormat,
    header: Option<StreamHeader>,
    operations: Vec<Operation>,
}

impl Stream {
    /// Reads an instruction file.
    pub fn open(path: &Path) -> Result<Self, FileError> {
        let bytes = read_file(path, MAX_STREAM_BYTES)?;
        Self::parse(&bytes).map_err(|cause| FileError::of_contents(path, cause, false))
    }

    /// The device that the stream announces. The legacy format was retired before npu2 appeared.
    pub fn announced_target(&self) -> Option<Target> {
        let Some(header) = self.header else {
            return Some(Target::Npu1);
        };
        let mut targets = Target::ALL.iter().copied();
        targets.find(|target| target.header_number() == header.generation)
    }

    /// Reads the contents of an instruction file, text or binary.
    pub fn parse(bytes: &[u8]) -> Result<Self, FormatError> {
        if let Some(what) = mistaken_for_input(bytes) {
            return Err(malformed!(
                "expected an instruction stream, but the file is {what}"
            ));
        }
        let words = match Encoding::of(bytes) {
            Encoding::Text => read_text(&plain_text(bytes))?,
            Encoding::Binary
                if !bytes.len().is_multiple_of(4) && (bytes.len() < 4 || is_stream(bytes)) =>
            {
                return Err(malformed!(
                    "the file is cut short: its {} bytes are not a whole number of 32-bit words",
                    bytes.len()
                ));
            }
            Encoding::Binary => crate::bytes::to_words(bytes),
        };
        Self::from_words(words)
    }

    /// Decodes a stream's words.
    pub fn from_words(words: Vec<u32>) -> Result<Self, FormatError> {
        let Some(&first) = words.first() else {
            return Err(malformed!(
                "expected an instruction stream, but the file is empty"
            ));
        };
        let format = StreamFormat::announced_by(first).ok_or_else(|| {
            malformed!(
                "not an instruction stream: expected a first word such as 0x06030100, 0x06030001 \
                 or 0x00000011, found {first:#010x}"
            )
        })?;
        let (header, operations) = match format {
            StreamFormat::Legacy => (None, legacy::decode(&words)?),
            _ => {
                let (header, operations) = transaction::decode(format, &words)?;
                (Some(header), operations)
            }
        };
        crate::operation::check_patches(&operations)?;
        Ok(Self {
            words,
            format,
            header,
            operations,
        })
    }

    /// Writes `operations` as a stream. The legacy format has no header, and fails on what it
    /// cannot express: a masked write, or a block write that is not a patched shim descriptor.
    pub fn encode(
        format: StreamFormat,
        header: StreamHeader,
        operations: &[Operation],
    ) -> Result<Self, FormatError> {
        Self::from_words(match format {
            StreamFormat::Legacy => legacy::encode(operations)?,
            _ => transaction::encode(format, header, operations),
        })
    }

    /// The contents of an instruction file that holds this stream.
    pub fn to_bytes(&self, encoding: Encoding) -> Vec<u8> {
        match encoding {
            Encoding::Text => hex::to_text(&self.words),
            Encoding::Binary => crate::bytes::from_words(&self.words),
        }
    }

    /// The same words, to which what is around them gives this meaning.
    #[must_use]
    pub fn meaning(self, operations: Vec<Operation>) -> Self {
        Self { operations, ..self }
    }

    /// The words of each operation of a transaction, as they were read.
    pub(crate) fn operation_spans(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        transaction::spans(self.format, &self.words)
    }

    /// The words, exactly as read.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// How the words are laid out.
    pub fn format(&self) -> StreamFormat {
        self.format
    }

    /// The header; a legacy stream has none.
    pub fn header(&self) -> Option<StreamHeader> {
        self.header
    }

    /// What the stream does, in order.
    pub fn operations(&self) -> &[Operation] {
        &self.operations
    }
}

fn read_text(text: &[u8]) -> Result<Vec<u32>, FormatError> {
    let words = HexWords::new(text).collect::<Result<_, _>>()?;
    // A cut inside the last word changes its value but not the count that the header checks.
    // The first word starts with a zero, so it shows whether the file pads its words.
    let mut tokens = text.trim_ascii_start().split(u8::is_ascii_whitespace);
    if let (Some(first), Some(last @ [_, ..])) = (tokens.next(), tokens.next_back())
        && hex::digits(first).len() == 8
        && hex::digits(last).len() < 8
    {
        let last = last.escape_ascii();
        return Err(malformed!(
            "the file is cut short: it ends inside a word, after \"{last}\""
        ));
    }
    Ok(words)
}

/// Whether a file starts as an instruction stream does.
pub(crate) fn is_stream(bytes: &[u8]) -> bool {
    let first = match Encoding::of(bytes) {
        Encoding::Text => {
            let head = plain_text(&bytes[..bytes.len().min(256)]);
            HexWords::new(&head).next().and_then(Result::ok)
        }
        Encoding::Binary => bytes.first_chunk().copied().map(u32::from_le_bytes),
    };
    first.and_then(StreamFormat::announced_by).is_some()
}

/// The first `length` words of `rest`, which are the operation that starts at word `position`.
fn operation_words(rest: &[u32], position: usize, length: usize) -> Result<&[u32], FormatError> {
    rest.get(..length).ok_or_else(|| {
        malformed!(
            "the stream is cut short: the operation at word {position} has {length} words, but \
             only {} remain",
            rest.len()
        )
    })
}
