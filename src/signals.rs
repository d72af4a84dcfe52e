//! The signals that this process catches.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGBUS, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::{flag, low_level};

use crate::exit::Exit;

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// The first Ctrl-C or SIGTERM asks the work to stop, so that reports are written; the second
/// ends the process at once. A handler that cannot be installed leaves the default in place.
pub(crate) fn catch() {
    for signal in [SIGINT, SIGTERM] {
        let _ = flag::register_conditional_default(signal, INTERRUPTED.clone())
            .and_then(|_| flag::register(signal, INTERRUPTED.clone()));
    }
    #[allow(unsafe_code)]
    // SAFETY: the handler makes only calls that are safe in one: write and _exit.
    let _ = unsafe { low_level::register(SIGBUS, end_for_a_cut_file) };
    // Passing `ulimit -f` is then a failed write, as a full disk is.
    let _ = flag::register(SIGXFSZ, Arc::new(AtomicBool::new(false)));
}

/// Large inputs are mapped, and reading one past a new end raises SIGBUS. The reports still say
/// that the run did not end.
fn end_for_a_cut_file() {
    let message = b"error: an input file was cut short, or became unreadable, while it was read\n";
    let _ = rustix::io::write(std::io::stderr(), message);
    low_level::exit(Exit::BadInput as i32);
}

pub(crate) fn interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}
