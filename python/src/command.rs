//! The `npu-matmul` command, inside this process.

use std::ffi::OsString;

use npu_matmul::embedded;
use pyo3::prelude::*;

use crate::call::{detached, exception, is_interrupted};

/// Runs a command line, with its text and its signal handlers, and returns the exit code.
#[pyfunction]
pub(crate) fn main(py: Python, arguments: Vec<OsString>) -> PyResult<u8> {
    detached(py, || Ok(embedded::main(arguments)))
}

/// Runs a design in silence. Returns the record as JSON, and the exception that ended the run.
#[pyfunction]
pub(crate) fn run(py: Python, flags: Vec<(String, OsString)>) -> PyResult<(String, Option<PyErr>)> {
    let (record, error) = detached(py, || embedded::run(&flags, is_interrupted))?;
    Ok((record, error.map(exception)))
}
