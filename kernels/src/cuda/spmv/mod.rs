//! y = A x on the card: kernels that read CSR, three layouts of our own, and cuSPARSE.

mod auto;
mod bundles;
mod carries;
mod csr;
mod ell;
mod method;
mod panels;
mod slices;
#[cfg(test)]
mod tests;
mod vendor;

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use super::runtime::{Gpu, Program, Result};
use crate::csr::Csr;
use crate::spmv::Strategy;
use crate::{Precision, Scalar};
use method::{CardMatrix, Method};

/// Joins source files, keeping their names in the compiler's messages.
macro_rules! sources {
    ($($file:literal),*) => {
        concat!($("#line 1 \"", $file, "\"\n", include_str!($file)),*)
    };
}

fn program(precision: Precision) -> Program {
    let source = sources!(
        "stream.cuh",
        "scan.cu",
        "carries.cu",
        "pieces.cuh",
        "csr.cu",
        "ell.cu",
        "slices/slice.cuh",
        "slices/key_set.cuh",
        "slices/diagonals.cu",
        "slices/cut.cu",
        "slices/build.cu",
        "slices/kernel.cu",
        "bundles/kernel.cu",
        "bundles/build.cu",
        "panels/panel.cuh",
        "panels/build.cu",
        "panels/kernel.cu"
    );
    Program::new("spmv", source, precision)
        .define("SCAN_THREADS", method::SCAN_THREADS)
        .define("MERGE_THREADS", csr::MERGE_THREADS)
        .define("MERGE_STEPS", csr::MERGE_STEPS)
        .define("SLICE_THREADS", slices::THREADS)
        .define("BUILD_THREADS", method::BUILD_THREADS)
        .define("WINDOW", method::WINDOW)
        .define("MAX_ENTRIES", slices::Limits::LONGEST.entries)
        .define("BUNDLE_THREADS", bundles::THREADS)
        .define("PANEL_THREADS", panels::THREADS)
        .define("SEGMENT_BITS", panels::SEGMENT_BITS)
}

/// The driver loads a kernel when it is first named, which like compiling is no part of set-up.
const LOADED_EARLY: [&str; 13] = [
    "scan",
    "add_carries",
    "count_slices",
    "cut_slices",
    "measure_slices",
    "fill_slices",
    "slices",
    "cut_bundles",
    "fill_bundles",
    "count_columns",
    "group_columns",
    "fill_panels",
    "panels",
];

/// A CSR matrix on the card, with its two vectors.
pub struct Operands<'a, T> {
    matrix: &'a Csr<T>,
    on: Rc<CardMatrix>,
}

impl<'a, T: Scalar> Operands<'a, T> {
    /// Compiles the kernels and uploads `matrix`. x starts as zeros.
    pub fn new(gpu: &Gpu, matrix: &'a Csr<T>) -> Result<Self> {
        let (offsets, columns, values) = matrix.arrays();
        let vector = |len| gpu.zeros(len * size_of::<T>() / 4).map(RefCell::new);
        let module = gpu.load(&program(T::PRECISION))?;
        for name in bundles::kernel_names().chain(LOADED_EARLY.map(String::from)) {
            module.kernel(&name)?;
        }
        let on = Rc::new(CardMatrix {
            gpu: gpu.clone(),
            module,
            precision: T::PRECISION,
            offsets: gpu.upload(offsets)?,
            columns: gpu.upload(columns)?,
            values: gpu.upload(bytemuck::cast_slice(values))?,
            x: vector(matrix.pattern().cols())?,
            y: vector(matrix.pattern().rows())?,
        });
        Ok(Self { matrix, on })
    }

    /// Sets x, which must be finite: the layouts pad with zeros, and multiply those too.
    ///
    /// # Panics
    /// If its length is not the number of columns.
    pub fn set_x(&self, x: &[T]) -> Result<()> {
        assert_eq!(x.len(), self.matrix.pattern().cols());
        self.on.x.borrow_mut().write(0, bytemuck::cast_slice(x))
    }

    /// Sets every bit of y, which makes it NaN.
    pub fn poison_y(&self) -> Result<()> {
        self.on.y.borrow_mut().poison()
    }

    /// Waits for the queued products, and returns y.
    pub fn y(&self) -> Result<Vec<T>> {
        let mut y = bytemuck::zeroed_vec(self.matrix.pattern().rows());
        (self.on.y.borrow()).read(0, bytemuck::cast_slice_mut(&mut y))?;
        Ok(y)
    }

    /// The time of the faster of two kernels that need no layout, from a short trial.
    pub fn time_plain_csr(&self) -> Result<Duration> {
        auto::time_plain_csr(&self.on, self.matrix.pattern())
    }

    /// Why cuSPARSE's sliced ELL cannot be timed on this matrix, if it cannot.
    pub fn obstacle_to_ell(&self) -> Result<Option<String>> {
        ell::obstacle(&self.on, self.matrix.pattern())
    }

    /// Does all that `kind` needs before its first product, and waits for it.
    pub fn prepare(&self, kind: Strategy) -> Result<Product> {
        let method = auto::prepare(&self.on, self.matrix.pattern(), kind)?;
        self.on.gpu.synchronize()?;
        let on = self.on.clone();
        Ok(Product { method, on })
    }
}

/// Loads cuSPARSE, so that a missing library is found early and loading is no part of set-up.
pub fn load_cusparse(gpu: &Gpu) -> Result<()> {
    vendor::open(gpu).map(drop)
}

/// One kind, ready to multiply the [`Operands`] that prepared it.
pub struct Product {
    method: Box<dyn Method>,
    on: Rc<CardMatrix>,
}

impl Product {
    /// The kernel and layout that run.
    pub fn describe(&self) -> String {
        self.method.describe()
    }

    /// The size of the matrix in the kind's own layout, or `None` if it reads CSR.
    pub fn layout_bytes(&self) -> Option<usize> {
        self.method.layout_bytes()
    }

    /// Queues y = A x.
    pub fn queue(&mut self) -> Result<()> {
        self.on.queue(&mut *self.method)
    }
}
