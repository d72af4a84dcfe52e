//! An ELF as XRT reads it.

#![allow(unsafe_code)]

use crate::call::{Object, Result};
use crate::{Xrt, ffi};

/// A parsed instruction ELF or full ELF.
///
/// On an XRT that lacks a call for its form, whatever needs that call fails with the errno
/// `ENOSYS`.
#[derive(Debug)]
pub struct Elf(pub(crate) Object);

impl Elf {
    /// Parses the contents of an ELF file, which `npu-matmul-designs` should have accepted.
    pub fn parse(_loaded: &Xrt, image: &[u8]) -> Result<Self> {
        // SAFETY: XRT is loaded, and copies the image.
        let object = unsafe {
            Object::create(|out, error| {
                ffi::npu_xrt_elf_parse(image.as_ptr(), image.len(), out, error)
            })
        };
        object.map(Self)
    }
}
