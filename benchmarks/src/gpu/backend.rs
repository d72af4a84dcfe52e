//! Chooses between a CUDA card and the CPU, and says what was chosen.

use kernels::cuda::runtime::{Gpu, Library, nvrtc_version, sign_of_gpu};
use measure::device::{Choice, Request};
use measure::memory::human_size;
use measure::observer::Observer;
use measure::record::{DeviceInfo, DeviceKind};
use measure::{Result, device};

use super::processor;

/// Where a GPU benchmark runs.
#[derive(Clone)]
pub enum Backend {
    Cpu,
    Cuda(Gpu),
}

impl Backend {
    /// Applies the `--device` rule, and opens the card if that chooses one.
    pub fn open(request: Request, observer: &dyn Observer) -> Result<Self> {
        match device::GPU.choose(request, || sign_of_gpu().is_some(), observer)? {
            Choice::Hardware(index) => Ok(Self::Cuda(Gpu::open(index as usize)?)),
            Choice::Software => Ok(Self::Cpu),
        }
    }

    /// The device, for the record.
    pub fn info(&self) -> DeviceInfo {
        let Self::Cuda(gpu) = self else {
            let mut info = <DeviceInfo>::new(DeviceKind::Cpu, processor::name());
            info.details.set("threads", rayon::current_num_threads());
            return info;
        };
        let card = gpu.properties();
        let mut info = <DeviceInfo>::new(DeviceKind::Cuda, &card.name);
        info.details
            .set("index", card.index)
            .set("compute_capability", capability(card.architecture))
            .set("multiprocessors", card.multiprocessors)
            .set("memory_bytes", card.memory_bytes)
            .set("l2_bytes", card.l2_bytes)
            .set("cuda_driver", dotted(card.driver));
        info
    }

    /// Fails if `bytes` more do not fit the card. On the CPU that is [`measure::memory::require`]'s job.
    pub fn require(&self, bytes: f64, what: &str) -> Result<()> {
        if let Self::Cuda(gpu) = self {
            let free = gpu.free_bytes()?;
            if bytes > free as f64 {
                return Err(kernels::cuda::runtime::too_large(what, bytes, free));
            }
        }
        Ok(())
    }
}

/// What the machine has for the GPU benchmarks: each part by name, with a description or the
/// error that using it would give. Empty if there is no sign of a GPU.
pub fn describe() -> Vec<(String, Result<String>)> {
    if sign_of_gpu().is_none() {
        return Vec::new();
    }
    let card = |index| {
        let gpu = Gpu::open(index)?;
        let card = gpu.properties();
        Ok(format!(
            "{}, compute capability {}, {}, driver for CUDA {}",
            card.name,
            capability(card.architecture),
            human_size(card.memory_bytes as f64),
            dotted(card.driver)
        ))
    };
    // With no card to show, opening the first one says why.
    let cards = Gpu::count().unwrap_or(0).max(1);
    let mut parts: Vec<_> = (0..cards).map(|i| (format!("GPU {i}"), card(i))).collect();
    parts.push((
        "NVRTC".into(),
        nvrtc_version().map(dotted).map_err(Into::into),
    ));
    for library in [Library::Cublas, Library::Cusparse] {
        let found = library.require(&[]).map(|()| "found".into());
        parts.push((library.to_string(), found.map_err(Into::into)));
    }
    parts
}

fn capability(architecture: u32) -> String {
    dotted((architecture / 10, architecture % 10))
}

fn dotted((major, minor): (u32, u32)) -> String {
    format!("{major}.{minor}")
}
