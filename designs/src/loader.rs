//! The one loader: reads a design's files, decodes them and follows their dataflow.

use std::path::Path;

use files::input::Fingerprint;

use crate::dataflow::{Dataflow, split_at_first_wait};
use crate::elf::{self, CONTROL_BUFFER, Decoded, Elf, FullElf};
use crate::error::{FileError, FormatError, malformed, read_file};
use crate::generate::Generated;
use crate::operation::Operation;
use crate::pdi::{Configuration, may_load_program};
use crate::stream::{self, Encoding, MAX_STREAM_BYTES, Stream};
use crate::xclbin::{self, KernelSignature, Xclbin};

const STANDS_ALONE: &str =
    "this is a full ELF, which holds the whole design: give it alone, in place of an xclbin";
const NEEDS_XCLBIN: &str =
    "expected an xclbin or a full ELF, but this is an instruction ELF, which needs an xclbin";

/// An xclbin, and the kernel that is chosen in it.
#[derive(Clone, Debug)]
pub struct Container {
    /// The file's contents.
    pub xclbin: Xclbin,
    /// What the host launches.
    pub kernel: KernelSignature,
    /// Where it came from.
    pub file: Fingerprint,
}

/// Whichever parts of a design are at hand, and all that follows from them for any family.
#[derive(Clone, Debug)]
pub struct DecodedDesign {
    /// `None` if no xclbin was given.
    pub container: Option<Container>,
    /// The ELF that the stream came in, if it did.
    pub elf: Option<Elf>,
    /// What is loaded before the first launch. It is empty if it is missing or unreadable.
    pub configuration: Configuration,
    /// Why the configuration is unreadable. An NPU may take it all the same.
    pub unreadable: Option<FormatError>,
    /// What runs at each launch.
    pub stream: Option<Stream>,
    /// Where the stream came from.
    pub stream_file: Option<Fingerprint>,
    /// How the data moves.
    pub dataflow: Dataflow,
}

impl DecodedDesign {
    /// Reads each file once, since it may be a pipe. `first` is an xclbin or a full ELF, and
    /// `second` a stream or an ELF: their contents tell. `kernel` is as for [`Xclbin::kernel`].
    pub fn open(
        first: Option<&Path>,
        second: Option<&Path>,
        kernel: Option<&str>,
    ) -> Result<Self, FileError> {
        let mut container = None;
        if let Some(path) = first {
            let bytes = read_file(path, xclbin::MAX_XCLBIN_BYTES)?;
            if elf::is_elf(&bytes) {
                let refusal = |cause, swapped| FileError::of_contents(path, cause, swapped);
                let design = Self::of_elf(None, path, &bytes, kernel);
                let design = design.map_err(|cause| refusal(cause, false))?;
                return match (design.full_elf(), second) {
                    (Some(_), None) => Ok(design),
                    (Some(_), Some(second)) if second == path => Ok(design),
                    (Some(_), Some(_)) => Err(refusal(malformed!("{STANDS_ALONE}"), false)),
                    (None, _) => Err(refusal(malformed!("{NEEDS_XCLBIN}"), second.is_some())),
                };
            }
            container = Some(open_container(path, &bytes, kernel)?);
        }
        let Some(path) = second else {
            return Ok(Self::decode(container, None, None));
        };
        let bytes = read_file(path, MAX_STREAM_BYTES)?;
        let refusal = |cause| FileError::of_contents(path, cause, bytes.starts_with(xclbin::MAGIC));
        if elf::is_elf(&bytes) {
            return Self::of_elf(container, path, &bytes, kernel).map_err(refusal);
        }
        let stream = Stream::parse(&bytes).map_err(refusal)?;
        let file = Fingerprint::new(path, &bytes);
        Ok(Self::decode(container, Some(stream), Some(file)))
    }

    /// A design from the contents of an ELF of either form, and the xclbin that goes with it.
    pub fn of_elf(
        container: Option<Container>,
        path: &Path,
        bytes: &[u8],
        kernel: Option<&str>,
    ) -> Result<Self, FormatError> {
        let signature = container.as_ref().map(|it| &it.kernel);
        let wanted = kernel.filter(|_| container.is_none());
        let Decoded {
            elf,
            stream,
            unreadable,
        } = Elf::decode(bytes, wanted, signature)?;
        let mut design = match (&elf.full, &container) {
            (Some(_), Some(_)) => return Err(malformed!("{STANDS_ALONE}")),
            (Some(_), None) => Self::self_contained(stream),
            (None, _) => Self::decode(container, Some(stream), None),
        };
        if let Some(FullElf {
            kernel,
            pdi_loads: 0,
            ..
        }) = &elf.full
        {
            design.dataflow.warnings.push(format!(
                "kernel {:?} loads no PDI, so it may be only a part of another kernel",
                kernel.name
            ));
        }
        design.unreadable = design.unreadable.or(unreadable);
        design.stream_file = Some(Fingerprint::new(path, bytes));
        design.elf = Some(elf);
        Ok(design)
    }

