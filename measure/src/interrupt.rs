//! Lets a signal handler stop long work at a point where reports can still be written.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use crate::{Error, ErrorKind, Result};

/// The flag for a signal handler to set. The library installs no handler itself.
pub fn flag() -> &'static Arc<AtomicBool> {
    static FLAG: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
    &FLAG
}

/// Fails once the flag is set.
pub fn check() -> Result<()> {
    if flag().load(Ordering::Relaxed) {
        return Err(Error::new(ErrorKind::Interrupted, "interrupted"));
    }
    Ok(())
}
