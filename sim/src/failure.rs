//! The ways in which a simulated launch ends without completing.

use designs::Tile;
use designs::dataflow::Endpoint;

use crate::{Position, Trap};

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
    /// about whoever the line before depends on. The last say where executed cores stand.
    #[error("deadlock: {}", .0.join("\n  "))]
    Deadlock(Vec<String>),
    /// A core cannot go on.
    #[error("{core}{} {}", at(.position), .trap.what)]
    Trap {
        /// Which.
        core: Tile,
        /// Where it stands.
        position: Option<Position>,
        /// Why.
        trap: Trap,
    },
    /// A core runs on and on, and nothing else moves.
    #[error("{core} spins{}: it has run for {cycles} cycles in which no data moved", at(.position))]
    Spin {
        /// Which.
        core: Tile,
        /// A bundle of its loop.
        position: Option<Position>,
        /// The cycles after which the launch was stopped.
        cycles: u64,
    },
    /// A tile got a control packet that makes no sense.
    #[error("a control packet for {tile} {what}")]
    ControlPacket {
        /// The tile.
        tile: Tile,
        /// What is wrong with it.
        what: String,
    },
    /// Data goes round and round without bringing the launch nearer its end.
    #[error(
        "the DMAs run without end: {limit} words or cycles have passed with no progress in the stream's transfers"
    )]
    Runaway {
        /// The words or cycles after which the launch was stopped.
        limit: u64,
    },
    /// The launch needs more bundles than it was allowed.
    #[error("the launch would take about {bundles} bundles")]
    TooLong {
        /// For the whole launch, at its pace so far.
        bundles: u64,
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

fn at(position: &Option<Position>) -> String {
    position
        .as_ref()
        .map(|position| format!(" at {position}"))
        .unwrap_or_default()
}
