//! Writes an xclbin with the seven sections that aiecc's have.

use std::fmt::Write;

use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromZeros, Immutable, IntoBytes};

use super::layout::{
    self, Array, Bank, CdoGroup, Connection, FileHeader, Ip, PartitionHeader, PdiEntry,
    SectionHeader,
};

const KERNEL: &str = "MLIR_AIE";
const INSTANCE: &str = "MLIRAIE";
const KERNEL_ID: u16 = 0x901;

const HOST_BANK: u32 = 0;
const SRAM_BANK: u32 = 1;

/// What differs between one design's xclbin and another's.
pub(crate) struct Contents {
    /// Whether the kernel's first argument is an opcode.
    pub(crate) opcode: bool,
    pub(crate) data_buffers: u32,
    pub(crate) columns: u16,
    pub(crate) start_columns: Vec<u16>,
    pub(crate) pdi: Vec<u8>,
}

/// A kernel argument: its name, C type, size and, for a buffer, memory bank.
type Parameter = (String, &'static str, u32, Option<u32>);

impl Contents {
    /// The file. Equal contents give equal bytes.
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let parameters = self.parameters();
        let connections = connections(&parameters);
        // xclbinutil lists each connection once for the bank and once for its group of banks.
        let grouped = [&connections[..], &connections].concat();
        container(&[
            (layout::MEM_TOPOLOGY, counted(&banks(), 8)),
            (layout::AIE_PARTITION, self.partition()),
            (layout::EMBEDDED_METADATA, self.xml(&parameters)),
            (layout::IP_LAYOUT, counted(&[self.ip()], 8)),
            (layout::CONNECTIVITY, counted(&connections, 4)),
            (layout::GROUP_CONNECTIVITY, counted(&grouped, 4)),
            (layout::GROUP_TOPOLOGY, counted(&banks(), 8)),
        ])
    }

    fn parameters(&self) -> Vec<Parameter> {
        let opcode = ("opcode".into(), "uint64_t", 8, None);
        let instructions = ("instr".into(), "char *", 8, Some(SRAM_BANK));
        let mut parameters = if self.opcode {
            vec![opcode, instructions, ("ninstr".into(), "uint32_t", 4, None)]
        } else {
            vec![instructions, ("ninstr".into(), "uint64_t", 8, None)]
        };
        let buffer = |index| (format!("bo{index}"), "void*", 8, Some(HOST_BANK));
        parameters.extend((0..self.data_buffers).map(buffer));
        parameters
    }

    /// XRT's "functional" code: whether the firmware wraps a run in its own prologue and epilogue.
    fn function(&self) -> u16 {
        u16::from(!self.opcode)
    }

    fn xml(&self, parameters: &[Parameter]) -> Vec<u8> {
        let (mut arguments, mut offset) = (String::new(), 0);
        for (id, (name, c_type, size, bank)) in parameters.iter().enumerate() {
            let qualifier = u8::from(bank.is_some());
            let _ = writeln!(
                arguments,
                "<arg name=\"{name}\" addressQualifier=\"{qualifier}\" id=\"{id}\" \
                 size=\"{size:#x}\" offset=\"{offset:#x}\" hostOffset=\"0x0\" \
                 hostSize=\"{size:#x}\" type=\"{c_type}\"/>"
            );
            offset += size;
        }
        let xml = format!(
            "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n\
             <project><platform><device><core>\n\
             <kernel name=\"{KERNEL}\" language=\"c\" type=\"dpu\">\n\
             <extended-data dpu_kernel_id=\"{KERNEL_ID:#x}\" functional=\"{}\" subtype=\"1\"/>\n\
             {arguments}<instance name=\"{INSTANCE}\"/>\n\
             </kernel>\n\
             </core></device></platform></project>\n",
            self.function()
        );
        xml.into_bytes()
    }

    fn ip(&self) -> Ip {
        const PS_KERNEL: u32 = 7;
        const SUBTYPE_DPU: u16 = 1;
        Ip {
            kind: PS_KERNEL.into(),
            subtype_and_function: (SUBTYPE_DPU | self.function() << 4).into(),
            kernel_id: KERNEL_ID.into(),
            base_address: U64::MAX_VALUE,
            name: fixed_text(&format!("{KERNEL}:{INSTANCE}")),
        }
    }

    fn partition(&self) -> Vec<u8> {
        const PRIMARY: u32 = 1;
        let mut section = vec![0; size_of::<PartitionHeader>()];
        let empty_text = append(&mut section, &[0_u8]).offset;
        let starts: Vec<U16> = self
            .start_columns
            .iter()
            .map(|&start| start.into())
            .collect();
        let start_columns = append(&mut section, &starts);
        let image = append(&mut section, &self.pdi);
        let group = CdoGroup {
            name_offset: append(&mut section, b"DPU\0").offset,
            kind: PRIMARY.into(),
            pdi_id: 1.into(),
            kernel_ids: append(&mut section, &[U64::new(KERNEL_ID.into())]),
            ..FromZeros::new_zeroed()
        };
        let entry = PdiEntry {
            uuid: digest(&self.pdi),
            image,
            groups: append(&mut section, &[group]),
            ..FromZeros::new_zeroed()
        };
        let header = PartitionHeader {
            name_offset: empty_text,
            operations_per_cycle: 2048.into(),
            column_width: self.columns.into(),
            start_columns,
            pdis: append(&mut section, &[entry]),
            commit_id_offset: empty_text,
            ..FromZeros::new_zeroed()
        };
        section[..size_of_val(&header)].copy_from_slice(header.as_bytes());
        section
    }
}

