//! The one error type, sorted by who has to act.

use std::fmt::{self, Display};
use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The result of a fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Where the cause of an [`Error`] lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ErrorKind {
    /// Bad arguments or files, or a design that does not fit them or cannot be simulated.
    Input,
    /// No usable device, or another problem of the machine.
    Machine,
    /// The device failed, hung or deadlocked.
    Device,
    /// The user stopped the work.
    Interrupted,
}

/// What went wrong and, where that is known, what mends it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    remedy: Option<String>,
    #[serde(skip)]
    source: Option<Arc<Source>>,
}

/// Only ever read, so a panic cannot leave it half changed.
type Source = AssertUnwindSafe<Box<dyn std::error::Error + Send + Sync>>;

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&*self.source.as_ref()?.0)
    }
}

impl Error {
    /// Where the cause lies.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What the user can do about it.
    pub fn remedy(&self) -> Option<&str> {
        self.remedy.as_deref()
    }
}

#[doc(hidden)]
impl Error {
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self {
            kind,
            message: message.to_string(),
            remedy: None,
            source: None,
        }
    }

    pub fn input(message: impl Display) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    pub fn machine(message: impl Display) -> Self {
        Self::new(ErrorKind::Machine, message)
    }

    pub fn device(message: impl Display) -> Self {
        Self::new(ErrorKind::Device, message)
    }

    /// An input error about the file at `path`.
    pub fn in_file(path: &Path, message: impl Display) -> Self {
        Self::input(format!("{}: {message}", path.display()))
    }

    /// Keeps `source`, which callers can downcast to learn more than the kind.
    pub fn caused_by(self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self {
            source: Some(Arc::new(AssertUnwindSafe(Box::new(source)))),
            ..self
        }
    }

    pub fn with_remedy(self, remedy: impl Display) -> Self {
        Self {
            remedy: Some(remedy.to_string()),
            ..self
        }
    }
}
