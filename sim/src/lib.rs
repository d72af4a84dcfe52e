//! Runs an AIE design in software, and works out what a design computes.
//!
//! An internal part of `npu-matmul`, with no stable API. Programs use `npu-matmul-host`.
//!
//! [`Analysis`] reads sizes, types and layouts off a design's descriptors and routes.
//! [`Simulator`] executes those descriptors and routes, with the stock matmul kernel standing in
//! for each core's program.

mod analysis;
mod array;
mod buffers;
mod copy;
mod declared;
mod failure;
mod fault;
mod kernel;
mod processor;
#[allow(dead_code, unused_imports)]
mod seam;
mod sequencer;
mod simulator;
pub mod timing;

pub use analysis::Analysis;
pub use declared::Declared;
pub use failure::Failure;
pub use fault::Fault;
pub use kernel::StockKernel;
pub use seam::{BundleProfile, Position, Trap, TrapKind};
pub use sequencer::Limits;
pub use simulator::{Options, Simulator};
