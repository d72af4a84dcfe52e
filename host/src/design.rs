//! A design: an xclbin, the kernel in it, and an instruction stream.

use std::path::Path;
use std::sync::Arc;

use designs::generate::Generated;
use designs::{Container, DecodedDesign, FileError, KernelSignature, Stream, Xclbin};
use files::input::Fingerprint;
use measure::{Error, Result};
use serde::{Deserialize, Serialize};

/// An xclbin and its instruction stream, read and checked.
#[derive(Clone, Debug)]
pub struct Design {
    /// It has both a container and a stream.
    decoded: Arc<DecodedDesign>,
    pub(crate) files: Files,
}

const WHOLE: &str = "a design is made from an xclbin and a stream";

/// Opens whichever files of a design are given.
pub fn decode(
    xclbin: Option<&Path>,
    stream: Option<&Path>,
    kernel: Option<&str>,
) -> Result<Arc<DecodedDesign>> {
    let refusal = |error: FileError| Error::input(&error).caused_by(error);
    Ok(DecodedDesign::open(xclbin, stream, kernel)
        .map_err(refusal)?
        .into())
}

/// Where a design came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Files {
    /// The xclbin.
    pub xclbin: Fingerprint,
    /// The instruction stream.
    pub insts: Fingerprint,
}

impl Design {
    /// Reads the pair of files that mlir-aie builds.
    pub fn open(xclbin: impl AsRef<Path>, instructions: impl AsRef<Path>) -> Result<Self> {
        Self::open_kernel(xclbin.as_ref(), instructions.as_ref(), None)
    }

    /// As [`Self::open`], for the first kernel whose name starts with `prefix`.
    #[doc(hidden)]
    pub fn open_kernel(
        xclbin_path: &Path,
        stream_path: &Path,
        prefix: Option<&str>,
    ) -> Result<Self> {
        decode(Some(xclbin_path), Some(stream_path), prefix).map(Self::whole)
    }

    /// A design that was never written to files.
    #[doc(hidden)]
    pub fn generated(design: Generated) -> Self {
        Self::whole(DecodedDesign::generated(design).into())
    }

    fn whole(decoded: Arc<DecodedDesign>) -> Self {
        let files = Files {
            xclbin: decoded.container.as_ref().expect(WHOLE).file.clone(),
            insts: decoded.stream_file.clone().expect(WHOLE),
        };
        Self { decoded, files }
    }

    /// The paths and hashes of the two files, as a record holds them.
    #[doc(hidden)]
    pub fn files(&self) -> &Files {
        &self.files
    }

    /// The instructions.
    #[doc(hidden)]
    pub fn stream(&self) -> &Stream {
        self.decoded.stream.as_ref().expect(WHOLE)
    }

    pub(crate) fn decoded(&self) -> &Arc<DecodedDesign> {
        &self.decoded
    }

    pub(crate) fn xclbin(&self) -> &Xclbin {
        &self.container().xclbin
    }

    pub(crate) fn kernel(&self) -> &KernelSignature {
        &self.container().kernel
    }

    fn container(&self) -> &Container {
        self.decoded.container.as_ref().expect(WHOLE)
    }
}
