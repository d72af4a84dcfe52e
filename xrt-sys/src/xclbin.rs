//! An xclbin as XRT reads it, and the kernels that it declares.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::sync::Arc;

use crate::call::{Error, Object, Result, call, read_text};
use crate::{Xrt, bounds, ffi};

/// How far into a command packet the arguments may reach. XRT's packets are one 4 KiB page, which
/// also holds a header, and it writes each argument where the xclbin says.
const MAX_ARGUMENT_BYTES: usize = 4000;

/// A parsed xclbin.
#[derive(Clone, Debug)]
pub struct Xclbin {
    pub(crate) object: Arc<Object>,
    kernels: Vec<Signature>,
}

/// A kernel's name and arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    /// For example `MLIR_AIE`.
    pub name: String,
    /// The arguments, by position.
    pub arguments: Vec<Argument>,
    pub(crate) compute_units: usize,
}

/// What a kernel takes at one position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    /// A number.
    Scalar {
        /// Its width.
        bytes: usize,
    },
    /// A buffer.
    Buffer,
}

impl Xclbin {
    /// Parses the contents of an xclbin file.
    pub fn parse(_loaded: &Xrt, image: &[u8]) -> Result<Self> {
        let image = bounds::check(image)
            .map_err(|fault| Error::refused(format!("not a valid xclbin: {fault}")))?;
        let mut count = 0;
        // SAFETY: XRT is loaded, and copies the image, whose counts and offsets are in bounds.
        let object = unsafe {
            let object = Object::create(|out, error| {
                ffi::npu_xrt_xclbin_parse(image.as_ptr(), image.len(), out, error)
            })?;
            call(|error| ffi::npu_xrt_xclbin_kernel_count(object.raw(), &mut count, error))?;
            object
        };
        let kernels = (0..count).map(|kernel| signature(&object, kernel));
        Ok(Self {
            kernels: kernels.collect::<Result<_>>()?,
            object: Arc::new(object),
        })
    }

    /// The kernels, in the file's order.
    pub fn kernels(&self) -> &[Signature] {
        &self.kernels
    }
}

fn signature(xclbin: &Object, kernel: usize) -> Result<Signature> {
    let mut raw = MaybeUninit::<ffi::npu_xrt_signature>::zeroed();
    // SAFETY: the object is an xclbin, and the structure is valid as zeros.
    let (name, raw) = unsafe {
        call(|error| ffi::npu_xrt_xclbin_signature(xclbin.raw(), kernel, raw.as_mut_ptr(), error))?;
        let raw = raw.assume_init_ref();
        (read_text(&raw.name), raw)
    };
    let mut arguments = Vec::new();
    for (position, argument) in raw.arguments[..raw.count].iter().enumerate() {
        let (offset, bytes) = (argument.offset, argument.bytes);
        if offset.saturating_add(bytes) > MAX_ARGUMENT_BYTES {
            return Err(Error::refused(format!(
                "argument {position} of kernel {name} has {bytes} bytes at offset {offset}, \
                 but a command holds only {MAX_ARGUMENT_BYTES} bytes"
            )));
        }
        arguments.push(if argument.is_buffer {
            Argument::Buffer
        } else {
            Argument::Scalar { bytes }
        });
    }
    Ok(Signature {
        name,
        arguments,
        compute_units: raw.compute_units,
    })
}
