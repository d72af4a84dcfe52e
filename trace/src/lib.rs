//! From a trace capture to figures, an explanation, Perfetto JSON and a timeline.
//!
//! Every product is a pass over the capture that keeps a fixed amount of state for each unit, so
//! memory does not grow with the capture's length. Start with [`Trace::analyse`] on a [`Capture`].
//!
//! An internal part of `npu-matmul`, with no stable API. Programs use `npu-matmul-host`.

mod bound;
mod calls;
mod capture;
mod context;
mod decode;
mod dump;
mod inventory;
mod levels;
mod perfetto;
mod slot_names;
mod slots;
mod summarise;
mod summary;
mod tally;
#[cfg(test)]
mod tests;
mod timeline;
mod warnings;

pub use self::calls::CallStats;
pub use self::capture::Capture;
pub use self::context::{Context, KernelCall};
pub use self::decode::Trace;
pub use self::dump::{capture_warning, write_dump};
pub use self::slot_names::SlotNames;
pub use self::summary::{
    Bound, CallSummary, Pauses, Rate, SlotSummary, Stalls, Summary, UnitSummary, Working,
};
pub use self::timeline::{Lane, Timeline};
