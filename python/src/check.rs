//! Judges a product.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;

use host::run::Judge;
use host::{Error, ErrorKind, Result};
use pyo3::prelude::*;
use verify::Tolerance;

use crate::array::Array;
use crate::call::{SIGNAL_INTERVAL, bug, detached, is_interrupted};
use crate::matmul::Matmul;
use crate::options::parse_some;

/// What the caller says of the arithmetic. It arrives as a dictionary.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Judging {
    tile: Option<String>,
    rounding: Option<String>,
    bfp16: Option<bool>,
    atol: Option<f64>,
    rtol: Option<f64>,
}

impl Judging {
    fn apply(&self, mut judge: Judge) -> Result<Judge> {
        let settings = &mut judge.settings;
        settings.tile = parse_some("tile", &self.tile)?.or(settings.tile);
        settings.rounding = parse_some("rounding", &self.rounding)?.or(settings.rounding);
        settings.bfp16 = self.bfp16.unwrap_or(settings.bfp16);
        let limits = [self.atol, self.rtol].map(Option::unwrap_or_default);
        if !limits
            .iter()
            .all(|limit| (0.0..f64::INFINITY).contains(limit))
        {
            return Err(Error::input(
                "atol and rtol must be finite and not negative",
            ));
        }
        let [absolute, relative] = limits;
        settings.tolerance = (self.atol.or(self.rtol)).map(|_| Tolerance { absolute, relative });
        Ok(judge)
    }
}

/// Returns the count of errors, the causes, the warnings and the report.
#[pyfunction]
pub(crate) fn check(
    py: Python,
    arrays: (Array, Array, Array),
    design: Option<&Matmul>,
    judging: Judging,
) -> PyResult<(u64, Vec<String>, Vec<String>, String)> {
    detached(py, || {
        let judge = judging.apply(design.map(|it| it.judge.clone()).unwrap_or_default())?;
        let verdict = abandonable(move || {
            let (a, b, c) = &arrays;
            judge.verify(&a.view()?, &b.view()?, &c.view()?)
        })?;
        let (warnings, report) = (verdict.warnings().into(), verdict.to_string());
        Ok((verdict.errors(), verdict.causes(), warnings, report))
    })
}

/// A verdict cannot be stopped half way, so it has a thread of its own, which Ctrl-C leaves behind.
fn abandonable<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new()
        .spawn(move || drop(sender.send(work())))
        .map_err(|error| Error::machine(format!("cannot start a thread: {error}")))?;
    while !is_interrupted() {
        match receiver.recv_timeout(SIGNAL_INTERVAL) {
            Ok(outcome) => return outcome,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Err(bug()),
        }
    }
    Err(Error::new(ErrorKind::Interrupted, "interrupted"))
}
