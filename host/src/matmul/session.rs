//! A design loaded on a device, with buffers that are written and read as matrices.

use designs::{Layout, Problem, Shape};
use measure::Result;
use measure::device::Choice;
use measure::observer::Observer;
use verify::matrix::Matrix;

use super::plan::RunPlan;
use super::staging::Staging;
use crate::Design;
use crate::loaded::{Loaded, Placement};

pub(super) struct Session {
    pub(super) loaded: Loaded,
    pub(super) problem: Problem,
    staging: Staging,
}

impl Placement {
    /// Chooses the device for a product, and refuses a plan that cannot run there.
    pub(super) fn choose(
        &self,
        design: &Design,
        plan: &RunPlan,
        observer: &dyn Observer,
    ) -> Result<Choice> {
        let check = || plan.check(design, observer);
        self.choose_for(design, &plan.analysis, plan.is_forced(), observer, check)
    }
}

impl Session {
    /// Opens the device and loads the design. `host_bytes` is what the caller will allocate.
    pub(super) fn open(
        design: &Design,
        plan: &RunPlan,
        placement: &Placement,
        choice: Choice,
        host_bytes: f64,
    ) -> Result<Self> {
        let need = (host_bytes, &*format!("a {} product", plan.problem.shape));
        let buffers = plan.buffers.clone();
        Ok(Self {
            loaded: Loaded::open(design, &plan.analysis, buffers, (placement, choice), need)?,
            problem: plan.problem,
            staging: Staging::default(),
        })
    }

    /// Here and below, bytes are those of a row-major slice of the problem's type.
    pub(super) fn write_inputs(&mut self, a: &[u8], b: &[u8]) -> Result<()> {
        let Problem {
            shape, b_layout, ..
        } = self.problem;
        self.loaded.npu.write(self.loaded.buffers.a, 0, a)?;
        self.loaded.npu.write(
            self.loaded.buffers.b,
            0,
            self.staging.in_layout(b, (shape.k, shape.n), b_layout),
        )
    }

    pub(super) fn write_c(&mut self, c: &[u8]) -> Result<()> {
        let Problem {
            shape, c_layout, ..
        } = self.problem;
        self.loaded.npu.write(
            self.loaded.buffers.c,
            0,
            self.staging.in_layout(c, (shape.m, shape.n), c_layout),
        )
    }

    /// Here and in reading, a row-major C may be cut to its first rows.
    pub(super) fn clear_c(&mut self, rows: usize) -> Result<()> {
        let bytes = rows * self.problem.shape.n * self.problem.dtype_out.bytes();
        let zeros = self.staging.zeros(bytes);
        self.loaded.npu.write(self.loaded.buffers.c, 0, zeros)
    }

    pub(super) fn read_c_into(&mut self, c: &mut [u8]) -> Result<()> {
        let Shape { m, n, .. } = self.problem.shape;
        let mut read = |bytes: &mut [u8]| self.loaded.npu.read(self.loaded.buffers.c, 0, bytes);
        match self.problem.c_layout {
            Layout::RowMajor => read(c),
            Layout::ColumnMajor => self.staging.read_columns(c, (m, n), read),
        }
    }

    pub(super) fn read_c(&mut self) -> Result<Matrix> {
        let Shape { m, n, .. } = self.problem.shape;
        let mut c = Matrix::zeros(self.problem.dtype_out, m, n);
        self.read_c_into(c.bytes_mut())?;
        Ok(c)
    }
}
