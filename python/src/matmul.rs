//! A loaded design.

use std::sync::{Mutex, MutexGuard, PoisonError};

use host::run::Judge;
use host::{Device, Usage};
use pyo3::prelude::*;

use crate::array::{Array, with_type};
use crate::call::detached;
use crate::options::Loading;

#[pyclass(frozen, module = "npu_matmul._native")]
pub(crate) struct Matmul {
    /// Never waited for: the package's threads queue at a lock of Python's, which Ctrl-C can leave.
    loaded: Mutex<host::Matmul>,
    pub(crate) judge: Judge,
    #[pyo3(get)]
    shape: (usize, usize, usize),
    #[pyo3(get)]
    dtypes: (String, String),
    #[pyo3(get)]
    device: &'static str,
}

#[pyclass(frozen, module = "npu_matmul._native")]
pub(crate) struct BoundB(host::BoundB);

/// The launches, the share of padding, and the seconds.
type UsageTuple = (u64, f64, f64);

#[pymethods]
impl Matmul {
    #[new]
    fn new(py: Python, loading: Loading) -> PyResult<Self> {
        detached(py, || {
            let options = loading.options()?;
            let loaded = host::Matmul::load(&loading.design()?, &options)?;
            let (input, output) = loaded.types();
            Ok(Self {
                judge: loaded.judge(),
                shape: loaded.sizes(),
                dtypes: (input.to_string(), output.to_string()),
                device: match loaded.device() {
                    Device::Simulator => "sim",
                    _ => "npu",
                },
                loaded: loaded.into(),
            })
        })
    }

    /// The warnings so far, but for the first `seen`.
    fn warnings(&self, seen: usize) -> Vec<String> {
        self.loaded()
            .warnings()
            .iter()
            .skip(seen)
            .cloned()
            .collect()
    }

    fn product(&self, py: Python, a: Array, b: Array, mut c: Array) -> PyResult<UsageTuple> {
        detached(py, || {
            let (a, b) = (a.view()?, b.view()?);
            with_type!(c.dtype, T => self.loaded().product(&a, &b, c.result::<T>()?)).map(tuple)
        })
    }

    fn bind(&self, py: Python, b: Array) -> PyResult<BoundB> {
        detached(py, || self.loaded().bind(&b.view()?).map(BoundB))
    }

    fn product_bound(
        &self,
        py: Python,
        a: Array,
        b: &BoundB,
        mut c: Array,
    ) -> PyResult<UsageTuple> {
        detached(py, || {
            let (a, mut loaded) = (a.view()?, self.loaded());
            with_type!(c.dtype, T => loaded.product_bound(&a, &b.0, c.result::<T>()?)).map(tuple)
        })
    }
}

impl Matmul {
    fn loaded(&self) -> MutexGuard<'_, host::Matmul> {
        self.loaded.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn tuple(usage: Usage) -> UsageTuple {
    (usage.launches, usage.padding, usage.elapsed.as_secs_f64())
}
