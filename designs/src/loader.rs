//! The one loader: reads a design's files, decodes them and follows their dataflow.

use std::path::Path;

use files::input::Fingerprint;

use crate::dataflow::{Dataflow, split_at_first_wait};
use crate::error::{FileError, FormatError, read_file};
use crate::generate::Generated;
use crate::operation::Operation;
use crate::pdi::{Configuration, may_load_program};
use crate::stream::{self, Encoding, MAX_STREAM_BYTES, Stream};
use crate::xclbin::{self, KernelSignature, Xclbin};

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
    /// Reads each file once, since it may be a pipe. `kernel` is as for [`Xclbin::kernel`].
    pub fn open(
        xclbin: Option<&Path>,
        stream: Option<&Path>,
        kernel: Option<&str>,
    ) -> Result<Self, FileError> {
        let container = xclbin
            .map(|path| open_container(path, kernel))
            .transpose()?;
        let (stream, stream_file) = stream.map(open_stream).transpose()?.unzip();
        Ok(Self::decode(container, stream, stream_file))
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
        Self {
            dataflow: Dataflow::of(xclbin, &configuration, stream.as_ref()),
            container,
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
        self.configuration.operations.iter().chain(early)
    }

    /// False when the design certainly loads no program into any core, as with a generated one.
    /// Such a design would hang an NPU.
    pub fn has_core_programs(&self) -> bool {
        let has_other_images = |it: &Container| it.xclbin.partition.pdis.len() > 1;
        self.unreadable.is_some()
            || self.container.as_ref().is_some_and(has_other_images)
            || may_load_program(&self.configuration.operations)
            || may_load_program(self.operations())
    }
}

fn open_container(path: &Path, kernel: Option<&str>) -> Result<Container, FileError> {
    let bytes = read_file(path, xclbin::MAX_XCLBIN_BYTES)?;
    let refusal = |cause| FileError::of_contents(path, cause, stream::is_stream(&bytes));
    let xclbin = Xclbin::parse(&bytes).map_err(refusal)?;
    Ok(Container {
        kernel: xclbin.kernel(kernel).map_err(refusal)?.clone(),
        file: Fingerprint::new(path, &bytes),
        xclbin,
    })
}

fn open_stream(path: &Path) -> Result<(Stream, Fingerprint), FileError> {
    let bytes = read_file(path, MAX_STREAM_BYTES)?;
    let refusal = |cause| FileError::of_contents(path, cause, bytes.starts_with(xclbin::MAGIC));
    let stream = Stream::parse(&bytes).map_err(refusal)?;
    Ok((stream, Fingerprint::new(path, &bytes)))
}
