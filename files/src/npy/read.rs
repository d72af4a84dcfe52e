//! Reads a matrix of any real type, byte order and layout, from a `.npy` file or an archive.

use std::ops::Deref;
use std::path::{Path, PathBuf};

use half::{bf16, f16};
use measure::{Error, Result};

use super::header::Header;
use crate::input::{FileBytes, Fingerprint};

const MAX_FILE_BYTES: u64 = 64 << 30;

/// How a file's elements are stored.
#[derive(Clone, Copy)]
struct Format {
    bytes: usize,
    decode: fn(&[u8]) -> f64,
}

impl Format {
    fn of(descr: &str) -> Option<Self> {
        let big_endian = descr.starts_with('>');
        macro_rules! format_of {
            ($type:ty, $widen:expr) => {{
                fn decode<const BIG_ENDIAN: bool>(bytes: &[u8]) -> f64 {
                    let bytes = std::array::from_fn(|index| bytes[index]);
                    let read = if BIG_ENDIAN {
                        <$type>::from_be_bytes
                    } else {
                        <$type>::from_le_bytes
                    };
                    $widen(read(bytes))
                }
                let decode = if big_endian {
                    decode::<true>
                } else {
                    decode::<false>
                };
                Self {
                    bytes: size_of::<$type>(),
                    decode,
                }
            }};
        }
        Some(match descr.trim_start_matches(['<', '>', '|', '=']) {
            "i1" => format_of!(i8, f64::from),
            "i2" => format_of!(i16, f64::from),
            "i4" => format_of!(i32, f64::from),
            // Values past 2^53 lose bits here, and fit none of our types either way.
            "i8" => format_of!(i64, |value| value as f64),
            "u1" => format_of!(u8, f64::from),
            "u2" => format_of!(u16, f64::from),
            "u4" => format_of!(u32, f64::from),
            "u8" => format_of!(u64, |value| value as f64),
            "f2" => format_of!(f16, f64::from),
            "f4" => format_of!(f32, f64::from),
            "f8" => format_of!(f64, f64::from),
            // The bfloat16 of ml_dtypes, which mlir-aie's Python hosts use, is saved as raw bytes.
            "V2" => format_of!(bf16, f64::from),
            _ => return None,
        })
    }
}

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
        (self.format.decode)(&self.bytes[self.start + index * self.format.bytes..])
    }
}
