//! What surrounds every call: the GIL is released, Ctrl-C is heard, and errors and panics become
//! exceptions.

use std::cell::{Cell, RefCell};
use std::error::Error as _;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use designs::FileError;
use host::{Error, ErrorKind};
use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError, PyValueError};
use pyo3::import_exception;
use pyo3::prelude::*;

import_exception!(npu_matmul._errors, MachineError);
import_exception!(npu_matmul._errors, DeviceError);

/// How long work goes on before Python's signal handlers get a turn, which takes the GIL.
pub(crate) const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

thread_local! {
    /// When this thread next asks Python; `None` on a thread that Python did not call us on.
    static NEXT_POLL: Cell<Option<Instant>> = const { Cell::new(None) };
    /// What a signal handler raised during the present call.
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

/// Runs `work` without the GIL. It should stop once [`is_interrupted`].
pub(crate) fn detached<T: Send>(
    py: Python,
    work: impl FnOnce() -> host::Result<T> + Send,
) -> PyResult<T> {
    refuse_a_fork().map_err(exception)?;
    let outer = NEXT_POLL.replace(Some(Instant::now() + SIGNAL_INTERVAL));
    let outcome = py.detach(|| catch_unwind(AssertUnwindSafe(work)));
    NEXT_POLL.set(outer);
    match RAISED.take() {
        Some(raised) => Err(raised),
        None => outcome.unwrap_or_else(|_| Err(bug())).map_err(exception),
    }
}

/// A forked child has none of its parent's worker threads, and would wait for them for ever.
fn refuse_a_fork() -> host::Result<()> {
    static FIRST_CALLER: OnceLock<u32> = OnceLock::new();
    if *FIRST_CALLER.get_or_init(process::id) == process::id() {
        return Ok(());
    }
    Err(
        Error::machine("this process was forked from one that had used npu_matmul")
            .with_remedy("start it with multiprocessing's \"spawn\" or \"forkserver\" method"),
    )
}

/// Whether a signal handler has raised an exception, as Ctrl-C's does.
pub(crate) fn is_interrupted() -> bool {
    let has_raised = || RAISED.with_borrow(Option::is_some);
    if !has_raised() && NEXT_POLL.get().is_some_and(|next| Instant::now() >= next) {
        RAISED.set(Python::try_attach(|py| py.check_signals().err()).flatten());
        NEXT_POLL.set(Some(Instant::now() + SIGNAL_INTERVAL));
    }
    has_raised()
}

pub(crate) fn bug() -> Error {
    Error::machine("npu-matmul met a bug of its own; please report it")
}

pub(crate) fn exception(error: Error) -> PyErr {
    let message = match error.remedy() {
        Some(remedy) => format!("{error}\nhelp: {remedy}"),
        None => error.to_string(),
    };
    match (error.kind(), errno(&error)) {
        // Given a number, `OSError` picks its own subclass.
        (ErrorKind::Input, Some(errno)) => PyOSError::new_err((errno, message)),
        (ErrorKind::Input, None) => PyValueError::new_err(message),
        (ErrorKind::Device, _) => DeviceError::new_err(message),
        (ErrorKind::Interrupted, _) => PyKeyboardInterrupt::new_err(()),
        _ => MachineError::new_err(message),
    }
}

fn errno(error: &Error) -> Option<i32> {
    let source = error.source()?;
    match source.downcast_ref() {
        Some(FileError::Unreadable { cause, .. }) => cause.raw_os_error(),
        _ => source.downcast_ref::<io::Error>()?.raw_os_error(),
    }
}
