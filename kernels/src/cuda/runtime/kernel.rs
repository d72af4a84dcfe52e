//! Loaded programs, and launching their kernels.
#![allow(unsafe_code)]

use std::ffi::{CString, c_void};
use std::sync::Arc;

use bytemuck::Pod;
use cudarc::driver::{CudaStream, result, sys};

use super::{Error, Gpu, Result};

/// A kernel parameter: plain data by value, or a [`Buffer`](super::Buffer) as a pointer.
pub(crate) trait Argument {
    /// Where the parameter's bytes are on the host.
    fn parameter(&self) -> *const c_void;
}

impl<T: Pod> Argument for T {
    fn parameter(&self) -> *const c_void {
        std::ptr::from_ref(self).cast()
    }
}

/// The shape of a one-dimensional launch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    /// The number of blocks. With none, a launch does nothing.
    pub blocks: usize,
    /// The threads of each block.
    pub threads: u32,
    /// The dynamic shared memory of each block.
    pub shared_bytes: u32,
}

impl Grid {
    /// The most blocks that one launch can have.
    pub(crate) const MAX_BLOCKS: usize = i32::MAX as usize;

    /// A grid with no dynamic shared memory.
    pub(crate) fn new(blocks: usize, threads: u32) -> Self {
        Self {
            blocks,
            threads,
            shared_bytes: 0,
        }
    }
}

/// A program on the card, from [`Gpu::load`].
#[derive(Clone)]
pub(crate) struct Module(Arc<Loaded>);

struct Loaded {
    raw: sys::CUmodule,
    stream: Arc<CudaStream>,
    multiprocessors: u32,
}

// SAFETY: the driver lets any thread use a module, once the context is current on it.
unsafe impl Send for Loaded {}
// SAFETY: as for `Send`; the driver locks its own state.
unsafe impl Sync for Loaded {}

impl Module {
    pub(super) fn load(gpu: &Gpu, image: &[u8]) -> Result<Self> {
        gpu.bind()?;
        Ok(Self(Arc::new(Loaded {
            // SAFETY: the image is NVRTC's whole output: a cubin, or PTX with its final NUL.
            raw: unsafe { result::module::load_data(image.as_ptr().cast()) }?,
            stream: gpu.stream().clone(),
            multiprocessors: gpu.properties().multiprocessors,
        })))
    }

    /// The `extern "C"` kernel of that name.
    pub(crate) fn kernel(&self, name: &str) -> Result<GpuKernel> {
        let name = CString::new(name).map_err(|error| Error::Unsupported(error.to_string()))?;
        self.0.stream.context().bind_to_thread()?;
        Ok(GpuKernel {
            // SAFETY: the module is loaded, and the kernel keeps it so.
            raw: unsafe { result::module::get_function(self.0.raw, name) }?,
            module: self.0.clone(),
        })
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        let context = self.stream.context();
        context.record_err(self.stream.synchronize());
        // SAFETY: no kernel of the module is left, and its launches have ended.
        context.record_err(unsafe { result::module::unload(self.raw) });
    }
}

/// One kernel of a [`Module`].
#[derive(Clone)]
pub(crate) struct GpuKernel {
    raw: sys::CUfunction,
    module: Arc<Loaded>,
}

// SAFETY: a function handle is as shareable as the module that it keeps loaded.
unsafe impl Send for GpuKernel {}
// SAFETY: as for `Send`.
unsafe impl Sync for GpuKernel {}

impl GpuKernel {
    /// How many blocks of that shape the whole card runs at once.
    pub(crate) fn resident_blocks(&self, threads: u32, shared_bytes: u32) -> Result<usize> {
        self.module.stream.context().bind_to_thread()?;
        let (mut each, threads, shared) = (0, threads as i32, shared_bytes as usize);
        // SAFETY: the function is loaded, and the call writes one integer.
        unsafe {
            sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut each, self.raw, threads, shared)
        }
        .result()?;
        Ok(each as usize * self.module.multiprocessors as usize)
    }

    /// Allows a block more dynamic shared memory than the default 48 KiB.
    pub(crate) fn allow_shared_bytes(&self, bytes: u32) -> Result<()> {
        self.module.stream.context().bind_to_thread()?;
        let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function is loaded.
        Ok(unsafe { sys::cuFuncSetAttribute(self.raw, limit, bytes as i32) }.result()?)
    }

    /// Queues the kernel on the card's stream.
    ///
    /// # Safety
    /// `arguments` must match the kernel's parameters in number, size and order, and with them
    /// the kernel must touch only memory that is allocated.
    pub(crate) unsafe fn launch(&self, grid: Grid, arguments: &[&dyn Argument]) -> Result<()> {
        if grid.blocks == 0 {
            return Ok(());
        }
        if grid.blocks > Grid::MAX_BLOCKS {
            return Err(Error::Unsupported(format!(
                "the problem needs {} thread blocks, and a launch takes {}",
                grid.blocks,
                Grid::MAX_BLOCKS
            )));
        }
        let mut parameters: Vec<_> = arguments.iter().map(|a| a.parameter().cast_mut()).collect();
        let stream = &self.module.stream;
        stream.context().bind_to_thread()?;
        // SAFETY: the caller vouches for the arguments, which the driver only reads.
        Ok(unsafe {
            result::launch_kernel(
                self.raw,
                (grid.blocks as u32, 1, 1),
                (grid.threads, 1, 1),
                grid.shared_bytes,
                stream.cu_stream(),
                &mut parameters,
            )
        }?)
    }
}
