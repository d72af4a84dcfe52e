//! The ways in which a simulated launch ends without completing.

use designs::dataflow::Endpoint;

/// Why a launch did not complete.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The design may be sound, but it is not one that the simulator has a model for.
    #[error("the simulator cannot model this design: {0}")]
    Unmodelled(String),
    /// The fault that was asked for could not change this design's result.
    #[error("{0}")]
    InapplicableFault(String),
    /// A descriptor reaches past the end of a host buffer.
    #[error(
        "a descriptor of {endpoint} reaches byte {reach} of buffer argument {argument}, which has {size} bytes"
    )]
    OutOfBounds {
        /// The shim channel that runs the descriptor.
        endpoint: Endpoint,
        /// The buffer, counted from 0 (A).
        argument: usize,
        /// One past the highest byte touched.
        reach: u64,
        /// The buffer's size in bytes; 0 if the launch has no such buffer.
        size: u64,
    },
    /// Nothing can move. The first line is about the instruction stream, and each further one
    /// about whoever the line before depends on.
    #[error("deadlock: {}", .0.join("\n  "))]
    Deadlock(Vec<String>),
    /// The DMAs move far more data than the product needs, so some of them loop for ever.
    #[error(
        "the DMAs run without end: they moved more than {limit} words, far more than this product needs"
    )]
    Runaway {
        /// The words after which the launch was stopped.
        limit: u64,
    },
    /// The deadline passed.
    #[error("the launch did not finish before its deadline")]
    Timeout,
    /// The caller cancelled it.
    #[error("the launch was cancelled")]
    Cancelled,
    /// The launch ended in this XRT command state, as an injected fault asked.
    #[error("the launch ended in command state {0}")]
    State(u32),
}
