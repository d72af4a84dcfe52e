//! Faults that the simulator plants on request, so that a team can see its checks catch them.

mod injector;
mod kind;
mod result;

pub(crate) use injector::FaultInjector;
pub use kind::Fault;
