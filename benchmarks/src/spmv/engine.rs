//! One matrix on either back end, behind the few calls that timing and checking need.

use std::borrow::Cow;

use kernels::Scalar;
use kernels::cpu::spmv::{Split, multiply};
use kernels::csr::Csr;
use kernels::cuda::runtime::Gpu;
use kernels::cuda::spmv::{Operands, Product};
use measure::Result;

use super::Kind;
use super::reference::poison;

/// What a kind turned out to be for this matrix.
pub(super) struct Prepared {
    pub(super) kernel: String,
    /// The size of the matrix in the kind's own layout, if it has one.
    pub(super) layout_bytes: Option<usize>,
}

pub(super) trait Engine<T: Scalar> {
    /// Makes `kind` the one that multiplies. Its time is the set-up time.
    fn prepare(&mut self, kind: Kind) -> Result<Prepared>;
    /// Frees what the prepared kind holds.
    fn release(&mut self) {}
    /// Sets x, and poisons y.
    fn load(&mut self, x: &[T]) -> Result<()>;
    /// Computes y, or on a GPU queues that.
    fn multiply(&mut self) -> Result<()>;
    fn y(&self) -> Result<Cow<'_, [T]>>;
    /// The time of a product that needs no set-up, in microseconds, where kinds have a set-up.
    fn plain_csr_us(&mut self) -> Result<Option<f64>> {
        Ok(None)
    }
}

pub(super) struct OnCpu<'a, T> {
    matrix: &'a Csr<T>,
    split: Split,
    x: Vec<T>,
    y: Vec<T>,
}

impl<'a, T: Scalar> OnCpu<'a, T> {
    pub(super) fn new(matrix: &'a Csr<T>) -> Self {
        Self {
            matrix,
            split: Split::Serial,
            x: bytemuck::zeroed_vec(matrix.pattern().cols()),
            y: bytemuck::zeroed_vec(matrix.pattern().rows()),
        }
    }
}

impl<T: Scalar> Engine<T> for OnCpu<'_, T> {
    fn prepare(&mut self, kind: Kind) -> Result<Prepared> {
        self.split = (kind.on_cpu()).unwrap_or_else(|| Split::best_for(self.matrix.pattern()));
        let how = match self.split {
            Split::Serial => "one thread",
            Split::Rows => "equal rows for each thread",
            Split::Dynamic => "rows handed out",
            Split::MergePath => "merge-path",
        };
        Ok(Prepared {
            kernel: format!("CSR on the CPU, {how}"),
            layout_bytes: None,
        })
    }

    fn load(&mut self, x: &[T]) -> Result<()> {
        self.x.copy_from_slice(x);
        self.y.fill(poison());
        Ok(())
    }

    fn multiply(&mut self) -> Result<()> {
        multiply(&mut self.y, self.matrix, &self.x, self.split);
        Ok(())
    }

    fn y(&self) -> Result<Cow<'_, [T]>> {
        Ok(Cow::Borrowed(&self.y))
    }
}

pub(super) struct OnGpu<'a, T> {
    operands: Operands<'a, T>,
    product: Option<Product>,
}

impl<'a, T: Scalar> OnGpu<'a, T> {
    pub(super) fn new(gpu: &Gpu, matrix: &'a Csr<T>) -> Result<Self> {
        Ok(Self {
            operands: Operands::new(gpu, matrix)?,
            product: None,
        })
    }
}

impl<T: Scalar> Engine<T> for OnGpu<'_, T> {
    fn prepare(&mut self, kind: Kind) -> Result<Prepared> {
        let product = self.product.insert(self.operands.prepare(kind.on_gpu)?);
        Ok(Prepared {
            kernel: product.describe(),
            layout_bytes: product.layout_bytes(),
        })
    }

    fn release(&mut self) {
        self.product = None;
    }

    fn load(&mut self, x: &[T]) -> Result<()> {
        self.operands.set_x(x)?;
        Ok(self.operands.poison_y()?)
    }

    fn multiply(&mut self) -> Result<()> {
        Ok(self.product.as_mut().expect("a kind is prepared").queue()?)
    }

    fn y(&self) -> Result<Cow<'_, [T]>> {
        Ok(Cow::Owned(self.operands.y()?))
    }

    fn plain_csr_us(&mut self) -> Result<Option<f64>> {
        Ok(Some(self.operands.time_plain_csr()?.as_secs_f64() * 1e6))
    }
}
