//! The ways in which a recipe can be illegal.

use crate::FormatError;

/// Why a recipe cannot be built.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum IllegalDesign {
    /// M, K or N does not suit the tile and the array. Other sizes may.
    #[error("{0}")]
    Shape(String),
    /// The tile, the types or another option is wrong at any size.
    #[error("{0}")]
    Options(String),
}

impl From<FormatError> for IllegalDesign {
    fn from(error: FormatError) -> Self {
        Self::Options(error.0)
    }
}
