//! Copies that run beside the products, and the double buffers that they fill.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUmemorytype};
use cudarc::driver::{CudaEvent, CudaStream};

use super::card::Window;
use crate::Scalar;
use crate::cuda::runtime::{Buffer, Gpu, Library, Result};
use crate::dense::{MatMut, MatRef};

/// The longest distance between lines that a two-dimensional copy takes.
const MAX_PITCH_BYTES: usize = i32::MAX as usize;

/// A stream for copies in one direction.
pub(super) struct Lane(Arc<CudaStream>);

/// One end of a copy. Whichever of its two addresses `memory` does not name is ignored.
#[derive(Clone, Copy)]
struct End {
    memory: CUmemorytype,
    address: u64,
    pitch_bytes: usize,
}

impl End {
    fn host<T>(start: *const T, pitch: usize) -> Self {
        Self {
            memory: CUmemorytype::CU_MEMORYTYPE_HOST,
            address: start as u64,
            pitch_bytes: pitch * size_of::<T>(),
        }
    }

    fn device<T>(window: &Window<T>) -> Self {
        Self {
            memory: CUmemorytype::CU_MEMORYTYPE_DEVICE,
            address: window.address,
            pitch_bytes: window.pitch * size_of::<T>(),
        }
    }
}

impl Lane {
    pub(super) fn new(gpu: &Gpu) -> Result<Self> {
        Library::Driver.require(&["cuMemcpyAsync", "cuMemcpy2DAsync_v2"])?;
        Ok(Self(gpu.stream().context().new_stream()?))
    }

    pub(super) fn stream(&self) -> &CudaStream {
        &self.0
    }

    /// Queues a copy of the rows of `from`, which must be dense, to the lines of `to`.
    ///
    /// # Safety
    /// `from` must stay borrowed until this lane has been waited for.
    pub(super) unsafe fn upload<T: Scalar>(&self, to: Window<T>, from: MatRef<T>) -> Result<()> {
        assert_eq!(
            (from.rows(), from.cols(), from.strides().1),
            (to.lines, to.width, 1)
        );
        let source = End::host(from.as_ptr(), from.strides().0);
        // SAFETY: both ends have the shape that was checked, and the caller keeps the source.
        unsafe {
            self.copy(
                End::device(&to),
                source,
                to.lines,
                to.width * size_of::<T>(),
            )
        }
    }

    /// Queues a copy of the lines of `from` to the rows of `to`, which must be dense.
    ///
    /// # Safety
    /// `to` must stay borrowed, and unused, until this lane has been waited for.
    pub(super) unsafe fn download<T: Scalar>(
        &self,
        mut to: MatMut<T>,
        from: Window<T>,
    ) -> Result<()> {
        assert_eq!(
            (to.rows(), to.cols(), to.strides().1),
            (from.lines, from.width, 1)
        );
        let target = End::host(to.as_mut_ptr(), to.strides().0);
        // SAFETY: both ends have the shape that was checked, and the caller keeps the target.
        unsafe {
            self.copy(
                target,
                End::device(&from),
                from.lines,
                from.width * size_of::<T>(),
            )
        }
    }

    /// # Safety
    /// Both ends must hold `lines` lines of `width_bytes` until the copy has run.
    unsafe fn copy(&self, to: End, from: End, lines: usize, width_bytes: usize) -> Result<()> {
        self.0.context().bind_to_thread()?;
        let stream = self.0.cu_stream();
        let linear = |line: usize, bytes| {
            let [to, from] = [to, from].map(|end| end.address + (line * end.pitch_bytes) as u64);
            // SAFETY: the bytes lie in both ends, and the driver tells the direction by address.
            unsafe { sys::cuMemcpyAsync(to, from, bytes, stream) }.result()
        };
        let longest_pitch = to.pitch_bytes.max(from.pitch_bytes);
        if longest_pitch == width_bytes {
            return Ok(linear(0, lines * width_bytes)?);
        }
        if longest_pitch > MAX_PITCH_BYTES {
            return Ok((0..lines).try_for_each(|line| linear(line, width_bytes))?);
        }
        let rectangle = sys::CUDA_MEMCPY2D {
            srcXInBytes: 0,
            srcY: 0,
            srcMemoryType: from.memory,
            srcHost: from.address as *const c_void,
            srcDevice: from.address,
            srcArray: null_mut(),
            srcPitch: from.pitch_bytes,
            dstXInBytes: 0,
            dstY: 0,
            dstMemoryType: to.memory,
            dstHost: to.address as *mut c_void,
            dstDevice: to.address,
            dstArray: null_mut(),
            dstPitch: to.pitch_bytes,
            WidthInBytes: width_bytes,
            Height: lines,
        };
        // SAFETY: the rectangle lies in both ends.
        Ok(unsafe { sys::cuMemcpy2DAsync_v2(&rectangle, stream) }.result()?)
    }
}

/// An event with no clock. Waiting for one that was never recorded does not wait.
pub(super) fn new_event(gpu: &Gpu) -> Result<CudaEvent> {
    Ok(gpu.stream().context().new_event(None)?)
}

/// Two places on the card for panels: one is filled while the other is multiplied.
pub(super) struct DoubleBuffer<T> {
    gpu: Gpu,
    /// The one last filled is the first. Each event marks the end of the products that read it.
    slots: [(Buffer<T>, CudaEvent); 2],
}

impl<T: Scalar> DoubleBuffer<T> {
    pub(super) fn new(gpu: &Gpu, len: usize) -> Result<Self> {
        let slot = || Result::Ok((gpu.zeros(len)?, new_event(gpu)?));
        Ok(Self {
            gpu: gpu.clone(),
            slots: [slot()?, slot()?],
        })
    }

    /// Queues a copy of `panel`, whose rows are k, and makes the card's later products wait for it.
    /// They may read the returned buffer until the next call.
    ///
    /// # Safety
    /// As for [`Lane::upload`].
    pub(super) unsafe fn fill(&mut self, lane: &Lane, panel: MatRef<T>) -> Result<&Buffer<T>> {
        self.slots[0].1.record(self.gpu.stream())?;
        self.slots.swap(0, 1);
        let (buffer, released) = &self.slots[0];
        lane.0.wait(released)?;
        let window = Window::new(buffer, panel.cols(), 0..panel.rows(), 0..panel.cols());
        // SAFETY: the caller keeps the panel.
        unsafe { lane.upload(window, panel) }?;
        self.gpu.stream().join(&lane.0)?;
        Ok(buffer)
    }
}
