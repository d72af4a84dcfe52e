//! The records of an xclbin, as `xclbin.h` of Xilinx/XRT defines them.

use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// Declares records that can be read from, and written as, their bytes.
macro_rules! records {
    ($($(#[$doc:meta])* struct $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)+ })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout)]
        #[repr(C)]
        pub(super) struct $name { $($(#[$field_doc])* pub(super) $field: $type,)+ }
    )+};
}

// Kinds of section.
pub(super) const BITSTREAM: u32 = 0;
pub(super) const EMBEDDED_METADATA: u32 = 2;
pub(super) const MEM_TOPOLOGY: u32 = 6;
pub(super) const CONNECTIVITY: u32 = 7;
pub(super) const IP_LAYOUT: u32 = 8;
pub(super) const GROUP_TOPOLOGY: u32 = 26;
pub(super) const GROUP_CONNECTIVITY: u32 = 27;
pub(super) const AIE_PARTITION: u32 = 32;

records! {
    /// `axlf`, up to the section table that follows it.
    struct FileHeader {
        magic: [u8; 8],
        /// All ones in an unsigned file.
        signature: [u8; 0x120],
        unique_id: U64,
        length: U64,
        time: U64,
        feature_rom_time: U64,
        patch: U16,
        major: u8,
        minor: u8,
        mode_and_interface: [u8; 20],
        platform: [u8; 64],
        uuid: [u8; 16],
        debug_name: [u8; 16],
        section_count: U32,
        padding: U32,
    }

    /// `axlf_section_header`.
    struct SectionHeader {
        kind: U32,
        name: [u8; 16],
        padding: U32,
        offset: U64,
        size: U64,
    }

    /// `ip_data`. A count and four bytes of padding precede the table.
    struct Ip {
        kind: U32,
        subtype_and_function: U16,
        kernel_id: U16,
        base_address: U64,
        /// `kernel:instance`.
        name: [u8; 64],
    }

    /// `connection`. A count precedes the table.
    struct Connection {
        argument: U32,
        ip: U32,
        bank: U32,
    }

    /// `mem_data`. A count and four bytes of padding precede the table.
    struct Bank {
        kind: u8,
        used: u8,
        padding: [u8; 6],
        size_kib: U64,
        base_address: U64,
        tag: [u8; 16],
    }

    /// `array_offset`: a table elsewhere in the AIE_PARTITION section.
    struct Array {
        count: U32,
        offset: U32,
    }

    /// `aie_partition`.
    struct PartitionHeader {
        schema: U32,
        name_offset: U32,
        operations_per_cycle: U32,
        padding: U32,
        fingerprints: [U64; 2],
        column_width: U16,
        more_padding: [u8; 6],
        start_columns: Array,
        reserved: [u8; 72],
        pdis: Array,
        commit_id_offset: U32,
        more_reserved: [u8; 52],
    }

    /// `aie_pdi`.
    struct PdiEntry {
        uuid: [u8; 16],
        image: Array,
        groups: Array,
        reserved: [u8; 64],
    }

    /// `cdo_group`: the kernels that a PDI serves.
    struct CdoGroup {
        name_offset: U32,
        kind: U32,
        pdi_id: U64,
        kernel_ids: Array,
        predecessors: Array,
        reserved: [u8; 64],
    }
}

const _: () = assert!(size_of::<FileHeader>() == 0x1C8 && size_of::<PartitionHeader>() == 184);

/// The text of a fixed field that ends at its first zero.
pub(super) fn text(field: &[u8]) -> String {
    let bytes = field.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(bytes).into_owned()
}
