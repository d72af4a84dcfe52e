//! Runs an AIE design in software, and works out what a design computes.
//!
//! An internal part of `npu-matmul`, with no stable API. Programs use `npu-matmul-host`.
//!
//! [`Analysis`] reads sizes, types and layouts off a design's descriptors and routes.
//! [`Simulator`] runs any design on a clocked array. Its cores execute their programs, or a model
//! of the stock matmul kernel stands in for them.

mod analysis;
mod array;
mod buffers;
mod copy;
mod declared;
mod executed;
mod failure;
mod fault;
mod kernel;
mod processor;
mod report;
#[allow(dead_code, unused_imports)]
mod seam;
mod sequencer;
mod simulator;
pub mod timing;
mod tracing;
mod watchdog;

pub use analysis::{Analysis, Product, STOCK_ARGUMENTS, Unknown};
pub use declared::Declared;
pub use failure::Failure;
pub use fault::Fault;
pub use kernel::StockKernel;
pub use report::{CoreReport, Profile, Report};
pub use seam::{BundleProfile, Position, Trap, TrapKind};
pub use simulator::{Cores, Options, Simulator};
pub use watchdog::{Limits, Progress};
