//! The library's front door: load a design once, then multiply slices.

use std::fmt;
use std::time::Duration;

use bytemuck::{cast_slice, cast_slice_mut};
use designs::{Dtype, Shape};
use measure::observer::Observer;
use measure::{Error, Result};
use verify::matrix::Element;

use super::options::{Cancel, Device, Options, Warnings};
use super::plan::RunPlan;
use super::session::Session;
use crate::Design;
use crate::npu::Launch;

/// A design loaded on a device, ready to multiply any number of times.
pub struct Matmul {
    session: Session,
    device: Device,
    warnings: Vec<String>,
    cancel: Cancel,
}

impl Matmul {
    /// Opens the device, loads `design` and allocates its buffers.
    pub fn load(design: &Design, options: &Options) -> Result<Self> {
        let placement = options.placement();
        let plan = RunPlan::new(design, &options.given);
        let warnings = Warnings::default();
        let choice = placement.choose(design, &plan, &warnings)?;
        Ok(Self {
            session: Session::open(design, &plan, &placement, choice, 0.0)?,
            device: choice.into(),
            warnings: warnings.into_list(),
            cancel: options.cancel.clone(),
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
        self.device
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
        match self.session.loaded.launch(&self.cancel)? {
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
