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
    },
}

/// Parses a file of at most `limit` bytes, and names it in any error.
pub(crate) fn parse_file<T>(
    path: &Path,
    limit: u64,
    parse: fn(&[u8]) -> Result<T, FormatError>,
) -> Result<T, FileError> {
    let path = path.to_owned();
    match FileBytes::open(&path, limit) {
        Ok(bytes) => parse(&bytes).map_err(|cause| FileError::Malformed { path, cause }),
        Err(cause) => Err(FileError::Unreadable { path, cause }),
    }
}
