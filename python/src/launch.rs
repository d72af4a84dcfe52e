//! One launch of any design, on bytes.

use host::Launcher;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyByteArray;

use crate::call::detached;
use crate::options::Loading;

type Written<'py> = Vec<(usize, Bound<'py, PyByteArray>)>;

/// Returns the buffers that the design writes, and the warnings.
#[pyfunction]
pub(crate) fn launch(
    py: Python<'_>,
    loading: Loading,
    inputs: Vec<(usize, PyBackedBytes)>,
) -> PyResult<(Written<'_>, Vec<String>)> {
    let inputs = Vec::from_iter(inputs.iter().map(|(index, bytes)| (*index, &**bytes)));
    let (launched, warnings) = detached(py, || {
        let options = loading.options()?;
        let mut launcher = Launcher::load(&loading.design()?, &options)?;
        Ok((launcher.launch(&inputs)?, launcher.warnings().to_vec()))
    })?;
    let written = launched.buffers.into_iter();
    let written = written.map(|(index, bytes)| (index, PyByteArray::new(py, &bytes)));
    Ok((written.collect(), warnings))
}
