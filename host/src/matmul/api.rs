//! The library's front door: load a design once, then multiply slices.

use std::fmt;
use std::time::Duration;

use designs::{Dtype, Shape};
use measure::device::{Choice, Request};
use measure::record::DeviceKind;
use measure::{Error, Result};
use verify::matrix::{Element, Matrix};

use super::plan::{Given, Plan};
use super::session::{Placement, Session};
use crate::Design;
use crate::npu::Launch;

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
    given: Given,
}

impl Options {
    /// Sets where the design runs.
    #[must_use]
    pub fn device(self, device: Device) -> Self {
        Self { device, ..self }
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
}

/// A design loaded on a device, ready to multiply any number of times.
pub struct Matmul {
    session: Session,
    choice: Choice,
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
            fault: None,
        };
        let plan = Plan::new(design, &options.given);
        let choice = placement.choose(design, &plan, &())?;
        Ok(Self {
            session: Session::open(design, &plan, &placement, choice, 0.0)?,
            choice,
        })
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
        self.session.write_inputs(
            &Matrix::new(m, k, a.to_vec()),
            &Matrix::new(k, n, b.to_vec()),
        )?;
        // As the C++ host does; a design may accumulate into C, or leave part of it unwritten.
        self.session.write_c(&Matrix::zeros(Out::DTYPE, m, n))?;
        match self.session.launch()? {
            Launch::Completed(elapsed) => {
                bytemuck::cast_slice_mut(c).copy_from_slice(self.session.read_c()?.bytes());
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
