//! Owning handles for XRT.
