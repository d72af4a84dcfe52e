//! Writes both forms with the sections that XRT reads, for tests and fuzzing.

use super::file::{CONFIGURATION_NOTE, OS_ABI};
use super::relocate::{
    CONTROL_BUFFER, CONTROL_SYMBOL, FIRST_DATA_ARGUMENT, PDI_ADDRESS, SHIM_ADDRESS,
};
use crate::bytes::from_words;
use crate::error::{FormatError, malformed};
use crate::{Operation, Stream, StreamFormat, StreamHeader};

// Section types.
const PROGBITS: u32 = 1;
const SYMTAB: u32 = 2;
const STRTAB: u32 = 3;
const RELA: u32 = 4;
const NOTE: u32 = 7;
const DYNSYM: u32 = 11;
const GROUP: u32 = 17;

// The sections that come first, by their indices.
const NAMES: u32 = 1;
const KERNEL_SYMBOLS: u32 = 2;
const PATCH_SYMBOLS: u32 = 3;
const RELOCATIONS: u32 = 4;

/// An instruction ELF. Patches of [`CONTROL_BUFFER`] point into `control_data`.
pub fn instruction_elf(
    header: StreamHeader,
    operations: &[Operation],
    control_data: &[u8],
) -> Result<Vec<u8>, FormatError> {
    let mut writer = Writer::new();
    writer.stream(header, operations, FIRST_DATA_ARGUMENT as u32)?;
    if !control_data.is_empty() {
        writer.section(".ctrldata", PROGBITS, control_data.to_vec());
    }
    Ok(writer.finish(2))
}

/// A full ELF whose `kernels`, each named `kernel:instance`, take `buffers` buffers. Their
/// operations bring the PDIs with them.
pub fn full_elf(
    header: StreamHeader,
    buffers: usize,
    kernels: &[(&str, &[Operation])],
) -> Result<Vec<u8>, FormatError> {
    const WEAK_FUNCTION: u32 = 0x22;
    const WEAK_OBJECT: u32 = 0x21;
    let mut writer = Writer::new();
    for &(name, operations) in kernels {
        let (kernel, instance) = name.split_once(':').unwrap_or((name, "sequence"));
        let mangled = format!("_Z{}{kernel}{}", kernel.len(), "Pc".repeat(buffers));
        let function = writer.symbol(KERNEL_SYMBOLS, &mangled, WEAK_FUNCTION, 0);
        let instance = writer.symbol(KERNEL_SYMBOLS, instance, WEAK_OBJECT, function);
        let text = writer.stream(header, operations, 0)?;
        let group = writer.section(".group", GROUP, from_words(&[1, text]));
        writer.sections[group as usize].info = instance;
    }
    writer.section(CONFIGURATION_NOTE, NOTE, note(6, &[header.columns.into()]));
    Ok(writer.finish(0x10))
}

fn note(kind: u32, words: &[u32]) -> Vec<u8> {
    let owner = u32::from_le_bytes(*b"XRT\0");
    from_words(&[&[4, 4 * words.len() as u32, kind, owner], words].concat())
}

#[derive(Default)]
struct Section {
    name: u32,
    kind: u32,
    info: u32,
    bytes: Vec<u8>,
}

struct Writer {
    sections: Vec<Section>,
    pdi_ids: Vec<u16>,
}

impl Writer {
    fn new() -> Self {
        let mut writer = Self {
            sections: vec![Section::default(), Section::default()],
            pdi_ids: Vec::new(),
        };
        // One table serves for the names of sections and of symbols.
        writer.name("");
        writer.sections[NAMES as usize].name = writer.name(".dynstr");
        writer.sections[NAMES as usize].kind = STRTAB;
        writer.section(".symtab", SYMTAB, vec![0; 16]);
        writer.section(".dynsym", DYNSYM, vec![0; 16]);
        writer.section(".rela.dyn", RELA, Vec::new());
        writer.section(".note.xrt.UID", NOTE, note(4, &[1, 2, 3, 4]));
        writer
    }

    /// Returns the offset at which `bytes` now lie in the section.
    fn append(&mut self, section: u32, bytes: &[u8]) -> u32 {
        let contents = &mut self.sections[section as usize].bytes;
        contents.extend(bytes);
        (contents.len() - bytes.len()) as u32
    }

    fn name(&mut self, name: &str) -> u32 {
        self.append(NAMES, format!("{name}\0").as_bytes())
    }

