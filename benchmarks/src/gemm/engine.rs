//! Where a rank's products run, and the clock that times them.

use std::ops::Range;
use std::time::Duration;

use kernels::cpu::gemm::{Threads, Update, multiply};
use kernels::cuda::gemm::{ProfilerRange, Resident, Streamed, StreamingPlan, card_id};
use kernels::cuda::runtime::{Gpu, Stopwatch};
use kernels::dense::{MatMut, MatRef};
use kernels::gemm::{Extent, HostBuffer, Step};
use kernels::{Complex64, Scalar};
use measure::memory::human_size;
use measure::{Error, Result};
use rayon::prelude::*;

use super::layout::Layout;
use super::world::World;
use crate::harness::{Backend, by_host_clock};

/// Device memory that is left to cuBLAS for its workspace and code.
const CUBLAS_RESERVE_BYTES: usize = 512 << 20;

/// Where a rank's matrices are while it multiplies.
#[derive(Clone)]
pub(super) enum Residence {
    /// Also that of a rank that owns none of C, and only sends.
    Host,
    Card(Gpu),
    Streamed(Gpu, StreamingPlan),
}

impl Residence {
    /// For a rank that may keep at most `limit` bytes on its card.
    pub(super) fn choose<T>(
        backend: &Backend,
        world: &World,
        layout: &Layout,
        limit: usize,
    ) -> Result<Self> {
        match backend {
            Backend::Cpu => Ok(Self::Host),
            Backend::Cuda(gpu) => {
                Self::on_card::<T>(gpu, layout, device_budget(gpu, world)?.min(limit))
            }
        }
    }

    /// On the card if they fit `budget` bytes, and otherwise streamed through it.
    pub(super) fn on_card<T>(gpu: &Gpu, layout: &Layout, budget: usize) -> Result<Self> {
        let ([m, n], elements) = (layout.widths(), budget / size_of::<T>());
        if m * n == 0 {
            return Ok(Self::Host);
        }
        if layout.share_lens().iter().sum::<usize>() + layout.remote_len() <= elements {
            return Ok(Self::Card(gpu.clone()));
        }
        let k = layout.stages().map(|stage| stage.depth).max().unwrap_or(1);
        let plan =
            StreamingPlan::new(Extent { m, n, k }, layout.tile, elements).ok_or_else(|| {
                let [budget, least] = [budget, StreamingPlan::MIN_ELEMENTS * size_of::<T>()]
                    .map(|bytes| human_size(bytes as f64));
                Error::input(format!(
                    "{budget} of device memory is too little: streaming needs at least {least}"
                ))
            })?;
        Ok(Self::Streamed(gpu.clone(), plan))
    }

    pub(super) fn describe(&self) -> String {
        match self {
            Self::Host => "in host memory".into(),
            Self::Card(_) => "resident on the GPU".into(),
            Self::Streamed(_, plan) => {
                let Extent { m, n, k } = plan.block();
                format!("streamed in {m}x{n} blocks of C and panels {k} deep")
            }
        }
    }
}

/// The device memory that this rank may fill: its part of what is free on its card.
fn device_budget(gpu: &Gpu, world: &World) -> Result<usize> {
    let sharers = world.neighbours(card_id(gpu)?)?.len();
    let part = gpu.free_bytes()? / sharers;
    // No rank allocates until all have looked.
    world.barrier()?;
    Ok(part - CUBLAS_RESERVE_BYTES.min(part / 2))
}

enum Place<T> {
    Host,
    Card(Resident<T>),
    Streamed(Streamed<T>),
}

/// A rank's share of C, and what computes it.
pub(super) struct Engine<T> {
    place: Place<T>,
    shape: (usize, usize),
    /// Row-major, on the host.
    pub(super) c: HostBuffer<T>,
}