    /// A design whose stream loads its own PDIs. The firmware skips a load of the PDI that it
    /// loaded last, so one that starts with its only load is configured once, as by an xclbin.
    pub fn self_contained(stream: Stream) -> Self {
        let is_load = |it: &Operation| matches!(it, Operation::LoadPdi { .. });
        match stream.operations() {
            [Operation::LoadPdi { configuration, .. }, rest @ ..] if !rest.iter().any(is_load) => {
                let (configuration, rest) = (Configuration::clone(configuration), rest.to_vec());
                Self::bare(configuration, Some(stream.meaning(rest)))
            }
            _ => Self::bare(Configuration::default(), Some(stream)),
        }
    }

    /// A design that was never written to files.
    pub fn generated(Generated { xclbin, stream }: Generated) -> Self {
        let name = Path::new("(generated)");
        let container = Container {
            kernel: xclbin.kernels[0].clone(),
            file: Fingerprint::new(name, xclbin.bytes()),
            xclbin,
        };
        let file = Fingerprint::new(name, &stream.to_bytes(Encoding::Text));
        Self::decode(Some(container), Some(stream), Some(file))
    }

    /// A design as a driver sees it, with no container.
    pub fn bare(configuration: Configuration, stream: Option<Stream>) -> Self {
        Self::follow(None, configuration, stream)
    }

    fn decode(
        container: Option<Container>,
        stream: Option<Stream>,
        stream_file: Option<Fingerprint>,
    ) -> Self {
        let decoded = container
            .as_ref()
            .map(|it| it.xclbin.configuration(&it.kernel));
        let (configuration, unreadable) = match decoded.transpose() {
            Ok(configuration) => (configuration.unwrap_or_default(), None),
            Err(error) => (Configuration::default(), Some(error)),
        };
        Self {
            unreadable,
            stream_file,
            ..Self::follow(container, configuration, stream)
        }
    }

    fn follow(
        container: Option<Container>,
        configuration: Configuration,
        stream: Option<Stream>,
    ) -> Self {
        let xclbin = container.as_ref().map(|it| &it.xclbin);
        let mut dataflow = Dataflow::of(xclbin, &configuration, stream.as_ref());
        dataflow
            .buffers
            .retain(|it| it.index != CONTROL_BUFFER as usize);
        Self {
            dataflow,
            container,
            elf: None,
            configuration,
            unreadable: None,
            stream,
            stream_file: None,
        }
    }

    /// The operations of a launch; none without a stream.
    pub fn operations(&self) -> &[Operation] {
        self.stream.as_ref().map_or(&[], Stream::operations)
    }

    /// What is done to the array before any data is waited for.
    pub fn setup(&self) -> impl Iterator<Item = &Operation> {
        let early = split_at_first_wait(self.operations()).0;
        let early = early.iter().flat_map(Operation::expanded);
        self.configuration.operations.iter().chain(early)
    }

    /// The full ELF that holds all of the design, if one does.
    pub fn full_elf(&self) -> Option<&FullElf> {
        self.elf.as_ref()?.full.as_ref()
    }

    /// The control packets that the stream sends, as buffer [`CONTROL_BUFFER`].
    pub fn control_data(&self) -> &[u8] {
        self.elf.as_ref().map_or(&[], |elf| &elf.control_data)
    }

    /// How many data buffers the kernel declares, if a file says so.
    pub fn declared_buffers(&self) -> Option<usize> {
        let of_xclbin = self
            .container
            .as_ref()
            .map(|it| it.kernel.data_arguments().len());
        of_xclbin.or(self.full_elf().map(|it| it.kernel.buffers))
    }

    /// False when the design certainly loads no program into any core.
    pub fn has_core_programs(&self) -> bool {
        let has_other_images = |it: &Container| it.xclbin.partition.pdis.len() > 1;
        self.unreadable.is_some()
            || !self.control_data().is_empty()
            || self.container.as_ref().is_some_and(has_other_images)
            || may_load_program(&self.configuration.operations)
            || may_load_program(self.operations())
    }
}

fn open_container(path: &Path, bytes: &[u8], kernel: Option<&str>) -> Result<Container, FileError> {
    let refusal = |cause| FileError::of_contents(path, cause, stream::is_stream(bytes));
    let xclbin = Xclbin::parse(bytes).map_err(refusal)?;
    Ok(Container {
        kernel: xclbin.kernel(kernel).map_err(refusal)?.clone(),
        file: Fingerprint::new(path, bytes),
        xclbin,
    })
}
