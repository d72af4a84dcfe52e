//! Gets a user's file into memory, and undoes what editors and shells do to text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Deref;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use measure::memory;
use memmap2::Mmap;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// How a gzip file starts.
pub const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

/// Up to this size a file is read, which costs little and is safe from another process that cuts it.
const ALWAYS_READ: u64 = 4 << 20;

/// A file's bytes: mapped if it is large and the system allows it, read otherwise.
#[derive(Debug)]
pub struct FileBytes(Storage);

#[derive(Debug)]
enum Storage {
    Mapped(Mmap),
    Read(Vec<u8>),
}

impl FileBytes {
    /// Opens `path`, refusing a file of more than `limit` bytes before taking memory for it.
    pub fn open(path: &Path, limit: u64) -> io::Result<Self> {
        let too_large = || {
            let message = format!("the file is larger than the limit of {} MiB", limit >> 20);
            io::Error::new(io::ErrorKind::FileTooLarge, message)
        };
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.is_file() && metadata.len() > ALWAYS_READ.min(limit) {
            if metadata.len() > limit {
                return Err(too_large());
            }
            #[allow(unsafe_code)]
            // SAFETY: the mapping is read-only. As with any mapped input, another process
            // must not shorten the file while it is being parsed.
            if let Ok(map) = unsafe { Mmap::map(&file) } {
                return Ok(Self(Storage::Mapped(map)));
            }
        }
        // A pipe has no size, so memory is asked for each time that the bytes double.
        let mut bytes = Vec::new();
        loop {
            let more = ALWAYS_READ.max(bytes.len() as u64);
            memory::require(2.0 * more as f64, "reading more of it").map_err(io::Error::other)?;
            let found = (&file).take(more).read_to_end(&mut bytes)?;
            if bytes.len() as u64 > limit {
                return Err(too_large());
            }
            if (found as u64) < more {
                break;
            }
            if metadata.file_type().is_char_device() {
                return Err(io::Error::other(
                    "it is a device that has no end, not a file",
                ));
            }
        }
        Ok(Self(Storage::Read(bytes)))
    }
}

impl From<Vec<u8>> for FileBytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Storage::Read(bytes))
    }
}

impl Deref for FileBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.0 {
            Storage::Mapped(map) => map,
            Storage::Read(bytes) => bytes,
        }
    }
}

/// Says which file was read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// Its name, as it was given.
    pub path: String,
    sha256: String,
}

impl Fingerprint {
    /// Hashes the `contents` of the file at `path`.
    pub fn new(path: &Path, contents: &[u8]) -> Self {
        let digest = Sha256::digest(contents);
        Self {
            path: path.to_string_lossy().into_owned(),
            sha256: digest.iter().map(|byte| format!("{byte:02x}")).collect(),
        }
    }
}

/// Text as UTF-8 with no byte-order mark. UTF-16 of either order is converted, with or without
/// a mark, and UTF-32 with one; anything else is returned as it is, without a copy.
pub fn plain_text(bytes: &[u8]) -> Cow<'_, [u8]> {
    let head = &bytes[..bytes.len().min(64)];
    let is_ascii_utf16 = |low: usize| {
        let is_text = |byte: u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
        head.len() >= 4
            && head
                .chunks_exact(2)
                .all(|unit| is_text(unit[low]) && unit[1 - low] == 0)
    };
    match bytes {
        [0xEF, 0xBB, 0xBF, rest @ ..] => Cow::Borrowed(rest),
        [0xFF, 0xFE, 0, 0, rest @ ..] => from_utf32(rest, u32::from_le_bytes),
        [0, 0, 0xFE, 0xFF, rest @ ..] => from_utf32(rest, u32::from_be_bytes),
        [0xFF, 0xFE, rest @ ..] => from_utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => from_utf16(rest, u16::from_be_bytes),
        _ if is_ascii_utf16(0) => from_utf16(bytes, u16::from_le_bytes),
        _ if is_ascii_utf16(1) => from_utf16(bytes, u16::from_be_bytes),
        _ => Cow::Borrowed(bytes),
    }
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Cow<'static, [u8]> {
    let units = bytes.as_chunks().0.iter().copied().map(unit);
    let text: String = char::decode_utf16(units)
        .map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER))
        .collect();
    Cow::Owned(text.into_bytes())
}

fn from_utf32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> Cow<'static, [u8]> {
    let units = bytes.as_chunks().0.iter().copied().map(unit);
    let text: String = units
        .map(|unit| char::from_u32(unit).unwrap_or(char::REPLACEMENT_CHARACTER))
        .collect();
    Cow::Owned(text.into_bytes())
}

/// Says what `bytes` are when they are a thing that users pass by mistake, for a message of the
/// form "the file is ...".
pub fn mistaken_for_input(bytes: &[u8]) -> Option<&'static str> {
    const KNOWN: [(&[u8], &str); 8] = [
        (
            b"version https://git-lfs",
            "a Git LFS pointer, not the file itself (run `git lfs pull`)",
        ),
        (b"\x7fELF", "an ELF file"),
        (b"xclbin2\0", "an xclbin"),
        (b"\x93NUMPY", "a NumPy .npy file"),
        (b"PK\x03\x04", "a zip archive"),
        (
            b"\x28\xb5\x2f\xfd",
            "compressed with zstd (unpack it first)",
        ),
        (b"BZh", "compressed with bzip2 (unpack it first)"),
        (b"\xfd7zXZ\0", "compressed with xz (unpack it first)"),
    ];
    if bytes.is_empty() {
        return Some("empty");
    }
    let head = plain_text(&bytes[..bytes.len().min(128)]);
    let known = KNOWN.iter().find(|(magic, _)| head.starts_with(magic));
    known.map(|&(_, name)| name)
}
