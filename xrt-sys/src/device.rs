//! An open NPU.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::sync::Arc;

use crate::call::{Object, Result, call, read_text};
use crate::{Xrt, ffi};

/// An open device. It closes when the last clone, and everything made from it, is gone.
#[derive(Clone, Debug)]
pub struct Device(pub(crate) Arc<Object>);

/// Something that XRT can tell about a device.
#[derive(Clone, Copy, Debug)]
pub enum Info {
    /// The PCI address, such as `0000:c5:00.1`.
    Address,
    /// The driver's name for it, such as `RyzenAI-npu1`.
    Name,
    /// A JSON report that holds the column count and the power mode.
    Platform,
}

impl Device {
    /// Opens the device with this index, which locks 64 MiB of memory for its heap.
    pub fn open(_loaded: &Xrt, index: u32) -> Result<Self> {
        // SAFETY: XRT is loaded.
        unsafe { Object::create(|out, error| ffi::npu_xrt_device_open(index, out, error)) }
            .map(|device| Self(Arc::new(device)))
    }

    /// Asks XRT about the device.
    pub fn info(&self, info: Info) -> Result<String> {
        let key = match info {
            Info::Address => ffi::NPU_XRT_INFO_BDF,
            Info::Name => ffi::NPU_XRT_INFO_NAME,
            Info::Platform => ffi::NPU_XRT_INFO_PLATFORM,
        };
        let mut text = MaybeUninit::uninit();
        // SAFETY: the object is a device, and the text is read only after the shim wrote it.
        unsafe {
            call(|error| ffi::npu_xrt_device_info(self.0.raw(), key, text.as_mut_ptr(), error))?;
            Ok(read_text(text.as_ptr()))
        }
    }
}
