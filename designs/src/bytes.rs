//! Bounds-checked access to little-endian binary data.

use zerocopy::FromBytes;

use crate::error::{FormatError, malformed};

/// The whole words of `bytes`.
pub(crate) fn to_words(bytes: &[u8]) -> Vec<u32> {
    let words = bytes.as_chunks().0.iter();
    words.copied().map(u32::from_le_bytes).collect()
}

pub(crate) fn from_words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// A part of a file, with the name by which errors call it.
#[derive(Clone, Copy)]
pub(crate) struct Region<'a> {
    pub(crate) name: &'static str,
    pub(crate) bytes: &'a [u8],
}

impl<'a> Region<'a> {
    /// The `length` bytes at `offset`, which hold what is called `name`.
    pub(crate) fn part(
        self,
        name: &'static str,
        offset: u64,
        length: u64,
    ) -> Result<Self, FormatError> {
        let end = offset.saturating_add(length);
        if end > self.bytes.len() as u64 {
            return Err(malformed!(
                "{} is cut short or damaged: it has {} bytes, but {name} takes bytes {offset} to {end}",
                self.name,
                self.bytes.len()
            ));
        }
        let bytes = &self.bytes[offset as usize..end as usize];
        Ok(Self { name, bytes })
    }

    /// The `count` records at `offset`.
    pub(crate) fn table<T: FromBytes>(
        self,
        name: &'static str,
        offset: u64,
        count: u32,
    ) -> Result<Vec<T>, FormatError> {
        let part = self.part(name, offset, u64::from(count) * size_of::<T>() as u64)?;
        let records = part.bytes.chunks_exact(size_of::<T>());
        Ok(records.flat_map(T::read_from_bytes).collect())
    }

    /// The record at `offset`.
    pub(crate) fn record<T: FromBytes>(
        self,
        name: &'static str,
        offset: u64,
    ) -> Result<T, FormatError> {
        Ok(self.table(name, offset, 1)?.remove(0))
    }
}
