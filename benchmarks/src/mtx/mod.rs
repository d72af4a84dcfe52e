//! Reads Matrix Market files, plain or gzipped, on all cores.
//!
//! The text is cut at line ends into chunks that are parsed at once. A gzipped file is unpacked a
//! block at a time, so neither kind of file is ever copied whole.

mod array;
mod blocks;
mod body;
mod coordinate;
mod header;
mod lines;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::path::Path;

use files::input::{FileBytes, mistaken_for_input, plain_text};
use kernels::Scalar;
use kernels::csr::Csr;
use measure::observer::Observer;
use measure::{Error, Result, memory};

use blocks::Blocks;
use body::Body;
use header::{Format, Header};
use lines::Field;

/// The largest file: 128 bytes for each of the most entries that a matrix can have.
const MAX_FILE_BYTES: u64 = 256 << 30;
/// A smaller file is parsed even if it cannot hold what it promises, to tell how much is missing.
const SHORT_FILE_BYTES: usize = 1 << 20;

/// Maps the file at `path`, for [`Reader::new`].
pub fn open(path: &Path) -> Result<FileBytes> {
    FileBytes::open(path, MAX_FILE_BYTES).map_err(|error| Error::in_file(path, error))
}

/// A Matrix Market file whose header has been read.
pub struct Reader<'a> {
    path: &'a Path,
    /// UTF-8 text, or gzip.
    bytes: Cow<'a, [u8]>,
    header: Header,
    /// The most entries that the file can turn out to have.
    most_entries: usize,
}

impl<'a> Reader<'a> {
    /// Reads the header in `bytes`, the contents of a file. `path` names it in errors.
    pub fn new(path: &'a Path, bytes: &'a [u8]) -> Result<Self> {
        let refuse = |message: String| Error::in_file(path, message);
        let bytes = plain_text(bytes);
        let mut blocks = Blocks::new(&bytes);
        let head = blocks.next().map_err(refuse)?.unwrap_or_default();
        if let Some(what) = other_format(&head, blocks.is_gzip()) {
            return Err(refuse(format!("the file is {what}")));
        }
        let header = Header::parse(&head).map_err(refuse)?;
        let room = blocks.most_text_bytes().saturating_sub(header.bytes) + 1;
        let capacity = room / header.shortest_line();
        if header.entries > capacity && bytes.len() > SHORT_FILE_BYTES {
            return Err(refuse(format!(
                "line {} promises {} entries, but a file of this size holds at most {capacity}",
                header.lines, header.entries
            )));
        }
        drop((head, blocks));
        Ok(Self {
            path,
            bytes,
            most_entries: header.entries.min(capacity),
            header,
        })
    }

    /// Whether the values have imaginary parts.
    pub fn is_complex(&self) -> bool {
        self.header.field == Field::Complex
    }

    /// The rows and columns that the header gives.
    pub fn shape(&self) -> (usize, usize) {
        (self.header.rows, self.header.cols)
    }

    /// Reads the entries. Symmetry is written out, and duplicates are summed.
    pub fn read<T: Scalar>(&self, observer: &dyn Observer) -> Result<Csr<T>> {
        let (header, path) = (&self.header, self.path);
        if self.is_complex() && !T::PRECISION.is_complex() {
            let message = format!("the matrix is complex, and {} is not", T::PRECISION);
            return Err(Error::in_file(path, message).with_remedy("use -r c or -r z"));
        }
        let stored = self.most_entries as f64 * header.symmetry.copies() as f64;
        // An entry is held twice at the peak: with its row and column, and in CSR.
        let bytes = stored * (12 + 2 * size_of::<T>()) as f64 + 4.0 * header.rows as f64;
        let what = format!("{}: the matrix of line {}", path.display(), header.lines);
        memory::require(bytes, &what)?;
        let body = Body {
            path,
            bytes: &self.bytes,
            header,
            precision: T::PRECISION,
            observer,
        };
        match header.format {
            Format::Coordinate => coordinate::read(&body),
            Format::Array => array::read(&body),
        }
    }
}

/// What a file that starts with `head` is, if it is known not to be a matrix.
fn other_format(head: &[u8], is_gzip: bool) -> Option<&'static str> {
    /// Where POSIX puts the magic of a tar archive.
    const TAR_MAGIC: usize = 257;
    if head.get(TAR_MAGIC - 1..TAR_MAGIC + 5) == Some(b"\0ustar") {
        return Some("a tar archive (unpack it, and name the .mtx file inside)");
    }
    if is_gzip && let Cow::Owned(_) = plain_text(&head[..head.len().min(64)]) {
        return Some("gzipped UTF-16 or UTF-32 (unpack it first)");
    }
    mistaken_for_input(head)
}
