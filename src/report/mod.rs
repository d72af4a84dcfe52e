//! What surrounds every command, and the report formats.

mod args;
mod command;
mod frame;
mod junit;
mod timing;
mod writing;

pub(crate) use self::command::{Gated, Reported};
pub(crate) use self::frame::{Frame, refuse_arguments};
pub(crate) use self::timing::print_comparisons;
