//! Finds and opens a card.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};
use cudarc::driver::{CudaContext, CudaStream, DriverError};

use super::{Cause, Error, Library, Module, Program, Result};

/// Every driver function that this module and cudarc's context, stream and event types call.
const DRIVER_SYMBOLS: &[&str] = &[
    "cuCtxGetCurrent",
    "cuCtxSetCurrent",
    "cuCtxSynchronize",
    "cuDeviceGet",
    "cuDeviceGetAttribute",
    "cuDeviceGetCount",
    "cuDeviceGetName",
    "cuDevicePrimaryCtxRelease_v2",
    "cuDevicePrimaryCtxRetain",
    "cuDeviceTotalMem_v2",
    "cuDriverGetVersion",
    "cuEventCreate",
    "cuEventDestroy_v2",
    "cuEventElapsedTime",
    "cuEventRecord",
    "cuEventSynchronize",
    "cuFuncSetAttribute",
    "cuGetErrorString",
    "cuInit",
    "cuLaunchKernel",
    "cuMemAlloc_v2",
    "cuMemFree_v2",
    "cuMemGetInfo_v2",
    "cuMemcpyDtoHAsync_v2",
    "cuMemcpyHtoDAsync_v2",
    "cuMemsetD8Async",
    "cuModuleGetFunction",
    "cuModuleLoadData",
    "cuModuleUnload",
    "cuOccupancyMaxActiveBlocksPerMultiprocessor",
    "cuStreamCreate",
    "cuStreamDestroy_v2",
    "cuStreamSynchronize",
    "cuStreamWaitEvent",
];

/// What shows that this machine is meant to have an NVIDIA GPU, if anything does.
pub fn sign_of_gpu() -> Option<&'static str> {
    ["/dev/nvidiactl", "/proc/driver/nvidia"]
        .into_iter()
        .find(|path| Path::new(path).exists())
        .or_else(|| Library::Driver.require(&[]).is_ok().then_some("libcuda"))
}

/// What a card says of itself.
#[derive(Clone, Debug)]
pub struct Properties {
    /// The card's index among those visible.
    pub index: usize,
    /// The product name.
    pub name: String,
    /// The compute capability, as in `90`.
    pub architecture: u32,
    /// The number of multiprocessors.
    pub multiprocessors: u32,
    /// The size of device memory.
    pub memory_bytes: usize,
    /// The rate of device memory by its clock and width, in bytes a second.
    pub peak_bandwidth: f64,
    /// The size of the L2 cache.
    pub l2_bytes: usize,
    /// The most shared memory that a block can be allowed.
    pub shared_bytes_per_block: u32,
    /// The newest CUDA version that the driver supports, as (major, minor).
    pub driver: (u32, u32),
}

/// An open card with one stream. Clones share both.
#[derive(Clone)]
pub struct Gpu(Arc<Opened>);

struct Opened {
    stream: Arc<CudaStream>,
    properties: Properties,
    modules: Mutex<HashMap<Program, Module>>,
}

impl Gpu {
    /// The number of visible cards. Needs only the driver.
    pub fn count() -> Result<usize> {
        Library::Driver.require(DRIVER_SYMBOLS)?;
        match CudaContext::device_count() {
            Ok(count) => Ok(count as usize),
            Err(DriverError(sys::CUresult::CUDA_ERROR_NO_DEVICE)) => Ok(0),
            Err(error) => Err(Error::driver(error, Cause::Machine)),
        }
    }

    /// Opens the card of that index. Needs only the driver.
    pub fn open(index: usize) -> Result<Self> {
        let count = Self::count()?;
        if index >= count {
            return Err(Error::NoSuchDevice { index, count });
        }
        let open = || {
            let context = CudaContext::new(index)?;
            Ok(Opened {
                stream: context.new_stream()?,
                properties: properties(&context)?,
                modules: Mutex::default(),
            })
        };
        let opened = open().map_err(|error| Error::driver(error, Cause::Machine))?;
        Ok(Self(Arc::new(opened)))
    }

    /// What the card says of itself.
    pub fn properties(&self) -> &Properties {
        &self.0.properties
    }

    /// The device memory that is free now.
    pub fn free_bytes(&self) -> Result<usize> {
        Ok(self.stream().context().mem_get_info()?.0)
    }

    /// Compiles `program` for this card and loads it; a second call finds it loaded.
    pub(crate) fn load(&self, program: &Program) -> Result<Module> {
        let modules = self.0.modules.lock();
        let mut modules = modules.unwrap_or_else(PoisonError::into_inner);
        if let Some(module) = modules.get(program) {
            return Ok(module.clone());
        }
        let image = program.compile(self.properties().architecture)?;
        let module = Module::load(self, &image)?;
        modules.insert(program.clone(), module.clone());
        Ok(module)
    }

    /// Waits for everything queued so far, and reports its faults.
    pub fn synchronize(&self) -> Result<()> {
        Ok(self.stream().synchronize()?)
    }

    /// The stream, and through it the context, for calls that this module does not wrap.
    pub(crate) fn stream(&self) -> &Arc<CudaStream> {
        &self.0.stream
    }

    /// Makes the card current on this thread, as every raw call needs.
    pub(crate) fn bind(&self) -> Result<()> {
        Ok(self.stream().context().bind_to_thread()?)
    }
}

fn properties(context: &CudaContext) -> std::result::Result<Properties, DriverError> {
    let attribute = |which| context.attribute(which).map(|value| value as u32);
    let (major, minor) = context.compute_capability()?;
    let mut driver = 0;
    // SAFETY: the call writes one integer.
    unsafe { sys::cuDriverGetVersion(&mut driver) }.result()?;
    Ok(Properties {
        index: context.ordinal(),
        name: context.name()?,
        architecture: (major * 10 + minor) as u32,
        multiprocessors: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        memory_bytes: context.total_mem()?,
        // The clock is in kHz, and both its edges carry data.
        peak_bandwidth: 2e3
            * f64::from(attribute(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)?)
            * f64::from(attribute(Attribute::CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)? / 8),
        l2_bytes: attribute(Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)? as usize,
        shared_bytes_per_block: attribute(
            Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
        )?,
        driver: (driver as u32 / 1000, driver as u32 % 1000 / 10),
    })
}
