//! The outcome of holding a sample of C against the models of a device.

use super::arithmetic::Arithmetic;

/// How far C agrees with the models.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Agreement {
    /// The model reproduces C wherever C is right; `cleanly` if it misses almost nothing there.
    Followed { cleanly: bool },
    /// No model reproduces C, but its errors look like rounding.
    Plausible,
    /// The errors are not those of rounding, for this reason.
    Implausible(&'static str),
    /// C follows this arithmetic, which the settings rule out.
    Undeclared(Arithmetic),
}
