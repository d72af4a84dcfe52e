//! Memory that the NPU shares with the host.
//!
//! The NPU does not snoop the processor's caches, so every copy here is paired with its sync. The
//! mapping is never lent out as a slice: the device may be writing to it.

#![allow(unsafe_code)]

use std::ptr::{self, NonNull};
use std::sync::Arc;

use crate::call::{Error, Object, Result, call};
use crate::{Argument, Kernel, ffi};

/// The largest buffer. XRT rounds sizes up without checking for overflow.
const MAX_BYTES: u64 = 1 << 40;

/// Where a buffer lives.
#[derive(Clone, Copy, Debug)]
pub enum Memory {
    /// In the device's heap, for instructions.
    Cacheable,
    /// In locked pages of the host, for data.
    HostOnly,
}

/// A mapped buffer, owned by the [`Run`](crate::Run) whose argument it is.
#[derive(Debug)]
pub struct Buffer {
    pub(crate) object: Object,
    data: NonNull<u8>,
    pub(crate) bytes: usize,
}

// SAFETY: the mapping belongs to the object, which may move between threads.
unsafe impl Send for Buffer {}

/// A buffer that was written once, and lives as long as its holder or a run needs it.
#[derive(Clone, Debug)]
pub struct Constant(pub(crate) Arc<Buffer>);

// SAFETY: the host never touches a constant's mapping again, and XRT counts its handles atomically.
unsafe impl Send for Constant {}
// SAFETY: as above.
unsafe impl Sync for Constant {}

impl PartialEq for Constant {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Buffer {
    /// Allocates in the memory group of the kernel's argument at `position`.
    pub(crate) fn new(
        kernel: &Kernel,
        position: usize,
        bytes: usize,
        memory: Memory,
    ) -> Result<Self> {
        if kernel.argument(position)? != Argument::Buffer {
            return Err(Error::refused(format!(
                "argument {position} is a number, not a buffer"
            )));
        }
        if !(1..=MAX_BYTES).contains(&(bytes as u64)) {
            return Err(Error::refused(format!(
                "a buffer must have 1 to {MAX_BYTES} bytes, not {bytes}"
            )));
        }
        let memory = match memory {
            Memory::Cacheable => ffi::NPU_XRT_CACHEABLE,
            Memory::HostOnly => ffi::NPU_XRT_HOST_ONLY,
        };
        let (device, kernel) = (kernel.context.device.0.raw(), kernel.grouping());
        let mut data = ptr::null_mut();
        // SAFETY: the objects are a device and its kernel, which takes a buffer at this position.
        let object = unsafe {
            let object = Object::create(|out, error| {
                let position = position as i32;
                ffi::npu_xrt_buffer_create(device, kernel, position, bytes, memory, out, error)
            })?;
            call(|error| ffi::npu_xrt_buffer_map(object.raw(), &mut data, error))?;
            object
        };
        let data = NonNull::new(data).ok_or_else(|| Error::refused("XRT mapped no memory"))?;
        Ok(Self {
            object,
            data,
            bytes,
        })
    }

    /// Copies `bytes` in at `offset` and makes them visible to the device.
    pub fn write(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        let target = self.range(offset, bytes.len())?;
        // SAFETY: the range is inside the mapping, to which no reference exists.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), target, bytes.len()) };
        self.sync(ffi::NPU_XRT_TO_DEVICE, offset, bytes.len())
    }

    /// Fills `bytes` with what the device holds at `offset`.
    pub fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let source = self.range(offset, bytes.len())?;
        self.sync(ffi::NPU_XRT_FROM_DEVICE, offset, bytes.len())?;
        // SAFETY: the range is inside the mapping, to which no reference exists.
        unsafe { ptr::copy_nonoverlapping(source, bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }

    fn range(&self, offset: usize, bytes: usize) -> Result<*mut u8> {
        match offset.checked_add(bytes) {
            Some(end) if end <= self.bytes => Ok(self.data.as_ptr().wrapping_add(offset)),
            _ => Err(Error::refused(format!(
                "{bytes} bytes at offset {offset} do not fit a buffer of {} bytes",
                self.bytes
            ))),
        }
    }

    fn sync(&self, direction: ffi::npu_xrt_direction, offset: usize, bytes: usize) -> Result<()> {
        // XRT flushes one cache line even for an empty range, which may lie past the mapping.
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the object is a buffer, and `range` has accepted these numbers.
        unsafe {
            call(|error| {
                ffi::npu_xrt_buffer_sync(self.object.raw(), direction, offset, bytes, error)
            })
        }
    }
}
