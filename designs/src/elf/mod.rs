//! The two ELF forms, as AMD's `aiebu` writes them and XRT reads them.
//!
//! An instruction ELF wraps a stream and needs an xclbin. A full ELF holds PDIs and kernels too.
//! In both, XRT and not the firmware puts addresses into the stream, by relocations.

mod file;
mod kernel;
mod relocate;
#[cfg(test)]
mod tests;
mod write;

use std::path::Path;
use std::sync::Arc;

pub use self::kernel::ElfKernel;
pub use self::relocate::CONTROL_BUFFER;
pub use self::write::{full_elf, instruction_elf};

use self::file::File;
use self::relocate::Symbols;
use crate::bytes::to_words;
use crate::error::{FormatError, malformed, read_file};
use crate::{KernelSignature, MAX_STREAM_BYTES, Stream};

const MAGIC: &[u8] = b"\x7fELF";

/// An ELF of either form, and the kernel that is chosen in it.
#[derive(Clone, Debug)]
pub struct Elf {
    /// What a full ELF has in place of an xclbin; `None` for an instruction ELF.
    pub full: Option<FullElf>,
    /// The control packets that the stream sends, as buffer [`CONTROL_BUFFER`].
    pub control_data: Vec<u8>,
    bytes: Arc<[u8]>,
}

/// What only a full ELF has.
#[derive(Clone, Debug)]
pub struct FullElf {
    /// The width of the partition that it asks for.
    pub columns: u16,
    /// The kernel that is launched.
    pub kernel: ElfKernel,
    /// All of its kernels.
    pub kernels: Vec<ElfKernel>,
    /// How often the kernel loads a PDI in a launch.
    pub pdi_loads: usize,
}

/// An ELF, and its stream with the relocations applied.
pub(crate) struct Decoded {
    pub(crate) elf: Elf,
    pub(crate) stream: Stream,
    /// Why a PDI is unreadable. An NPU may take it all the same.
    pub(crate) unreadable: Option<FormatError>,
}

pub(crate) fn is_elf(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

/// Whether the file at `path` can be read and is a full ELF. Its name does not tell: a build
/// folder also holds instruction ELFs and the cores' programs.
pub fn is_full_elf(path: &Path) -> bool {
    let has_note = |file: File| {
        file.sections
            .iter()
            .any(|it| it.name == file::CONFIGURATION_NOTE)
    };
    path.is_file()
        && read_file(path, MAX_STREAM_BYTES)
            .is_ok_and(|bytes| File::parse(&bytes).is_ok_and(has_note))
}

impl Elf {
    /// The file's contents, exactly as read.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Reads either form. `wanted` chooses among a full ELF's kernels; `signature` is that of the
    /// xclbin's kernel, by whose arguments an instruction ELF names its buffers.
    pub(crate) fn decode(
        bytes: &[u8],
        wanted: Option<&str>,
        signature: Option<&KernelSignature>,
    ) -> Result<Decoded, FormatError> {
        let file = File::parse(bytes)?;
        let mut full = None;
        let (members, symbols) = match file.columns()? {
            None => (
                (0..file.sections.len()).collect(),
                Symbols::OfXclbin(signature),
            ),
            Some(columns) => {
                let (kernels, mut members): (Vec<_>, Vec<_>) =
                    kernel::all(&file)?.into_iter().unzip();
                let chosen = kernel::choose(&kernels, wanted)?;
                let kernel = kernels[chosen].clone();
                let symbols = Symbols::OfFullElf(kernel.buffers);
                full = Some(FullElf {
                    columns,
                    kernel,
                    kernels,
                    pdi_loads: 0,
                });
                (members.swap_remove(chosen), symbols)
            }
        };
        let text = file.only(&members, ".ctrltext")?.ok_or_else(|| {
            malformed!("the ELF holds no instructions: it has no .ctrltext section")
        })?;
        let data = file.only(&members, ".ctrldata")?;

        let stream = Stream::from_words(to_words(file.sections[text].bytes))
            .map_err(|cause| malformed!("the ELF's .ctrltext section: {cause}"))?;
        if stream.header().is_none() {
            return Err(malformed!(
                "the ELF's .ctrltext section: expected a transaction, found a legacy stream"
            ));
        }
        let relocated = relocate::apply(&file, text, data, &stream, symbols)?;
        if let Some(full) = &mut full {
            full.pdi_loads = relocated.pdi_loads;
        }
        Ok(Decoded {
            elf: Self {
                full,
                control_data: data.map_or_else(Vec::new, |it| file.sections[it].bytes.to_vec()),
                bytes: bytes.into(),
            },
            stream: stream.meaning(relocated.operations),
            unreadable: relocated.unreadable,
        })
    }
}
