//! The library's front door: load a design once, then multiply.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytemuck::{cast_slice, cast_slice_mut};
use designs::{Dtype, Shape};
use measure::observer::Observer;
use measure::{Error, Result};
use verify::matrix::Element;

use super::element_type::ElementType;
use super::fit::{Blocks, BoundB, Right, Start, Usage, View};
use super::options::{Caller, Cancel, Device, Options};
use super::plan::RunPlan;
use super::session::Session;
use super::verdict::{Judge, Verdict};
use crate::Design;
use crate::npu::Launch;
use crate::raw::{Launched, RawPlan};

/// A design loaded on a device, ready to multiply any number of times.
pub struct Matmul {
    pub(super) session: Session,
    blocks: Blocks,
    plan: Arc<RunPlan>,
    raw: RawPlan,
    device: Device,
    warnings: Vec<String>,
    cancel: Cancel,
}

impl Matmul {
    /// Opens the device, loads `design` and allocates its buffers.
    pub fn load(design: &Design, options: &Options) -> Result<Self> {
        let placement = options.placement();
        let plan = RunPlan::new(design, &options.given);
        let (cancel, mut warnings) = (options.cancel.while_loading(), Vec::new());
        let choice = placement.choose(design, &plan, &Caller::new(&cancel, &mut warnings))?;
        Ok(Self {
            session: Session::open(design, &plan, &placement, choice, 0.0)?,
            blocks: Blocks::new(),
            raw: RawPlan::of(plan.analysis.clone(), plan.is_forced()),
            plan: plan.into(),
            device: choice.into(),
            warnings,
            cancel: options.cancel.clone(),
        })
    }

    /// What puts this design's products in doubt, such as a launch that can end before C is
    /// complete. Show them to the user: the library prints nothing. A launch may add to them.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// M, K and N of one launch: A is M x K, B is K x N and C is M x N.
    pub fn sizes(&self) -> (usize, usize, usize) {
        let Shape { m, k, n } = self.session.problem.shape;
        (m, k, n)
    }

    /// The type of A and B, and that of C.
    pub fn types(&self) -> (ElementType, ElementType) {
        let problem = self.session.problem;
        [problem.dtype_in, problem.dtype_out]
            .map(ElementType::from_dtype)
            .into()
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
        let caller = Caller::new(&self.cancel, &mut self.warnings);
        caller.checkpoint()?;
        self.session.write_inputs(cast_slice(a), cast_slice(b))?;
        // As the C++ host does; a design may accumulate into C, or leave part of it unwritten.
        self.session.clear_c(m)?;
        match self.session.loaded.launch(&caller)? {
            Launch::Completed(elapsed) => {
                self.session.read_c_into(cast_slice_mut(c))?;
                Ok(elapsed)
            }
            Launch::Unfinished(launch) => Err(launch.to_error()),
        }
    }

    /// Sets the row-major `c` to `a` times `b`, of any sizes. The result is not verified.
    ///
    /// The operands are padded with zeros and cut into blocks of the design's shape. Blocks along
    /// K are summed on the host in a wider type and narrowed once: floats to the nearest, integers
    /// by wrapping. `a` may have leading dimensions, and its matrices then share launches; `b` is
    /// one matrix, or has the same leading dimensions.
    pub fn product<Out: Element>(&mut self, a: &View, b: &View, c: &mut [Out]) -> Result<Usage> {
        self.multiply_blocks(a, Right::View(b), c)
    }

    /// Copies `b`, one matrix of any size, to the device, for [`Self::product_bound`]. Any number
    /// may be bound at once.
    pub fn bind(&mut self, b: &View) -> Result<BoundB> {
        let caller = Caller::new(&self.cancel, &mut self.warnings);
        self.blocks.bind(&mut self.session, b, &caller)
    }

    /// As [`Self::product`], with a `b` that is on the device already and is not written again.
    pub fn product_bound<Out: Element>(
        &mut self,
        a: &View,
        b: &BoundB,
        c: &mut [Out],
    ) -> Result<Usage> {
        self.multiply_blocks(a, Right::Bound(b), c)
    }

    fn multiply_blocks<Out: Element>(
        &mut self,
        a: &View,
        b: Right,
        c: &mut [Out],
    ) -> Result<Usage> {
        let (session, c) = (&mut self.session, (cast_slice_mut(c), Out::DTYPE));
        let caller = Caller::new(&self.cancel, &mut self.warnings);
        self.blocks
            .multiply(session, (a, b), c, Start::Zeros, &caller)?
            .map_err(|launch| launch.to_error())
    }

    /// Launches once on raw bytes, in the design's own layouts, as
    /// [`Launcher::launch`](crate::Launcher::launch) does.
    pub fn launch(&mut self, inputs: &[(usize, &[u8])]) -> Result<Launched> {
        let caller = Caller::new(&self.cancel, &mut self.warnings);
        (self.raw).launch_once(&mut self.session.loaded, inputs, &caller)
    }

    /// Judges whether `c` is `a` times `b` as this design may compute it, and diagnoses it if not.
    /// It runs on the CPU, and checks as the `npu-matmul` command does.
    pub fn verify(&self, a: &View, b: &View, c: &View) -> Result<Verdict> {
        self.judge().verify(a, b, c)
    }

    /// What [`Self::verify`] needs, for use on another thread.
    #[doc(hidden)]
    pub fn judge(&self) -> Judge {
        Judge::of_design(&self.plan)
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
