//! Turns a stream and its relocations into the operations that an NPU is given.
//!
//! The stream keeps its patch operations, but the launch carries no addresses for them: XRT has
//! written those into the descriptors already. So the relocations count, and those operations go.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::file::{File, Relocation};
use crate::error::{FormatError, malformed};
use crate::operation::check_count;
use crate::stream::LOAD_PDI;
use crate::{Configuration, KernelSignature, Operation, Stream};

/// The number by which patches name an ELF's control packets. No data buffer has it.
pub const CONTROL_BUFFER: u32 = 255;

/// The scheme that adds an address to words 1 and 2 of a shim's descriptor.
pub(super) const SHIM_ADDRESS: u32 = 5;
/// The scheme that sets two words to the address of a PDI.
pub(super) const PDI_ADDRESS: u32 = 8;
pub(super) const CONTROL_SYMBOL: &str = "control-packet";
/// The position of the first data buffer in the stock kernel's arguments.
pub(super) const FIRST_DATA_ARGUMENT: usize = 3;

/// How symbols name data buffers: by an argument's name, or by its position.
#[derive(Clone, Copy)]
pub(super) enum Symbols<'a> {
    /// Of this kernel, or without an xclbin of the stock one.
    OfXclbin(Option<&'a KernelSignature>),
    /// Of a kernel that takes so many buffers and nothing else.
    OfFullElf(usize),
}

impl Symbols<'_> {
    /// The buffer that `symbol` names; `None` if it is no argument's.
    fn buffer(self, symbol: &str) -> Result<Option<u32>, FormatError> {
        let (position, data) = match self {
            Self::OfFullElf(count) => (symbol.trim_start_matches("argv").parse().ok(), 0..count),
            Self::OfXclbin(None) => (symbol.parse().ok(), FIRST_DATA_ARGUMENT..usize::MAX),
            Self::OfXclbin(Some(kernel)) => {
                let named = kernel.arguments.iter().position(|it| it.name == symbol);
                // An xclbin with too few buffers is found out later, as with a plain stream.
                let first = kernel.data_arguments().start;
                (named.or(symbol.parse().ok()), first..usize::MAX)
            }
        };
        match position {
            None => Ok(None),
            Some(at) if data.contains(&at) && at - data.start < CONTROL_BUFFER as usize => {
                Ok(Some((at - data.start) as u32))
            }
            Some(at) => Err(malformed!(
                "the ELF is damaged: a relocation names argument {at}, which is not one of the \
                 kernel's data buffers"
            )),
        }
    }
}

#[derive(Default)]
pub(super) struct Relocated {
    pub(super) operations: Vec<Operation>,
    pub(super) pdi_loads: usize,
    pub(super) unreadable: Option<FormatError>,
    /// Each PDI is decoded once; `None` if it is unreadable.
    pdis: HashMap<String, Option<Arc<Configuration>>>,
    /// The operations of all loads together.
    loaded: usize,
}

/// `text` is the section that holds `stream`, and `data` that of its control packets.
pub(super) fn apply(
    file: &File,
    text: usize,
    data: Option<usize>,
    stream: &Stream,
    symbols: Symbols,
) -> Result<Relocated, FormatError> {
    let mut done = Relocated::default();
    if file.relocations.iter().any(|it| Some(it.section) == data) {
        done.pass_over("address patch of a control packet");
    }
    let mut pending = BTreeMap::new();
    for relocation in file.relocations.iter().filter(|it| it.section == text) {
        let offset = relocation.offset;
        if offset % 4 != 0 || pending.insert(offset / 4, relocation).is_some() {
            return Err(misplaced(relocation, "a word of its own"));
        }
    }
    let mut pending = pending.into_iter().peekable();
    for (operation, words) in stream.operations().iter().zip(stream.operation_spans()) {
        if !matches!(operation, Operation::Patch { .. }) {
            done.operations.push(operation.clone());
        }
        while let Some((word, relocation)) = pending.next_if(|&(word, _)| word < words.end) {
            match (relocation.scheme, operation) {
                (
                    SHIM_ADDRESS,
                    Operation::BlockWrite {
                        address,
                        data: block,
                    },
                ) if word >= words.end - block.len() && word + 3 <= words.end => {
                    let first = word - (words.end - block.len());
                    let argument = match (relocation.symbol, data) {
                        (CONTROL_SYMBOL, Some(_)) => Some(CONTROL_BUFFER),
                        (symbol, _) => symbols.buffer(symbol)?,
                    };
                    let Some(argument) = argument else {
                        done.pass_over("address patch with memory that is no argument");
                        continue;
                    };
                    let held =
                        u64::from(block[first + 1]) | u64::from(block[first + 2] & 0xFFFF) << 32;
                    done.operations.push(Operation::Patch {
                        address: address.plus_words(first + 1),
                        argument,
                        offset: held + u64::from(relocation.addend),
                    });
                }
                (SHIM_ADDRESS, _) => return Err(misplaced(relocation, "a descriptor")),
                (PDI_ADDRESS, Operation::Other { words: raw, .. })
                    if raw[0] as u8 == LOAD_PDI && word == words.start + 2 =>
                {
                    done.load(file, (raw[0] >> 16) as u16, relocation.symbol)?;
                }
                (PDI_ADDRESS, _) if relocation.symbol.starts_with(".pdi") => {
                    return Err(misplaced(relocation, "the address in a PDI load"));
                }
                _ => done.pass_over("patch of a scalar or a scratchpad"),
            }
        }
    }
    match pending.next() {
        Some((_, relocation)) => Err(misplaced(relocation, "an operation")),
        None => Ok(done),
    }
}

fn misplaced(relocation: &Relocation, expected: &str) -> FormatError {
    malformed!(
        "the ELF is damaged: expected the relocation of {:?} to patch {expected}, but it patches \
         byte {} of the instructions",
        relocation.symbol,
        relocation.offset
    )
}

impl Relocated {
    /// Notes what XRT does and the operations cannot say, so that no model takes it for nothing.
    fn pass_over(&mut self, name: &'static str) {
        self.operations.push(Operation::Other {
            name,
            inert: false,
            words: Vec::new(),
        });
    }

    /// Replaces the last operation, a load that is still undecoded.
    fn load(&mut self, file: &File, id: u16, name: &str) -> Result<(), FormatError> {
        self.pdi_loads += 1;
        if !self.pdis.contains_key(name) {
            // The section repeats, once for each kernel.
            let section = file.sections.iter().find(|it| it.name == name);
            let section = section.ok_or_else(|| {
                malformed!("the ELF is damaged: it loads {name:?}, but has no such section")
            })?;
            let decoded = Configuration::from_pdi(section.bytes).map_err(|cause| {
                self.unreadable
                    .get_or_insert(malformed!("section {name:?}: {cause}"));
            });
            self.pdis.insert(name.into(), decoded.ok().map(Arc::new));
        }
        if let Some(configuration) = self.pdis[name].clone() {
            self.loaded += configuration.operations.len();
            check_count(self.loaded)?;
            self.operations.pop();
            self.operations
                .push(Operation::LoadPdi { id, configuration });
        }
        Ok(())
    }
}
