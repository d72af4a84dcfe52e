//! Reads a matrix of any real type, byte order and layout, from a `.npy` file or an archive.

use std::ops::Deref;
use std::path::{Path, PathBuf};

use measure::{Error, Result};

use super::format::Format;
use super::header::Header;
use crate::input::{FileBytes, Fingerprint};

pub(super) const MAX_FILE_BYTES: u64 = 64 << 30;

/// A matrix in a file, not yet converted to an element type. A vector is one column, and an array
/// with leading dimensions is its matrices one below the other.
pub struct Array<Bytes = FileBytes> {
    path: PathBuf,
    bytes: Bytes,
    start: usize,
    header: Header,
    format: Format,
    rows: usize,
    cols: usize,
    is_transposed: bool,
}

impl Array {
    /// Opens a `.npy` file, or `FILE:NAME` in a safetensors or `.npz` file.
    pub fn open(path: &Path) -> Result<Self> {
        if let Some(array) = crate::archive::open(path)? {
            return Ok(array);
        }
        let unreadable = |error| Error::in_file(path, &error).caused_by(error);
        Self::parse(
            path,
            FileBytes::open(path, MAX_FILE_BYTES).map_err(unreadable)?,
        )
    }

    /// Row-major `bytes` that are described elsewhere.
    pub(crate) fn headless(
        path: &Path,
        bytes: FileBytes,
        descr: &str,
        shape: &[usize],
    ) -> Result<Self> {
        let header = Header {
            descr: descr.into(),
            fortran_order: false,
            shape: shape.into(),
        };
        Self::new(path, bytes, header, 0)
    }
}

impl<Bytes: Deref<Target = [u8]>> Array<Bytes> {
    /// Reads the contents of a file; `path` names it in errors.
    pub fn parse(path: &Path, bytes: Bytes) -> Result<Self> {
        let (header, start) = Header::parse(&bytes).map_err(|text| Error::in_file(path, text))?;
        Self::new(path, bytes, header, start)
    }

    fn new(path: &Path, bytes: Bytes, header: Header, start: usize) -> Result<Self> {
        let fail = |message: String| Error::in_file(path, message);
        let format = Format::of(&header.descr).ok_or_else(|| {
            fail(format!(
                "expected integers or real floats, found elements of type {:?}",
                header.descr
            ))
        })?;
        let (rows, cols) = match header.shape[..] {
            [] => (1, 1),
            [rows @ (1..)] => (rows, 1),
            [ref leading @ .., cols @ (1..)] if !leading.contains(&0) => {
                (leading.iter().copied().fold(1, usize::saturating_mul), cols)
            }
            _ => {
                return Err(fail(format!(
                    "expected a matrix, found shape {:?}",
                    header.shape
                )));
            }
        };
        let (needed, found) = (
            rows.saturating_mul(cols).saturating_mul(format.bytes),
            bytes.len() - start,
        );
        if found < needed {
            return Err(fail(format!(
                "the file is cut short: {rows} x {cols} elements need {needed} bytes, found {found}"
            )));
        }
        Ok(Self {
            path: path.into(),
            bytes,
            start,
            header,
            format,
            rows,
            cols,
            is_transposed: false,
        })
    }

    /// The same elements with rows and columns exchanged.
    #[must_use]
    pub fn transposed(self) -> Self {
        Self {
            rows: self.cols,
            cols: self.rows,
            is_transposed: !self.is_transposed,
            ..self
        }
    }

    /// The dimensions that the file gives.
    pub fn shape(&self) -> &[usize] {
        &self.header.shape
    }

    /// The elements as the file holds them.
    pub fn data(&self) -> &[u8] {
        &self.bytes[self.start..][..self.rows * self.cols * self.format.bytes]
    }

    /// The file's name and hash. Of an archive, only this array is hashed.
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::new(&self.path, &self.bytes)
    }

    /// How many rows it has.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// How many columns it has.
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// NumPy's name for the element type, such as `<i8`.
    pub fn descr(&self) -> &str {
        &self.header.descr
    }

    /// The file's name.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The element at `row` and `col`, whichever way the file lies.
    #[inline]
    pub fn get(&self, row: usize, col: usize) -> f64 {
        self.format.value(self.element(row, col))
    }

    /// The elements' type as a device has it, and the elements in that form, row by row. The latter
    /// are `None` if [`Self::data`] is just that.
    pub(super) fn packed(&self) -> (Format, Option<Vec<u8>>) {
        let is_swapped = self.header.descr.starts_with('>');
        let packed = (is_swapped || self.header.fortran_order).then(|| {
            let mut bytes = Vec::with_capacity(self.data().len());
            for index in 0..self.rows * self.cols {
                bytes.extend(self.element(index / self.cols, index % self.cols));
            }
            if is_swapped {
                bytes
                    .chunks_exact_mut(self.format.bytes)
                    .for_each(<[u8]>::reverse);
            }
            bytes
        });
        (
            Format::named(self.format.name).unwrap_or(self.format),
            packed,
        )
    }

    #[inline]
    fn element(&self, row: usize, col: usize) -> &[u8] {
        let (mut row, col, rows, cols) = match self.is_transposed {
            true => (col, row, self.cols, self.rows),
            false => (row, col, self.rows, self.cols),
        };
        let index = match (self.header.fortran_order, &self.header.shape[..]) {
            (false, _) => row * cols + col,
            (true, [leading @ .., _, _, _]) => {
                // In the file the first dimension runs fastest, and in `row` the last.
                let sizes = self.header.shape[..leading.len() + 2].iter().rev();
                sizes.fold(col, |index, size| {
                    let at = row % size;
                    row /= size;
                    index * size + at
                })
            }
            (true, _) => col * rows + row,
        };
        &self.bytes[self.start + index * self.format.bytes..][..self.format.bytes]
    }
}
