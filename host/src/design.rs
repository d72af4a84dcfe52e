//! A design: an xclbin, the kernel in it, and an instruction stream.

use std::path::{Path, PathBuf};

use designs::generate::Generated;
use designs::{Encoding, Kernel, MAX_STREAM_BYTES, Stream, Xclbin};
use files::input::{FileBytes, Fingerprint};
use measure::{Error, Result};
use serde::{Deserialize, Serialize};

/// An xclbin and its instruction stream, read and checked.
#[derive(Clone, Debug)]
pub struct Design {
    pub(crate) xclbin: Xclbin,
    pub(crate) kernel: Kernel,
    pub(crate) stream: Stream,
    pub(crate) files: Files,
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
        let xclbin = Xclbin::open(xclbin_path).map_err(Error::input)?;
        // Read once, for the parser and the hash: it may be a pipe.
        let stream_bytes = FileBytes::open(stream_path, MAX_STREAM_BYTES).map_err(|cause| {
            Error::input(designs::FileError::Unreadable {
                path: PathBuf::from(stream_path),
                cause,
            })
        })?;
        let stream =
            Stream::parse(&stream_bytes).map_err(|error| Error::in_file(stream_path, error))?;
        let kernel = xclbin
            .kernel(prefix)
            .map_err(|error| Error::in_file(xclbin_path, error))?
            .clone();
        let files = Files {
            xclbin: Fingerprint::new(xclbin_path, xclbin.bytes()),
            insts: Fingerprint::new(stream_path, &stream_bytes),
        };
        Ok(Self {
            xclbin,
            kernel,
            stream,
            files,
        })
    }

    /// A design that was never written to files.
    #[doc(hidden)]
    pub fn generated(Generated { xclbin, stream }: Generated) -> Self {
        let name = Path::new("(generated)");
        let files = Files {
            xclbin: Fingerprint::new(name, xclbin.bytes()),
            insts: Fingerprint::new(name, &stream.to_bytes(Encoding::Text)),
        };
        Self {
            kernel: xclbin.kernels[0].clone(),
            xclbin,
            stream,
            files,
        }
    }

    /// The paths and hashes of the two files, as a record holds them.
    #[doc(hidden)]
    pub fn files(&self) -> &Files {
        &self.files
    }

    #[doc(hidden)]
    pub fn xclbin(&self) -> &Xclbin {
        &self.xclbin
    }

    #[doc(hidden)]
    pub fn stream(&self) -> &Stream {
        &self.stream
    }
}