    fn section(&mut self, name: &str, kind: u32, bytes: Vec<u8>) -> u32 {
        let name = self.name(name);
        self.sections.push(Section {
            name,
            kind,
            info: 0,
            bytes,
        });
        self.sections.len() as u32 - 1
    }

    fn symbol(&mut self, table: u32, name: &str, info: u32, section: u32) -> u32 {
        let entry = [self.name(name), 0, 0, info | section << 16];
        self.append(table, &from_words(&entry)) / 16
    }

    fn relocate(&mut self, section: u32, word: usize, symbol: &str, scheme: u32, addend: u32) {
        const GLOBAL_OBJECT: u32 = 0x11;
        let symbol = self.symbol(PATCH_SYMBOLS, symbol, GLOBAL_OBJECT, section);
        let entry = [4 * word as u32, symbol << 8 | scheme, addend];
        self.append(RELOCATIONS, &from_words(&entry));
    }

    /// Adds a stream with its PDIs and relocations, and returns its section.
    fn stream(
        &mut self,
        header: StreamHeader,
        operations: &[Operation],
        first_argument: u32,
    ) -> Result<u32, FormatError> {
        let stream = Stream::encode(StreamFormat::V0_1, header, operations)?;
        let mut words = stream.words().to_vec();
        let text = self.section(".ctrltext", PROGBITS, Vec::new());
        // The latest block write: its address, and its words in the stream.
        let mut block = None;
        for (operation, span) in operations.iter().zip(stream.operation_spans()) {
            match *operation {
                Operation::BlockWrite { address, ref data } => {
                    block = Some((address.0, span.end - data.len()..span.end));
                }
                Operation::Patch {
                    address,
                    argument,
                    offset,
                } => {
                    let low = block.as_ref().and_then(|(start, span)| {
                        let low = span.start + address.0.checked_sub(*start)? as usize / 4;
                        span.contains(&low).then_some(low)
                    });
                    let low = low.ok_or_else(|| {
                        malformed!("the patch at word {} follows no descriptor", span.start)
                    })?;
                    words[low] = 0;
                    let symbol = match argument {
                        CONTROL_BUFFER => CONTROL_SYMBOL.into(),
                        _ => (first_argument + argument).to_string(),
                    };
                    self.relocate(text, low - 1, &symbol, SHIM_ADDRESS, offset as u32);
                }
                Operation::LoadPdi {
                    id,
                    ref configuration,
                } => {
                    let name = format!(".pdi.{id}");
                    if !self.pdi_ids.contains(&id) {
                        self.pdi_ids.push(id);
                        self.section(&name, PROGBITS, configuration.to_pdi());
                    }
                    self.relocate(text, span.start + 2, &name, PDI_ADDRESS, 0);
                }
                _ => {}
            }
        }
        self.append(text, &from_words(&words));
        Ok(text)
    }

    fn finish(self, abi_version: u8) -> Vec<u8> {
        const HEADER_BYTES: u32 = 52;
        let (mut body, mut table) = (Vec::new(), vec![0; 10]);
        for section in &self.sections[1..] {
            let (link, entry_bytes) = match section.kind {
                SYMTAB | DYNSYM => (NAMES, 16),
                RELA => (PATCH_SYMBOLS, 12),
                GROUP => (KERNEL_SYMBOLS, 4),
                _ => (0, 0),
            };
            let (offset, size) = (HEADER_BYTES + body.len() as u32, section.bytes.len() as u32);
            table.extend([section.name, section.kind, 0, 0, offset, size]);
            table.extend([link, section.info, 4, entry_bytes]);
            body.extend(&section.bytes);
            body.resize(body.len().next_multiple_of(4), 0);
        }
        let identity = [
            0x7F,
            b'E',
            b'L',
            b'F',
            1,
            1,
            1,
            OS_ABI,
            abi_version,
            0,
            0,
            0,
            0,
            0,
            0,
            0,
        ];
        // An executable for machine 1, with no program headers.
        let mut header = vec![2 | 1 << 16, 1, 0, 0, HEADER_BYTES + body.len() as u32, 0];
        header.extend([
            HEADER_BYTES,
            40 << 16,
            self.sections.len() as u32 | NAMES << 16,
        ]);
        [
            &identity[..],
            &from_words(&header),
            &body,
            &from_words(&table),
        ]
        .concat()
    }
}
