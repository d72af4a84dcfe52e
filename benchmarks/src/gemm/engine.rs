//! Where a rank's products run, and the clock that times them.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

use kernels::cpu::gemm::{Threads, Update, multiply};
use kernels::cpu::residues;
use kernels::cuda::gemm::{ProfilerRange, Resident, Streamed};
use kernels::cuda::runtime::Stopwatch;
use kernels::dense::{MatMut, MatRef};
use kernels::gemm::{Choice, HostBuffer, Method, Step};
use kernels::{Complex64, Scalar};
use measure::memory::human_size;
use measure::{Error, Result};
use rayon::prelude::*;

use super::layout::Layout;
use super::residence::Residence;
use crate::harness::{Backend, by_host_clock};

enum Place<T> {
    Host(Method, BTreeSet<Choice>),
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
            Residence::Host(method) => Place::Host(*method, BTreeSet::new()),
            Residence::Card(gpu, workspace) => Place::Card(Resident::new(
                gpu,
                shape,
                a,
                b,
                layout.remote_depths(),
                *workspace,
            )?),
            Residence::Streamed(gpu, plan, workspace) => {
                c.pin(gpu)?;
                Place::Streamed(Streamed::new(gpu, shape, *plan, *workspace)?)
            }
        };
        Ok(Self { place, shape, c })
    }

    pub(super) fn uses_the_cpu(&self) -> bool {
        matches!(self.place, Place::Host(..))
    }

    /// Each way in which a step has been multiplied.
    pub(super) fn choices(&self) -> &BTreeSet<Choice> {
        match &self.place {
            Place::Host(_, choices) => choices,
            Place::Card(resident) => resident.choices(),
            Place::Streamed(streamed) => streamed.choices(),
        }
    }

    /// Computes or queues one step. On return its panels may be reused.
    pub(super) fn multiply(&mut self, step: Step<T>) -> Result<()> {
        let (m, n) = self.shape;
        match &mut self.place {
            _ if step.depth == 0 => {}
            Place::Host(method, choices) => {
                let a = MatRef::col_major(step.a.values, m, step.depth);
                let b = MatRef::row_major(step.b.values, step.depth, n);
                let c = MatMut::row_major(&mut self.c, m, n);
                choices.insert(residues::multiply(*method, c, step.update, a, b));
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
            Place::Host(..) | Place::Streamed(_) => fill_with_nan(&mut self.c),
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
