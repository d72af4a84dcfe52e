//! Why a design file could not be read.

use std::io;
use std::path::{Path, PathBuf};

use files::input::FileBytes;

/// What is wrong with some bytes: where, what was expected and what was found.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct FormatError(pub(crate) String);

/// Makes a [`FormatError`] from a format string.
macro_rules! malformed {
    ($($message:tt)+) => {
        $crate::error::FormatError(format!($($message)+))
    };
}
pub(crate) use malformed;

/// A file that could not be used. The message is complete: it names the file and the cause.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    /// The file could not be opened or read.
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The file is not what it should be.
    #[error("{}: {cause}", path.display())]
    Malformed {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: FormatError,
        /// Whether it is the other file of a pair: a stream for an xclbin, or the reverse.
        swapped: bool,
    },
}

impl FileError {
    pub(crate) fn of_contents(path: &Path, cause: FormatError, swapped: bool) -> Self {
        Self::Malformed {
            path: path.into(),
            cause,
            swapped,
        }
    }
}

/// Reads a file of at most `limit` bytes.
pub(crate) fn read_file(path: &Path, limit: u64) -> Result<FileBytes, FileError> {
    FileBytes::open(path, limit).map_err(|cause| FileError::Unreadable {
        path: path.into(),
        cause,
    })
}
