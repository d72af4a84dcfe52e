//! The container: an ELF's sections, relocations and groups, with every index checked.
//!
//! Only section headers are read, since program headers overlap in real files.

use object::elf::{self, FileHeader32};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym};
use object::{LittleEndian as Le, SectionIndex, SymbolIndex};

use crate::error::{FormatError, malformed};

/// The OS/ABI byte of a file for npu1 or npu2.
pub(super) const OS_ABI: u8 = 0x45;
/// The section that makes a file a full ELF. Its note is the partition's width.
pub(super) const CONFIGURATION_NOTE: &str = ".note.xrt.configuration";
/// The longest name that is read. With it, no table of names can outgrow the file by much.
const MAX_NAME_BYTES: usize = 4096;

type Header = FileHeader32<Le>;

pub(super) struct File<'a> {
    pub(super) sections: Vec<Section<'a>>,
    pub(super) relocations: Vec<Relocation<'a>>,
    table: SectionTable<'a, Header>,
    bytes: &'a [u8],
}

pub(super) struct Section<'a> {
    pub(super) name: &'a str,
    pub(super) bytes: &'a [u8],
}

/// A place into which XRT puts an address.
pub(super) struct Relocation<'a> {
    /// The section that is patched.
    pub(super) section: usize,
    /// Bytes from its start.
    pub(super) offset: usize,
    /// Whose address it is.
    pub(super) symbol: &'a str,
    /// How the address is put there.
    pub(super) scheme: u32,
    /// Bytes that are added to it.
    pub(super) addend: u32,
}

/// The sections of one run-time sequence.
pub(super) struct Group<'a> {
    /// The mangled signature of its kernel.
    pub(super) function: &'a str,
    pub(super) instance: &'a str,
    pub(super) members: Vec<usize>,
}

fn damaged(part: impl std::fmt::Display) -> impl FnOnce(object::Error) -> FormatError {
    move |cause| malformed!("the ELF is cut short or damaged, in {part}: {cause}")
}

fn name(bytes: &[u8]) -> Result<&str, FormatError> {
    let text = (bytes.len() <= MAX_NAME_BYTES).then(|| str::from_utf8(bytes).ok());
    text.flatten().ok_or_else(|| {
        let start = bytes[..bytes.len().min(32)].escape_ascii();
        malformed!("the ELF is damaged: expected a name, found \"{start}\"")
    })
}

