//! The contents of a device's buffer, from an array or from raw bytes.

use std::path::Path;

use measure::{Error, Result};

use super::format::Format;
use super::read::{Array, MAX_FILE_BYTES};
use crate::input::{FileBytes, Fingerprint};

/// A file whose data is to be taken unconverted.
pub struct BufferFile {
    /// The type of its elements; `None` for raw bytes.
    pub element: Option<Format>,
    /// Where it came from.
    pub fingerprint: Fingerprint,
    data: Data,
}

enum Data {
    Raw(FileBytes),
    Array(Array),
    Repacked(Vec<u8>),
}

impl BufferFile {
    /// Opens whatever [`Array::open`] does, and takes any other file for raw bytes.
    pub fn open(path: &Path) -> Result<Self> {
        if let Some(array) = crate::archive::open(path)? {
            return Ok(Self::of(array));
        }
        let unreadable = |error| Error::in_file(path, &error).caused_by(error);
        let bytes = FileBytes::open(path, MAX_FILE_BYTES).map_err(unreadable)?;
        if bytes.starts_with(b"\x93NUMPY") {
            return Array::parse(path, bytes).map(Self::of);
        }
        Ok(Self {
            element: None,
            fingerprint: Fingerprint::new(path, &bytes),
            data: Data::Raw(bytes),
        })
    }

    fn of(array: Array) -> Self {
        let (element, repacked) = array.packed();
        Self {
            element: Some(element),
            fingerprint: array.fingerprint(),
            data: repacked.map_or(Data::Array(array), Data::Repacked),
        }
    }

    /// An array's elements are little-endian and row by row, however the file stores them.
    pub fn data(&self) -> &[u8] {
        match &self.data {
            Data::Raw(bytes) => bytes,
            Data::Array(array) => array.data(),
            Data::Repacked(bytes) => bytes,
        }
    }
}
