//! Hands out a file's text in blocks of whole lines, unpacking gzip on the way.

use std::borrow::Cow;
use std::io;
use std::io::Read;

use files::input::GZIP_MAGIC;
use flate2::bufread::GzDecoder;

/// The most that deflate can shrink anything (zlib's technical notes).
const MAX_DEFLATE_RATIO: usize = 1032;
/// Enough for every core to have many chunks, and little enough for progress to show.
const PLAIN_BLOCK_BYTES: usize = 32 << 20;
/// Smaller, since these take memory. No line and no header can be longer.
pub(super) const GZIP_BLOCK_BYTES: usize = 4 << 20;

pub(super) struct Blocks<'a> {
    len: usize,
    packing: Packing<'a>,
}

enum Packing<'a> {
    Plain(&'a [u8]),
    Gzip {
        decoder: Box<Members<'a>>,
        /// The start of the line that the last block could not finish.
        unfinished: Vec<u8>,
    },
}

impl<'a> Blocks<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        let packing = match bytes.starts_with(GZIP_MAGIC) {
            true => Packing::Gzip {
                decoder: Box::new(Members(GzDecoder::new(bytes))),
                unfinished: Vec::new(),
            },
            false => Packing::Plain(bytes),
        };
        let len = bytes.len();
        Self { len, packing }
    }

    pub(super) fn is_gzip(&self) -> bool {
        matches!(self.packing, Packing::Gzip { .. })
    }

    /// An upper bound on the length of the whole text.
    pub(super) fn most_text_bytes(&self) -> usize {
        match self.packing {
            Packing::Plain(_) => self.len,
            Packing::Gzip { .. } => self.len * MAX_DEFLATE_RATIO,
        }
    }

    /// How many bytes of the file have been taken.
    pub(super) fn position(&self) -> usize {
        match &self.packing {
            Packing::Plain(rest) => self.len - rest.len(),
            Packing::Gzip { decoder, .. } => self.len - decoder.0.get_ref().len(),
        }
    }

    /// The next block, or `None` at the end.
    pub(super) fn next(&mut self) -> Result<Option<Cow<'a, [u8]>>, String> {
        let block = match &mut self.packing {
            Packing::Plain(rest) => Cow::Borrowed(take_lines(rest, PLAIN_BLOCK_BYTES)),
            Packing::Gzip {
                decoder,
                unfinished,
            } => Cow::Owned(unpack_lines(decoder, unfinished)?),
        };
        Ok(Some(block).filter(|block| !block.is_empty()))
    }
}

/// Unpacks one gzip member after another. As for gzip itself, zeros may pad the end of the file,
/// which flate2's `MultiGzDecoder` takes for a damaged header.
struct Members<'a>(GzDecoder<&'a [u8]>);

impl Read for Members<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = self.0.read(buffer)?;
            let rest = *self.0.get_ref();
            if read > 0 || buffer.is_empty() || rest.iter().all(|&byte| byte == 0) {
                return Ok(read);
            }
            self.0 = GzDecoder::new(rest);
        }
    }
}

fn unpack_lines(decoder: &mut impl Read, unfinished: &mut Vec<u8>) -> Result<Vec<u8>, String> {
    let mut block = Vec::with_capacity(unfinished.len() + GZIP_BLOCK_BYTES);
    block.append(unfinished);
    let read = decoder
        .take(GZIP_BLOCK_BYTES as u64)
        .read_to_end(&mut block);
    let read = read.map_err(|error| format!("the gzip data is damaged or cut short: {error}"))?;
    if read == GZIP_BLOCK_BYTES {
        // A CR at the very end may be half of a CRLF, so it cannot end the block.
        let whole = block.strip_suffix(b"\r").unwrap_or(&block);
        let Some(last) = memchr::memrchr2(b'\n', b'\r', whole) else {
            let limit = GZIP_BLOCK_BYTES >> 20;
            return Err(format!("a line is longer than the limit of {limit} MiB"));
        };
        *unfinished = block.split_off(last + 1);
    }
    Ok(block)
}

/// Takes whole lines off the front of `text`: the fewest that hold more than `bytes`, or all.
pub(super) fn take_lines<'a>(text: &mut &'a [u8], bytes: usize) -> &'a [u8] {
    let beyond = text.get(bytes..).unwrap_or_default();
    let end = match memchr::memchr2(b'\n', b'\r', beyond) {
        Some(at) if beyond[at..].starts_with(b"\r\n") => bytes + at + 2,
        Some(at) => bytes + at + 1,
        None => text.len(),
    };
    let (taken, rest) = text.split_at(end);
    *text = rest;
    taken
}
