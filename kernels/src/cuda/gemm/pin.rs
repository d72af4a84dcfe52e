//! Locks a [`HostBuffer`] in memory, so that a card can copy it while it computes.
#![allow(unsafe_code)]

use cudarc::driver::sys;

use crate::cuda::runtime::{Gpu, Library, Result};
use crate::gemm::HostBuffer;

/// A registered mapping, by its address.
struct Pinned(Gpu, usize);

impl<T> HostBuffer<T> {
    /// Locks the pages in memory until the buffer is dropped.
    pub fn pin(&mut self, gpu: &Gpu) -> Result<()> {
        if self.pages.is_empty() || self.pin.is_some() {
            return Ok(());
        }
        Library::Driver.require(&["cuMemHostRegister_v2", "cuMemHostUnregister"])?;
        gpu.bind()?;
        let start = self.pages.as_mut_ptr();
        // SAFETY: the range is this mapping, which is unregistered before it is unmapped.
        unsafe { sys::cuMemHostRegister_v2(start.cast(), self.pages.len(), 0) }.result()?;
        self.pin = Some(Box::new(Pinned(gpu.clone(), start as usize)));
        Ok(())
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        if self.0.bind().is_ok() {
            // SAFETY: the mapping is registered, and no copy outlives its borrow of the buffer.
            unsafe { sys::cuMemHostUnregister(self.1 as *mut _) };
        }
    }
}
