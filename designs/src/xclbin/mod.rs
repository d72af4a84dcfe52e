//! The xclbin: a container for the kernels' signatures and the array's configuration.

mod kernel;
mod layout;
mod partition;
#[cfg(test)]
mod tests;
mod write;

use std::path::Path;

pub use kernel::{Argument, KernelSignature};
pub use partition::{Partition, Pdi};
pub(crate) use write::Contents;

use files::input::mistaken_for_input;

use self::layout::{FileHeader, SectionHeader};
use crate::bytes::Region;
use crate::error::{FileError, FormatError, malformed, read_file};
use crate::pdi::Configuration;
use crate::stream;

/// The largest xclbin that is read. Those of NPU designs stay below 10 MiB.
pub(crate) const MAX_XCLBIN_BYTES: u64 = 1 << 30;

pub(crate) const MAGIC: &[u8; 8] = b"xclbin2\0";

/// An NPU design's xclbin.
///
/// Reading one checks only what a launch needs. The configuration, which only a model of the
/// array needs, is decoded on request by [`Self::configuration`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Xclbin {
    /// The identity by which XRT knows it.
    pub uuid: [u8; 16],
    /// The section table.
    pub sections: Vec<Section>,
    /// The kernels, of which there is at least one.
    pub kernels: Vec<KernelSignature>,
    /// The columns that it needs and the images that configure them.
    pub partition: Partition,
    bytes: Vec<u8>,
}

/// An entry of an xclbin's section table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Section {
    /// XRT's `axlf_section_kind`.
    pub kind: u32,
    /// Bytes from the start of the file.
    pub offset: u64,
    /// Bytes.
    pub size: u64,
}

impl Section {
    /// XRT's name for the kind, if it is one that NPU designs have.
    pub const fn name(&self) -> Option<&'static str> {
        Some(match self.kind {
            layout::EMBEDDED_METADATA => "EMBEDDED_METADATA",
            layout::MEM_TOPOLOGY => "MEM_TOPOLOGY",
            layout::CONNECTIVITY => "CONNECTIVITY",
            layout::IP_LAYOUT => "IP_LAYOUT",
            layout::GROUP_TOPOLOGY => "GROUP_TOPOLOGY",
            layout::GROUP_CONNECTIVITY => "GROUP_CONNECTIVITY",
            layout::AIE_PARTITION => "AIE_PARTITION",
            _ => return None,
        })
    }
}

impl Xclbin {
    /// Reads an xclbin file.
    pub fn open(path: &Path) -> Result<Self, FileError> {
        let bytes = read_file(path, MAX_XCLBIN_BYTES)?;
        Self::parse(&bytes).map_err(|cause| FileError::of_contents(path, cause, false))
    }

    /// Reads the contents of an xclbin file.
    pub fn parse(bytes: &[u8]) -> Result<Self, FormatError> {
        check_magic(bytes)?;
        let name = "the xclbin";
        let file = Region { name, bytes };
        let header: FileHeader = file.record("its header", 0)?;
        if header.length.get() > bytes.len() as u64 {
            return Err(malformed!(
                "the xclbin is cut short: its header declares {} bytes, but there are only {}",
                header.length,
                bytes.len()
            ));
        }
        let sections = read_sections(file, &header)?;
        let section = |kind| {
            let found = sections.iter().find(|(section, _)| section.kind == kind);
            found.map(|&(_, region)| region)
        };
        // AMD's NPU overlays name a platform and hold an empty bitstream, as FPGA files would,
        // and Versal's files have a partition. Only an NPU's partition holds its own images.
        let partition = section(layout::AIE_PARTITION)
            .map(Partition::parse)
            .transpose()?;
        let has_bitstream = section(layout::BITSTREAM).is_some_and(|it| !it.bytes.is_empty());
        let looks_like_fpga = has_bitstream || header.platform[0] != 0;
        let partition = partition
            .filter(|partition| !(partition.pdis.is_empty() && looks_like_fpga))
            .ok_or_else(|| not_for_an_npu(&header, has_bitstream))?;
        let metadata = section(layout::EMBEDDED_METADATA).ok_or_else(|| {
            malformed!("the xclbin declares no kernels: it has no EMBEDDED_METADATA section")
        })?;
        let mut kernels = kernel::from_xml(metadata.bytes)?;
        if let (Some(ips), Some(connectivity)) =
            (section(layout::IP_LAYOUT), section(layout::CONNECTIVITY))
        {
            kernel::connect(&mut kernels, ips, connectivity)?;
        }
        Ok(Self {
            uuid: header.uuid,
            sections: sections.iter().map(|&(section, _)| section).collect(),
            kernels,
            partition,
            bytes: bytes.to_vec(),
        })
    }