impl<T: Scalar> Engine<T> {
    /// Takes the rank's shares of A and B to where `residence` says.
    pub(super) fn new(residence: &Residence, layout: &Layout, [a, b]: [&[T]; 2]) -> Result<Self> {
        let shape = layout.widths().into();
        let mut c = host_buffer(layout.share_lens()[2])?;
        fill_with_nan(&mut c);
        let place = match residence {
            Residence::Host => Place::Host,
            Residence::Card(gpu) => {
                Place::Card(Resident::new(gpu, shape, a, b, layout.remote_depths())?)
            }
            Residence::Streamed(gpu, plan) => {
                c.pin(gpu)?;
                Place::Streamed(Streamed::new(gpu, shape, *plan)?)
            }
        };
        Ok(Self { place, shape, c })
    }

    pub(super) fn uses_the_cpu(&self) -> bool {
        matches!(self.place, Place::Host)
    }

    /// Computes or queues one step. On return its panels may be reused.
    pub(super) fn multiply(&mut self, step: Step<T>) -> Result<()> {
        let (m, n) = self.shape;
        match &mut self.place {
            _ if step.depth == 0 => {}
            Place::Host => {
                let operands = [step.a.values, step.b.values];
                self.multiply_on_host(operands, [0..m, 0..n, 0..step.depth], step.update);
            }
            Place::Card(resident) => resident.multiply(step)?,
            Place::Streamed(streamed) => streamed.multiply(step, &mut self.c)?,
        }
        Ok(())
    }

    /// One library call on the rows, columns and k of `block`, for a lone rank that does not stream.
    pub(super) fn call(
        &mut self,
        shares: [&[T]; 2],
        block: [Range<usize>; 3],
        update: Update,
    ) -> Result<()> {
        match &mut self.place {
            Place::Card(resident) => resident.multiply_block(block, update)?,
            _ => self.multiply_on_host(shares, block, update),
        }
        Ok(())
    }

    fn multiply_on_host(
        &mut self,
        [a, b]: [&[T]; 2],
        [rows, cols, ks]: [Range<usize>; 3],
        update: Update,
    ) {
        let (m, n) = self.shape;
        let a = MatRef::col_major(a, m, ks.end).block(rows.clone(), ks.clone());
        let b = MatRef::row_major(b, ks.end, n).block(ks, cols.clone());
        let mut c = MatMut::row_major(&mut self.c, m, n);
        multiply(c.block(rows, cols), update, a, b, Threads::All);
    }

    /// Makes sure that an element which the next product does not write is wrong.
    pub(super) fn poison(&mut self) -> Result<()> {
        match &mut self.place {
            Place::Card(resident) => resident.poison()?,
            Place::Host | Place::Streamed(_) => fill_with_nan(&mut self.c),
        }
        Ok(())
    }

    /// Waits for the product, and brings it to the host.
    pub(super) fn download(&mut self) -> Result<()> {
        if let Place::Card(resident) = &self.place {
            resident.read(&mut self.c)?;
        }
        Ok(())
    }
}

pub(super) fn host_buffer<T: Scalar>(len: usize) -> Result<HostBuffer<T>> {
    HostBuffer::zeros(len).map_err(|error| {
        let size = human_size(len as f64 * size_of::<T>() as f64);
        Error::machine(format!("cannot allocate {size} of host memory: {error}"))
    })
}

fn fill_with_nan<T: Scalar>(values: &mut [T]) {
    let nan = T::narrow(Complex64::new(f64::NAN, f64::NAN));
    values
        .par_chunks_mut(1 << 20)
        .for_each(|chunk| chunk.fill(nan));
}

/// Times work until the device has finished it: by events on a card, else by the host's clock.
pub(super) struct Clock(Option<Stopwatch>);

impl Clock {
    pub(super) fn new(backend: &Backend) -> Result<Self> {
        Ok(Self(match backend {
            Backend::Cpu => None,
            Backend::Cuda(gpu) => Some(Stopwatch::new(gpu)?),
        }))
    }

    pub(super) fn time(&self, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
        let Some(stopwatch) = &self.0 else {
            return by_host_clock(work);
        };
        stopwatch.start()?;
        work()?;
        Ok(stopwatch.stop()?)
    }
}

/// On a card, lets a profiler record until the range is dropped.
pub(super) fn profile(backend: &Backend) -> Result<Option<ProfilerRange>> {
    Ok(match backend {
        Backend::Cpu => None,
        Backend::Cuda(gpu) => Some(ProfilerRange::start(gpu)?),
    })
}
