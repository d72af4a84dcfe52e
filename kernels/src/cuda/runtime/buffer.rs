//! Typed device memory, each buffer one plain `cuMemAlloc`.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::marker::PhantomData;

use bytemuck::Pod;
use cudarc::driver::{DriverError, result, sys};

use super::{Argument, Error, Gpu, Result};

/// `len` elements on the card, aligned to 256 bytes. As a kernel argument it is a `T*`.
pub struct Buffer<T> {
    gpu: Gpu,
    address: u64,
    len: usize,
    element: PhantomData<T>,
}

/// A borrowed part of a [`Buffer`].
#[derive(Clone, Copy)]
pub struct View<'a, T> {
    pub(crate) address: u64,
    pub(crate) len: usize,
    buffer: PhantomData<&'a Buffer<T>>,
}

impl Gpu {
    /// A buffer of zeros.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let mut buffer = self.allocate(len)?;
        buffer.zero()?;
        Ok(buffer)
    }

    /// A copy of `values` on the card.
    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.allocate(values.len())?;
        buffer.write(0, values)?;
        Ok(buffer)
    }

    fn allocate<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        self.bind()?;
        let needed = len as u128 * size_of::<T>() as u128;
        let too_large = || {
            Err(Error::OutOfMemory {
                needed,
                free: self.free_bytes()?,
            })
        };
        if needed > self.properties().memory_bytes as u128 {
            return too_large();
        }
        // The driver refuses zero bytes, and an empty buffer should still have an address.
        let bytes = needed.max(1) as usize;
        // SAFETY: the context is current, and both callers fill the memory before it is read.
        match unsafe { result::malloc_sync(bytes) } {
            Ok(address) => Ok(Buffer {
                gpu: self.clone(),
                address,
                len,
                element: PhantomData,
            }),
            Err(DriverError(sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => too_large(),
            Err(error) => Err(error.into()),
        }
    }
}

impl<T: Pod> Buffer<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The device address of element `index`, which may be the end.
    ///
    /// # Panics
    /// If `index` is past the end.
    pub fn address(&self, index: usize) -> u64 {
        assert!(index <= self.len, "element {index} of {}", self.len);
        self.address + (index * size_of::<T>()) as u64
    }

    /// The elements from `start` to the end.
    ///
    /// # Panics
    /// If `start` is past the end.
    pub fn view(&self, start: usize) -> View<'_, T> {
        View {
            address: self.address(start),
            len: self.len - start,
            buffer: PhantomData,
        }
    }

    /// Queues clearing every byte.
    pub fn zero(&mut self) -> Result<()> {
        self.fill_bytes(0)
    }

    /// Queues setting every bit: NaN in each precision, and -1 or the maximum in an integer.
    pub fn poison(&mut self) -> Result<()> {
        self.fill_bytes(0xff)
    }

    fn fill_bytes(&mut self, byte: u8) -> Result<()> {
        self.gpu.bind()?;
        let (bytes, stream) = (self.len * size_of::<T>(), self.gpu.stream().cu_stream());
        // SAFETY: the range is this buffer, and any bytes are a valid `Pod`.
        Ok(unsafe { result::memset_d8_async(self.address, byte, bytes, stream) }?)
    }

    /// Copies `values` to the elements from `start` on, and waits.
    ///
    /// # Panics
    /// If the range is not inside the buffer.
    pub fn write(&mut self, start: usize, values: &[T]) -> Result<()> {
        let (to, stream) = (self.span(start, values.len()), self.gpu.stream());
        self.gpu.bind()?;
        // SAFETY: the range is inside the buffer, and the wait ends the copy's use of `values`.
        unsafe { result::memcpy_htod_async(to, values, stream.cu_stream()) }?;
        self.gpu.synchronize()
    }

    /// Waits for the queued work, and copies the elements from `start` on to `values`.
    ///
    /// # Panics
    /// If the range is not inside the buffer.
    pub fn read(&self, start: usize, values: &mut [T]) -> Result<()> {
        let (from, stream) = (self.span(start, values.len()), self.gpu.stream());
        self.gpu.bind()?;
        // SAFETY: the range is inside the buffer, and the wait ends the copy's use of `values`.
        unsafe { result::memcpy_dtoh_async(values, from, stream.cu_stream()) }?;
        self.gpu.synchronize()
    }

    /// Waits for the queued work, and copies every element to the host.
    pub fn download(&self) -> Result<Vec<T>> {
        let mut values = bytemuck::zeroed_vec(self.len);
        self.read(0, &mut values)?;
        Ok(values)
    }

    fn span(&self, start: usize, len: usize) -> u64 {
        let address = self.address(start);
        assert!(len <= self.len - start, "{start}+{len} of {}", self.len);
        address
    }
}

impl<T> Argument for Buffer<T> {
    fn parameter(&self) -> *const c_void {
        (&raw const self.address).cast()
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        let (stream, context) = (self.gpu.stream(), self.gpu.stream().context());
        context.record_err(stream.synchronize());
        // SAFETY: the allocation is ours alone, and the work queued on it has ended.
        context.record_err(unsafe { result::free_sync(self.address) });
    }
}
