//! The library's front door: load a design once, then multiply slices.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytemuck::{cast_slice, cast_slice_mut};
use designs::{Dtype, Shape};
use measure::device::{Choice, Request};
use measure::observer::Observer;
use measure::record::DeviceKind;
use measure::{Error, Result};
use verify::matrix::Element;

use super::plan::{Given, RunPlan};
use super::session::{Placement, Session};
use crate::Design;
use crate::npu::Launch;
use crate::npu::{Cores, Simulated};

/// Where a design runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The first NPU if the machine shows any sign of one, and otherwise the simulator, but not
    /// while the variable `CI` is set. A generated design always goes to the simulator.
    #[default]
    Auto,
    /// The NPU of this index, through XRT.
    Npu(u32),
    /// The built-in simulator.
    Simulator,
}

/// How to load a design. By default, sizes and types come from the design itself.
#[derive(Clone, Debug, Default)]
pub struct Options {
    device: Device,
    timeout: Option<Duration>,
    cores: Cores,
    given: Given,
    cancel: Arc<AtomicBool>,
}

impl Options {
    /// Sets where the design runs.
    #[must_use]
    pub fn device(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// Sets what runs in the simulator's cores. An NPU ignores it.
    #[must_use]
    pub fn cores(self, cores: Cores) -> Self {
        Self { cores, ..self }
    }

    /// Bounds each launch. The default is 10 s on an NPU and an hour in the simulator.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self {
            timeout: Some(timeout),
            ..self
        }
    }

    /// States M, K and N, for a design that does not show them.
    #[must_use]
    pub fn sizes(mut self, m: usize, k: usize, n: usize) -> Self {
        (self.given.m, self.given.k, self.given.n) = (Some(m), Some(k), Some(n));
        self
    }

    /// States the element types, for a design that does not show them.
    #[must_use]
    pub fn types<In: Element, Out: Element>(mut self) -> Self {
        self.given.declared.dtype_in = Some(In::DTYPE);
        self.given.declared.dtype_out = Some(Out::DTYPE);
        self
    }

    /// Loads the design even if the stated sizes or types contradict it, or if it is a generated
    /// one and the device is an NPU.
    #[must_use]
    pub fn force(mut self, force: bool) -> Self {
        self.given.force = force;
        self
    }

    /// Lets another thread or a signal handler stop [`Matmul::multiply`]: while `flag` is set, it
    /// fails with [`ErrorKind::Interrupted`](crate::ErrorKind::Interrupted). An NPU may go on with
    /// a launch that was left in this way, so load the design again before the next.
    #[must_use]
    pub fn cancel_flag(self, flag: Arc<AtomicBool>) -> Self {
        Self {
            cancel: flag,
            ..self
        }
    }
}

/// A design loaded on a device, ready to multiply any number of times.
pub struct Matmul {
    session: Session,
    choice: Choice,
    warnings: Vec<String>,
    cancel: Cancel,
}

impl Matmul {
    /// Opens the device, loads `design` and allocates its buffers.
    pub fn load(design: &Design, options: &Options) -> Result<Self> {
        let device = match options.device {
            Device::Auto => Request::Auto,
            Device::Npu(index) => Request::Index(index),
            Device::Simulator => Request::Kind(DeviceKind::Sim),
        };
        let placement = Placement {
            device,
            timeout: options.timeout,
            simulated: Simulated {
                cores: options.cores,
                ..Simulated::default()
            },
        };
        let plan = RunPlan::new(design, &options.given);
        let warnings = Warnings::default();
        let choice = placement.choose(design, &plan, &warnings)?;
        Ok(Self {
            session: Session::open(design, &plan, &placement, choice, 0.0)?,
            choice,
            warnings: warnings
                .0
                .into_inner()
                .unwrap_or_else(PoisonError::into_inner),
            cancel: Cancel(options.cancel.clone()),
        })
    }

    /// What puts this design's products in doubt, such as a launch that can end before C is
    /// complete. Show them to the user: the library prints nothing.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// M, K and N: A is M x K, B is K x N and C is M x N.
    pub fn sizes(&self) -> (usize, usize, usize) {
        let Shape { m, k, n } = self.session.problem.shape;
        (m, k, n)
    }

    /// The device in use, which is never [`Device::Auto`].
    pub fn device(&self) -> Device {
        match self.choice {
            Choice::Hardware(index) => Device::Npu(index),
            Choice::Software => Device::Simulator,
        }
    }

    /// Sets `c` to `a` times `b` as the design computes it, and returns the time of the launch
    /// alone. All three are row-major, whatever layout the design uses. The result is not verified.
    pub fn multiply<In: Element, Out: Element>(
        &mut self,
        a: &[In],
        b: &[In],
        c: &mut [Out],
    ) -> Result<Duration> {
        let (m, k, n) = self.sizes();
        let problem = self.session.problem;
        check_slice("A", a, problem.dtype_in, (m, k))?;
        check_slice("B", b, problem.dtype_in, (k, n))?;
        check_slice("C", c, problem.dtype_out, (m, n))?;
        self.cancel.checkpoint()?;
        self.session.write_inputs(cast_slice(a), cast_slice(b))?;
        // As the C++ host does; a design may accumulate into C, or leave part of it unwritten.
        self.session.clear_c()?;
        match self.session.launch(&self.cancel)? {
            Launch::Completed(elapsed) => {
                self.session.read_c_into(cast_slice_mut(c))?;
                Ok(elapsed)
            }
            Launch::Unfinished(launch) => Err(launch.to_error()),
        }
    }
}

impl fmt::Debug for Matmul {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Matmul")
            .field("sizes", &self.sizes())
            .field("device", &self.device())
            .finish_non_exhaustive()
    }
}

#[derive(Default)]
struct Warnings(Mutex<Vec<String>>);

impl Observer for Warnings {
    fn warn(&self, text: &str) {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(text.into());
    }
}

struct Cancel(Arc<AtomicBool>);

impl Observer for Cancel {
    fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

fn check_slice<T: Element>(
    name: &str,
    values: &[T],
    dtype: Dtype,
    (rows, cols): (usize, usize),
) -> Result<()> {
    if T::DTYPE == dtype && values.len() == rows * cols {
        return Ok(());
    }
    Err(Error::input(format!(
        "{name} has {} elements of {}, but the design takes {rows} x {cols} of {dtype}",
        values.len(),
        T::DTYPE
    )))
}
