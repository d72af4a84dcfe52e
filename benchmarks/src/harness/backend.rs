//! Chooses between a CUDA card and the CPU, and says what was chosen.

use kernels::cuda::runtime::{Gpu, Library, nvrtc_version, sign_of_gpu};
use measure::device::{Choice, Request};
use measure::memory::human_size;
use measure::observer::Observer;
use measure::record::{DeviceInfo, DeviceKind};
use measure::{Result, device};
use serde::Serialize;

use super::processor;

/// Where a GPU benchmark runs.
#[derive(Clone)]
pub enum Backend {
    /// On all the processor's threads.
    Cpu,
    /// On a card.
    Cuda(Gpu),
}

/// What a back end tells of itself in the record.
#[derive(Serialize)]
#[serde(untagged)]
pub enum DeviceDetails {
    /// The processor.
    Cpu {
        /// The size of the thread pool.
        threads: usize,
    },
    /// A card.
    Cuda {
        /// Its number, as CUDA counts.
        index: usize,
        /// As in `9.0`.
        compute_capability: String,
        /// Its streaming multiprocessors.
        multiprocessors: u32,
        /// All its memory.
        memory_bytes: usize,
        /// Its last cache.
        l2_bytes: usize,
        /// The newest CUDA that the driver serves.
        cuda_driver: String,
    },
}

impl Backend {
    /// Applies the `--device` rule, and opens the card if that chooses one.
    pub fn open(request: Request, observer: &dyn Observer) -> Result<Self> {
        Self::open_nth(request, None, observer)
    }

    /// As [`Self::open`], but with no index in `request`, each `turn` takes the next card.
    pub(crate) fn open_nth(
        request: Request,
        turn: Option<usize>,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let choice = device::GPU.choose(request, || sign_of_gpu().is_some(), observer)?;
        let Choice::Hardware(index) = choice else {
            return Ok(Self::Cpu);
        };
        Ok(Self::Cuda(Gpu::open(match (request, turn) {
            (Request::Index(_), _) | (_, None) => index as usize,
            (_, Some(turn)) => turn % Gpu::count()?.max(1),
        })?))
    }

    /// The device, for the record.
    pub fn info(&self) -> DeviceInfo<DeviceDetails> {
        let Self::Cuda(gpu) = self else {
            let threads = rayon::current_num_threads();
            return DeviceInfo {
                kind: DeviceKind::Cpu,
                name: processor::name(),
                details: DeviceDetails::Cpu { threads },
            };
        };
        let card = gpu.properties();
        DeviceInfo {
            kind: DeviceKind::Cuda,
            name: card.name.clone(),
            details: DeviceDetails::Cuda {
                index: card.index,
                compute_capability: capability(card.architecture),
                multiprocessors: card.multiprocessors,
                memory_bytes: card.memory_bytes,
                l2_bytes: card.l2_bytes,
                cuda_driver: dotted(card.driver),
            },
        }
    }

    /// Fails if `bytes` more do not fit the card. On the CPU that is [`measure::memory::require`]'s job.
    pub(crate) fn require(&self, bytes: f64, what: &str) -> Result<()> {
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
