//! The AIE_PARTITION section: the columns that a design needs, and its PDIs.

use zerocopy::FromBytes;
use zerocopy::little_endian::{U16, U64};

use super::layout::{Array, CdoGroup, PartitionHeader, PdiEntry};
use crate::bytes::Region;
use crate::error::{FormatError, malformed};

/// The part of the array that a design runs in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partition {
    /// Its width, which can be more than the design uses.
    pub columns: u16,
    /// The physical columns at which it may start.
    pub start_columns: Vec<u16>,
    /// Its configuration images; the stock designs have one.
    pub pdis: Vec<Pdi>,
}

/// A programmable device image, which [`crate::Configuration::from_pdi`] decodes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pdi {
    /// The ids of the kernels that it serves.
    pub kernel_ids: Vec<u64>,
    /// Its bytes.
    pub image: Vec<u8>,
}

impl Partition {
    pub(super) fn parse(section: Region) -> Result<Self, FormatError> {
        let header: PartitionHeader = section.record("its header", 0)?;
        let mut tables = Tables {
            section,
            unread: section.bytes.len(),
        };
        let start_columns = tables.read("the list of start columns", header.start_columns)?;
        let mut pdis = Vec::new();
        for entry in tables.read::<PdiEntry>("the list of PDIs", header.pdis)? {
            let mut kernel_ids = Vec::new();
            for group in tables.read::<CdoGroup>("a list of CDO groups", entry.groups)? {
                let ids = tables.read("a list of kernel ids", group.kernel_ids)?;
                kernel_ids.extend(ids.into_iter().map(U64::get));
            }
            let image = tables.bytes("a PDI", entry.image, 1)?.bytes.to_vec();
            pdis.push(Pdi { kernel_ids, image });
        }
        Ok(Self {
            columns: header.column_width.get(),
            start_columns: start_columns.into_iter().map(U16::get).collect(),
            pdis,
        })
    }
}

/// Reads a section's tables, and no more bytes in all than it has: tables that point at each
/// other could otherwise multiply a small file into any amount of memory.
struct Tables<'a> {
    section: Region<'a>,
    unread: usize,
}

impl<'a> Tables<'a> {
    fn bytes(
        &mut self,
        name: &'static str,
        array: Array,
        entry_size: usize,
    ) -> Result<Region<'a>, FormatError> {
        let length = u64::from(array.count.get()) * entry_size as u64;
        let part = self.section.part(name, array.offset.get().into(), length)?;
        self.unread = (self.unread.checked_sub(part.bytes.len()))
            .ok_or_else(|| malformed!("AIE_PARTITION is damaged: {name} overlaps other tables"))?;
        Ok(part)
    }

    fn read<T: FromBytes>(
        &mut self,
        name: &'static str,
        array: Array,
    ) -> Result<Vec<T>, FormatError> {
        let part = self.bytes(name, array, size_of::<T>())?;
        part.table(name, 0, array.count.get())
    }
}
