//! The signals that this process catches.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::flag;

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// The first Ctrl-C or SIGTERM asks the work to stop, so that reports are written; the second
/// ends the process at once. A handler that cannot be installed leaves the default in place.
pub(crate) fn catch() {
    for signal in [SIGINT, SIGTERM] {
        let _ = flag::register_conditional_default(signal, INTERRUPTED.clone())
            .and_then(|_| flag::register(signal, INTERRUPTED.clone()));
    }
    // Passing `ulimit -f` is then a failed write, as a full disk is.
    let _ = flag::register(SIGXFSZ, Arc::new(AtomicBool::new(false)));
}

pub(crate) fn interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}