impl<'a> File<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self, FormatError> {
        check_identity(bytes)?;
        let header = Header::parse(bytes).map_err(damaged("its header"))?;
        let table = (header.sections(Le, bytes)).map_err(damaged("its section table"))?;
        let section = |(SectionIndex(index), header): (_, &'a elf::SectionHeader32<Le>)| {
            let found = table.section_name(Le, header);
            let name = name(found.map_err(damaged(format_args!("section {index}")))?)?;
            let bytes = header.data(Le, bytes);
            let bytes = bytes.map_err(damaged(format_args!("section {name:?}")))?;
            Ok(Section { name, bytes })
        };
        let mut file = Self {
            sections: table.enumerate().map(section).collect::<Result<_, _>>()?,
            relocations: Vec::new(),
            table,
            bytes,
        };
        // Sections that share their bytes could multiply a small file into any amount of work.
        let held = file.sections.iter().map(|it| it.bytes.len()).sum::<usize>();
        if held > bytes.len() {
            return Err(malformed!(
                "the ELF is damaged: its sections overlap, with {held} bytes in a file of {}",
                bytes.len()
            ));
        }
        file.check_tables()?;
        file.relocations = file.read_relocations(header.e_ident.abi_version)?;
        Ok(file)
    }

    /// XRT finds its tables by name and trusts them, where they are found here by type and link.
    fn check_tables(&self) -> Result<(), FormatError> {
        for (header, Section { name, bytes }) in self.table.iter().zip(&self.sections).skip(1) {
            let kind = header.sh_type(Le);
            let linked = self.sections.get(header.sh_link(Le) as usize);
            let fits = match *name {
                ".dynsym" => {
                    kind == elf::SHT_DYNSYM && linked.is_some_and(|it| it.name == ".dynstr")
                }
                ".symtab" => kind == elf::SHT_SYMTAB,
                ".dynstr" | ".strtab" => kind == elf::SHT_STRTAB && bytes.ends_with(&[0]),
                _ => !matches!(kind, elf::SHT_NULL | elf::SHT_NOBITS | elf::SHT_DYNSYM),
            };
            if !fits {
                return Err(malformed!(
                    "the ELF is damaged: the type ({}), link or end of section {name:?} does not \
                     suit its name",
                    kind.0
                ));
            }
        }
        Ok(())
    }

    fn read_relocations(&self, abi_version: u8) -> Result<Vec<Relocation<'a>>, FormatError> {
        let Some((_, section)) = self.table.section_by_name(Le, b".rela.dyn") else {
            return Ok(Vec::new());
        };
        let entries: &[elf::Rela32<Le>] =
            (section.data_as_array(Le, self.bytes)).map_err(damaged(".rela.dyn"))?;
        let symbols = self.table.symbols(Le, self.bytes, elf::SHT_DYNSYM);
        let symbols = symbols.map_err(damaged(".dynsym"))?;
        let read = |(index, entry): (usize, &elf::Rela32<Le>)| {
            let (symbol, text) = symbols
                .symbol(SymbolIndex(entry.r_sym(Le) as usize))
                .and_then(|symbol| Ok((symbol, symbols.symbol_name(Le, symbol)?)))
                .map_err(damaged(format_args!("relocation {index}")))?;
            let section = usize::from(symbol.st_shndx(Le).0);
            let offset = entry.r_offset.get(Le) as usize;
            if (self.sections.get(section)).is_none_or(|it| offset >= it.bytes.len()) {
                return Err(malformed!(
                    "the ELF is damaged: relocation {index} patches byte {offset} of section \
                     {section}, which has no such byte"
                ));
            }
            let (scheme, addend) = match entry.r_addend.get(Le).cast_unsigned() {
                packed if abi_version == 1 => (packed & 0xF, packed >> 4),
                addend => (entry.r_type(Le).0, addend),
            };
            Ok(Relocation {
                section,
                offset,
                symbol: name(text)?,
                scheme,
                addend,
            })
        };
        entries.iter().enumerate().map(read).collect()
    }

    /// The partition's width, if this is a full ELF.
    pub(super) fn columns(&self) -> Result<Option<u16>, FormatError> {
        let Some((_, section)) = self
            .table
            .section_by_name(Le, CONFIGURATION_NOTE.as_bytes())
        else {
            return Ok(None);
        };
        let note = (section.notes(Le, self.bytes))
            .and_then(|notes| notes.map_or(Ok(None), |mut notes| notes.next()))
            .map_err(damaged(CONFIGURATION_NOTE))?;
        let contents = note.map_or(&[][..], |note| note.desc());
        let columns = contents.first_chunk().copied().map(u32::from_le_bytes);
        match columns {
            Some(columns @ 1..=255) => Ok(Some(columns as u16)),
            _ => Err(malformed!(
                "the ELF is damaged: expected a number of columns in {CONFIGURATION_NOTE}, found \
                 the bytes {:x?}",
                &contents[..contents.len().min(8)]
            )),
        }
    }

    pub(super) fn groups(&self) -> Result<Vec<Group<'a>>, FormatError> {
        let symbols = self.table.symbols(Le, self.bytes, elf::SHT_SYMTAB);
        let symbols = symbols.map_err(damaged(".symtab"))?;
        let mut groups = Vec::new();
        for (header, section) in self.table.iter().zip(&self.sections) {
            let read = || {
                let Some((_, members)) = header.group(Le, self.bytes)? else {
                    return Ok(None);
                };
                let instance = symbols.symbol(SymbolIndex(header.sh_info(Le) as usize))?;
                // aiebu puts the index of the kernel's symbol where a section's belongs.
                let function = symbols.symbol(SymbolIndex(instance.st_shndx(Le).0.into()))?;
                let [function, instance] =
                    [function, instance].map(|it| symbols.symbol_name(Le, it));
                Ok(Some((function?, instance?, members)))
            };
            let found = read().map_err(damaged(format_args!("section {:?}", section.name)))?;
            let Some((function, instance, members)) = found else {
                continue;
            };
            let members: Vec<_> = members.iter().map(|it| it.get(Le) as usize).collect();
            if let Some(member) = members.iter().find(|&&it| it >= self.sections.len()) {
                return Err(malformed!(
                    "the ELF is damaged: {:?} holds section {member}, but there are only {}",
                    section.name,
                    self.sections.len()
                ));
            }
            groups.push(Group {
                function: name(function)?,
                instance: name(instance)?,
                members,
            });
        }
        Ok(groups)
    }

    /// The one among `members` whose name starts with `prefix`, if there is one.
    pub(super) fn only(
        &self,
        members: &[usize],
        prefix: &str,
    ) -> Result<Option<usize>, FormatError> {
        let is_named = |&index: &usize| self.sections[index].name.starts_with(prefix);
        let mut found = members.iter().copied().filter(is_named);
        match (found.next(), found.next()) {
            (Some(_), Some(_)) => Err(malformed!(
                "the ELF has several {prefix} sections for one kernel, where one was expected"
            )),
            (first, _) => Ok(first),
        }
    }
}

/// Turns away the ELF files that are no design at all, of which a build folder has many.
fn check_identity(bytes: &[u8]) -> Result<(), FormatError> {
    /// The machine of a program for one core.
    const EM_AIE: u16 = 264;
    let Some(head) = bytes.first_chunk::<20>() else {
        return Ok(());
    };
    let (os_abi, machine) = (head[7], u16::from_le_bytes([head[18], head[19]]));
    let what = match (os_abi, machine) {
        (OS_ABI, _) => return Ok(()),
        (_, EM_AIE) => "the program of one core, not a whole design",
        (0x40.., 0..=1) => "for a later generation of NPU than npu2",
        _ => "not for an NPU",
    };
    Err(malformed!(
        "this ELF file is {what}: expected the OS/ABI byte {OS_ABI:#x}, found {os_abi:#x} with \
         machine {machine}"
    ))
}
