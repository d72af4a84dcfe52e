//! Large host arrays that a card can copy while it computes.
#![allow(unsafe_code)]

use std::io;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use cudarc::driver::sys;
use memmap2::MmapMut;

use crate::cuda::runtime::{Gpu, Library, Result};

/// An array on pages of its own. It needs no CUDA until it is pinned.
///
/// Filling it on many threads and then pinning it is much quicker than `cuMemHostAlloc`, which
/// takes every page fault on one.
pub struct HostBuffer<T> {
    pages: MmapMut,
    pinned_for: Option<Gpu>,
    element: PhantomData<T>,
}

impl<T: Pod> HostBuffer<T> {
    /// `len` zeros, which take up memory only once they are touched.
    pub fn zeros(len: usize) -> io::Result<Self> {
        let pages = MmapMut::map_anon(len.saturating_mul(size_of::<T>()))?;
        // Only a hint: huge pages are quicker to touch and to pin.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        Ok(Self {
            pages,
            pinned_for: None,
            element: PhantomData,
        })
    }

    /// Locks the pages in memory until the buffer is dropped.
    pub fn pin(&mut self, gpu: &Gpu) -> Result<()> {
        if self.pages.is_empty() || self.pinned_for.is_some() {
            return Ok(());
        }
        Library::Driver.require(&["cuMemHostRegister_v2", "cuMemHostUnregister"])?;
        gpu.bind()?;
        // SAFETY: the range is this mapping, which `drop` unregisters before it is unmapped.
        unsafe { sys::cuMemHostRegister_v2(self.pages.as_mut_ptr().cast(), self.pages.len(), 0) }
            .result()?;
        self.pinned_for = Some(gpu.clone());
        Ok(())
    }
}

impl<T: Pod> Deref for HostBuffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.pages)
    }
}

impl<T: Pod> DerefMut for HostBuffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.pages)
    }
}

impl<T> Drop for HostBuffer<T> {
    fn drop(&mut self) {
        if self
            .pinned_for
            .as_ref()
            .is_some_and(|gpu| gpu.bind().is_ok())
        {
            // SAFETY: the mapping is registered, and no copy outlives its borrow of the buffer.
            unsafe { sys::cuMemHostUnregister(self.pages.as_mut_ptr().cast()) };
        }
    }
}