    /// The file's contents, exactly as read.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The first kernel whose name starts with `prefix`, as in the C++ host. With no prefix,
    /// the first that takes an instruction stream.
    pub fn kernel(&self, prefix: Option<&str>) -> Result<&KernelSignature, FormatError> {
        let found = self.kernels.iter().find(|kernel| match prefix {
            Some(prefix) => kernel.name.starts_with(prefix),
            None => kernel.instruction_argument().is_some(),
        });
        found.ok_or_else(|| {
            let names: Vec<_> = self.kernels.iter().map(|kernel| &kernel.name).collect();
            match prefix {
                Some(prefix) => {
                    malformed!("no kernel's name starts with {prefix:?}; found {names:?}")
                }
                None => malformed!("no kernel takes an instruction stream; found {names:?}"),
            }
        })
    }

    /// Decodes the configuration that is loaded for `kernel`.
    pub fn configuration(&self, kernel: &KernelSignature) -> Result<Configuration, FormatError> {
        let pdis = &self.partition.pdis;
        let serves_kernel = |pdi: &&Pdi| kernel.id.is_some_and(|id| pdi.kernel_ids.contains(&id));
        let pdi = pdis.iter().find(serves_kernel).or(pdis.first());
        let pdi = pdi.ok_or_else(|| malformed!("the AIE_PARTITION section holds no PDI"))?;
        Configuration::from_pdi(&pdi.image)
    }
}

fn check_magic(bytes: &[u8]) -> Result<(), FormatError> {
    let head = &bytes[..bytes.len().min(MAGIC.len())];
    // A file that ends inside the magic is reported as cut, by the caller.
    if !head.is_empty() && MAGIC.starts_with(head) {
        return Ok(());
    }
    let what = match mistaken_for_input(bytes) {
        _ if stream::is_stream(bytes) => "an instruction stream",
        // The magic shows only once a byte-order mark or UTF-16 is undone.
        Some("an xclbin") => "one that was damaged by being saved as text",
        Some(what) => what,
        None if crate::pdi::is_pdi(bytes) => "a bare PDI",
        None => {
            return Err(malformed!(
                "not an xclbin: expected it to start with \"xclbin2\", found \"{}\"",
                head.escape_ascii()
            ));
        }
    };
    Err(malformed!("expected an xclbin, but the file is {what}"))
}

fn read_sections<'a>(
    file: Region<'a>,
    header: &FileHeader,
) -> Result<Vec<(Section, Region<'a>)>, FormatError> {
    let (start, count) = (size_of::<FileHeader>() as u64, header.section_count.get());
    let table: Vec<SectionHeader> = file.table("its section table", start, count)?;
    let read = |entry: &SectionHeader| {
        let section = Section {
            kind: entry.kind.get(),
            offset: entry.offset.get(),
            size: entry.size.get(),
        };
        let name = section.name().unwrap_or("a section");
        Ok((section, file.part(name, section.offset, section.size)?))
    };
    table.iter().map(read).collect()
}

fn not_for_an_npu(header: &FileHeader, has_bitstream: bool) -> FormatError {
    let platform = layout::text(&header.platform);
    if !platform.is_empty() {
        malformed!("this is an FPGA xclbin (for the platform {platform:?}), not an NPU design")
    } else if has_bitstream {
        malformed!("this is an FPGA xclbin (it holds a bitstream), not an NPU design")
    } else {
        malformed!("this xclbin has no AIE_PARTITION section: it is for an FPGA, not an NPU")
    }
}
