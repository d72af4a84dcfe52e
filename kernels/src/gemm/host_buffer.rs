//! Large host arrays that a card can copy while it computes.

use std::io;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

/// An array on pages of its own. It needs no CUDA until it is pinned.
///
/// Filling it on many threads and then pinning it is much quicker than `cuMemHostAlloc`, which
/// takes every page fault on one.
pub struct HostBuffer<T> {
    /// Unpins the pages when it is dropped, which must be before they are unmapped.
    #[cfg_attr(not(feature = "cuda"), expect(dead_code, reason = "only CUDA pins"))]
    pub(crate) pin: Option<Box<dyn Send + Sync>>,
    pub(crate) pages: MmapMut,
    element: PhantomData<T>,
}

impl<T: Pod> HostBuffer<T> {
    /// `len` zeros, which take up memory only once they are touched.
    pub fn zeros(len: usize) -> io::Result<Self> {
        let pages = MmapMut::map_anon(len.saturating_mul(size_of::<T>()))?;
        // Only a hint: huge pages are quicker to touch and to pin.
        let _ = pages.advise(memmap2::Advice::HugePage);
        Ok(Self {
            pages,
            pin: None,
            element: PhantomData,
        })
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