fn banks() -> [Bank; 2] {
    const DRAM: u8 = 2;
    [("HOST", 0x1_0000), ("SRAM", 0xC000)].map(|(tag, size_kib)| Bank {
        kind: DRAM,
        used: 1,
        padding: [0; 6],
        size_kib: size_kib.into(),
        base_address: 0x400_0000.into(),
        tag: fixed_text(tag),
    })
}

fn connections(parameters: &[Parameter]) -> Vec<Connection> {
    let connection = |(argument, &(.., bank)): (u32, &Parameter)| {
        Some(Connection {
            argument: argument.into(),
            ip: U32::ZERO,
            bank: bank?.into(),
        })
    };
    (0..).zip(parameters).filter_map(connection).collect()
}

/// The header, the section table and the sections.
fn container(sections: &[(u32, Vec<u8>)]) -> Vec<u8> {
    let mut file = vec![0; size_of::<FileHeader>() + sections.len() * size_of::<SectionHeader>()];
    let place = |(kind, bytes): &(u32, Vec<u8>)| SectionHeader {
        kind: (*kind).into(),
        offset: u64::from(append(&mut file, bytes).offset.get()).into(),
        size: (bytes.len() as u64).into(),
        ..FromZeros::new_zeroed()
    };
    let table: Vec<_> = sections.iter().map(place).collect();
    let header = FileHeader {
        magic: *super::MAGIC,
        signature: [0xFF; _],
        length: (file.len() as u64).into(),
        major: 2,
        minor: 21,
        uuid: digest(&file),
        section_count: (table.len() as u32).into(),
        ..FromZeros::new_zeroed()
    };
    let front = [header.as_bytes(), table.as_bytes()].concat();
    file[..front.len()].copy_from_slice(&front);
    file
}

/// Adds `items` at the next multiple of eight bytes, and says where they are.
fn append<T: IntoBytes + Immutable>(bytes: &mut Vec<u8>, items: &[T]) -> Array {
    let offset = bytes.len().next_multiple_of(8);
    bytes.resize(offset, 0);
    bytes.extend(items.as_bytes());
    Array {
        count: (items.len() as u32).into(),
        offset: (offset as u32).into(),
    }
}

/// A section that is a count of `count_bytes` bytes and then that many items.
fn counted<T: IntoBytes + Immutable>(items: &[T], count_bytes: usize) -> Vec<u8> {
    let count = (items.len() as u64).to_le_bytes();
    [&count[..count_bytes], items.as_bytes()].concat()
}

fn fixed_text<const N: usize>(text: &str) -> [u8; N] {
    let mut field = [0; N];
    field[..text.len()].copy_from_slice(text.as_bytes());
    field
}

/// A UUID that follows from the contents (128-bit FNV-1a), because XRT caches designs by UUID.
fn digest(bytes: &[u8]) -> [u8; 16] {
    const BASIS: u128 = 0x6C62_272E_07BB_0142_62B8_2175_6295_C58D;
    const PRIME: u128 = (1 << 88) + 0x13B;
    let step = |hash: u128, &byte: &u8| (hash ^ u128::from(byte)).wrapping_mul(PRIME);
    bytes.iter().fold(BASIS, step).to_be_bytes()
}
