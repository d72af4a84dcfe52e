//! The hardware trace format.
