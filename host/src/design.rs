//! A design: an xclbin with an instruction stream, or a full ELF, and the kernel in it.

use std::path::Path;
use std::sync::Arc;

use designs::generate::Generated;
use designs::{DecodedDesign, FileError, Stream};
use files::input::Fingerprint;
use measure::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::matmul::Refusal;

/// An xclbin and its instructions, or a full ELF, read and checked.
#[derive(Clone, Debug)]
pub struct Design {
    /// It has a stream, and an xclbin or a full ELF.
    decoded: Arc<DecodedDesign>,
    pub(crate) files: Files,
}

const WHOLE: &str = "a design is made from an xclbin and a stream, or a full ELF";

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
    /// The xclbin, or the full ELF.
    pub xclbin: Fingerprint,
    /// The instruction stream, or the ELF that holds it.
    pub insts: Fingerprint,
}

impl Design {
    /// Reads the pair of files that mlir-aie builds. The instructions may be text, binary or an
    /// instruction ELF.
    pub fn open(xclbin: impl AsRef<Path>, instructions: impl AsRef<Path>) -> Result<Self> {
        Self::open_kernel(xclbin.as_ref(), instructions.as_ref(), None)
    }

    /// Reads a full ELF, which holds a whole design. `kernel` is `kernel:instance` or the start
    /// of that; the default is `main`, or else the only kernel that loads a PDI.
    pub fn open_elf(path: impl AsRef<Path>, kernel: Option<&str>) -> Result<Self> {
        Self::open_kernel(path.as_ref(), None, kernel)
    }

    /// Either of those, for the first kernel whose name starts with `prefix`.
    #[doc(hidden)]
    pub fn open_kernel<'a>(
        path: &Path,
        instructions: impl Into<Option<&'a Path>>,
        prefix: Option<&str>,
    ) -> Result<Self> {
        let decoded = decode(Some(path), instructions.into(), prefix)?;
        if decoded.stream.is_none() {
            let error =
                Error::in_file(path, "an xclbin holds no instructions, as a full ELF would");
            let error = error.with_remedy("give its instruction file too");
            return Err(error.caused_by(Refusal::NoInstructions));
        }
        Ok(Self::whole(decoded))
    }

    /// A design that was never written to files.
    #[doc(hidden)]
    pub fn generated(design: Generated) -> Self {
        Self::whole(DecodedDesign::generated(design).into())
    }

    fn whole(decoded: Arc<DecodedDesign>) -> Self {
        let insts = decoded.stream_file.as_ref().expect(WHOLE);
        let files = Files {
            xclbin: decoded
                .container
                .as_ref()
                .map_or(insts, |it| &it.file)
                .clone(),
            insts: insts.clone(),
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

    /// The name by which XRT knows the kernel that is launched.
    pub(crate) fn kernel_name(&self) -> &str {
        match &self.decoded.container {
            Some(container) => &container.kernel.name,
            None => &self.decoded.full_elf().expect(WHOLE).kernel.name,
        }
    }
}
