//! One matrix on either back end, and the candidate that each kind makes of it.

use kernels::Scalar;
use kernels::cpu::spmv::{Split, multiply};
use kernels::csr::Csr;
use kernels::cuda::spmv::{Operands, Product, load_cusparse};
use measure::Result;
use measure::observer::Observer;
use measure::record::Work;

use super::kind::Kind;
use super::reference::poison;
use crate::harness::{Backend, Candidate, Entry, Harness};

/// What a kind turned out to be for this matrix.
pub(super) struct Prepared<'a, T> {
    /// Its case is x, and its output y.
    pub(super) entry: Entry<'a, &'a [T], Vec<T>>,
    pub(super) kernel: String,
    /// The size of the matrix in the kind's own layout, if it has one.
    pub(super) layout_bytes: Option<usize>,
}

/// Finds a missing cuSPARSE before the matrix is read, and keeps its loading out of any set-up.
pub(super) fn load_vendor(harness: Harness) -> Result<()> {
    match harness.backend {
        Backend::Cuda(gpu) => load_cusparse(gpu)?,
        Backend::Cpu => (harness.observer).notice("cuSPARSE needs a GPU, so only CPU kernels run"),
    }
    Ok(())
}

/// The bytes are those of CSR and both vectors, whatever a kind's layout moves.
pub(super) fn work_of<T: Scalar>(matrix: &Csr<T>) -> Work {
    let pattern = matrix.pattern();
    let flops_each = if T::PRECISION.is_complex() { 8 } else { 2 };
    let vectors = (pattern.rows() + pattern.cols()) * size_of::<T>();
    Work {
        flops: (flops_each * pattern.nnz()) as f64,
        bytes: matrix.bytes() as f64 + vectors as f64,
    }
}

/// The matrix in CSR, where the back end reads it.
pub(super) struct Placed<'a, T> {
    matrix: &'a Csr<T>,
    on_card: Option<Operands<'a, T>>,
}

impl<'a, T: Scalar> Placed<'a, T> {
    pub(super) fn new(backend: &Backend, matrix: &'a Csr<T>) -> Result<Self> {
        let on_card = match backend {
            Backend::Cpu => None,
            Backend::Cuda(gpu) => Some(Operands::new(gpu, matrix)?),
        };
        Ok(Self { matrix, on_card })
    }

    /// The time of a product that needs no set-up, in microseconds, where kinds have a set-up.
    pub(super) fn plain_csr_us(&self, x: &[T]) -> Result<Option<f64>> {
        let Some(operands) = &self.on_card else {
            return Ok(None);
        };
        operands.set_x(x)?;
        operands.poison_y()?;
        Ok(Some(operands.time_plain_csr()?.as_secs_f64() * 1e6))
    }

    /// Takes cuSPARSE's sliced ELL out of `kinds` if the matrix does not suit it, and says why.
    pub(super) fn drop_unfit(&self, kinds: &mut Vec<Kind>, observer: &dyn Observer) -> Result<()> {
        if let Some(operands) = &self.on_card
            && kinds.contains(&Kind::CUSPARSE_ELL)
            && let Some(obstacle) = operands.obstacle_to_ell()?
        {
            observer.notice(&format!("cuSPARSE's sliced ELL is not timed: {obstacle}"));
            kinds.retain(|&kind| kind != Kind::CUSPARSE_ELL);
        }
        Ok(())
    }

    /// Does all that `kind` needs before its first product. Its time is the set-up time.
    pub(super) fn prepare(&self, kind: Kind) -> Result<Prepared<'_, T>> {
        let (matrix, work) = (self.matrix, work_of(self.matrix));
        if let Some(operands) = &self.on_card {
            let product = operands.prepare(kind.strategy)?;
            return Ok(Prepared {
                kernel: product.describe(),
                layout_bytes: product.layout_bytes(),
                entry: Entry {
                    peer: kind.is_vendor(),
                    ..Entry::new(kind.name, work, OnCard { operands, product })
                },
            });
        }
        let split = (kind.on_cpu()).unwrap_or_else(|| Split::best_for(matrix.pattern()));
        let how = match split {
            Split::Serial => "one thread",
            Split::Rows => "equal rows for each thread",
            Split::Dynamic => "rows handed out",
            Split::MergePath => "merge-path",
        };
        let kernel = move |y: &mut [T], a: &Csr<T>, x: &[T]| multiply(y, a, x, split);
        Ok(on_cpu(
            kind,
            format!("CSR on the CPU, {how}"),
            matrix,
            kernel,
        ))
    }
}

/// A kind that computes y with `multiply`, which `kernel` describes.
pub(super) fn on_cpu<'a, T: Scalar>(
    kind: Kind,
    kernel: String,
    matrix: &'a Csr<T>,
    multiply: impl Fn(&mut [T], &Csr<T>, &[T]) + 'a,
) -> Prepared<'a, T> {
    let candidate = OnCpu {
        matrix,
        multiply,
        x: &[],
        y: Vec::new(),
    };
    Prepared {
        entry: Entry::new(kind.name, work_of(matrix), candidate),
        kernel,
        layout_bytes: None,
    }
}

struct OnCpu<'a, T, F> {
    matrix: &'a Csr<T>,
    multiply: F,
    x: &'a [T],
    y: Vec<T>,
}

impl<'a, T: Scalar, F: Fn(&mut [T], &Csr<T>, &[T])> Candidate for OnCpu<'a, T, F> {
    type Case = &'a [T];
    type Output = Vec<T>;

    fn reset(&mut self, x: &'a [T]) -> Result<()> {
        (self.x, self.y) = (x, vec![poison(); self.matrix.pattern().rows()]);
        Ok(())
    }

    fn call(&mut self) -> Result<()> {
        (self.multiply)(&mut self.y, self.matrix, self.x);
        Ok(())
    }

    fn output(&mut self) -> Result<Vec<T>> {
        Ok(std::mem::take(&mut self.y))
    }
}

struct OnCard<'a, T> {
    operands: &'a Operands<'a, T>,
    product: Product,
}

impl<'a, T: Scalar> Candidate for OnCard<'a, T> {
    type Case = &'a [T];
    type Output = Vec<T>;

    fn reset(&mut self, x: &[T]) -> Result<()> {
        self.operands.set_x(x)?;
        Ok(self.operands.poison_y()?)
    }

    fn call(&mut self) -> Result<()> {
        Ok(self.product.queue()?)
    }

    fn output(&mut self) -> Result<Vec<T>> {
        Ok(self.operands.y()?)
    }
}
