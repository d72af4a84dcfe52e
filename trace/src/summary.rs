//! The figures of a capture, as they go into the record.

use designs::Peak;
use designs::Target;
use designs::trace::{Mode, Unit};
use serde::Serialize;

use super::calls::CallStats;
use super::context::KernelCall;

/// The figures of a whole capture.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// The cycles come from the simulator's model, not from hardware.
    pub modelled: bool,
    /// Whether the units are on one clock, rather than each from cycle 0.
    pub aligned: bool,
    /// The device, if it is known.
    pub target: Option<Target>,
    /// What a call computes, if it is known.
    pub kernel: Option<KernelCall>,
    /// The size of the buffer.
    pub buffer_bytes: u64,
    /// The bytes up to the end of the last packet.
    pub used_bytes: u64,
    /// The data reach the buffer's end before every unit has stopped.
    pub full: bool,
    /// The good packets of all units.
    pub packets: u64,
    /// The packets that were skipped.
    pub damaged_packets: u64,
    /// The last cycle of any unit.
    pub cycles: u64,
    /// The verdict on the busiest core, which stands for the design.
    pub bound: Option<Bound>,
    /// Every unit that sent packets or was set up to, ordered by kind.
    pub units: Vec<UnitSummary>,
}

/// The figures of one trace unit.
#[derive(Clone, Debug, Serialize)]
pub struct UnitSummary {
    /// Its kind and place.
    #[serde(flatten)]
    pub unit: Unit,
    /// Its column as the design and `inspect` count it, if the instruction stream sets it up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub design_column: Option<u8>,
    /// What it records with each event.
    pub mode: Mode,
    /// How many it sent.
    pub packets: u64,
    /// From its Start frame to its last frame.
    pub cycles: u64,
    /// The tile's timer in its Start frame, if the capture has that.
    pub start_timer: Option<u64>,
    /// What is added to its cycles to put it on the common clock.
    pub offset: u64,
    /// Whether a Stop frame came after its last Start.
    pub stopped: bool,
    /// How often it lost events because it could not send them in time.
    pub overruns: u64,
    /// Bytes that start no known frame.
    pub unknown_bytes: u64,
    /// Whether any slot's event is known.
    pub named: bool,
    /// Its eight slots, in order.
    pub slots: Vec<SlotSummary>,
    /// For a core, shares of `cycles`.
    pub stalls: Option<Stalls>,
    /// For a core that traces the entry and the exit of its kernel.
    pub calls: Option<CallSummary>,
    /// For a core whose events say what holds it back.
    pub bound: Option<Bound>,
}

/// The figures of one traced event.
#[derive(Clone, Debug, Serialize)]
pub struct SlotSummary {
    /// The event's name, the user's label, or `slot N`.
    pub name: String,
    /// The stream port that a `PORT_*` event watches.
    pub port: Option<String>,
    /// The matrix that passes that port: A, B or C.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matrix: Option<char>,
    /// How often the slot went high. In an event-PC stream, the number of events.
    pub count: u64,
    /// The cycles in which it was high.
    pub cycles: u64,
    /// Their share of the unit's cycles.
    pub share: f64,
    /// Its share of the core's working time.
    pub working_share: Option<f64>,
    /// In an event-PC stream, the commonest program counters, with their counts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub top_pcs: Vec<(u16, u64)>,
}

/// The share of time in each kind of stall; `None` for a kind that is not traced.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Stalls {
    /// Waiting for a buffer to be filled or emptied.
    pub lock: Option<f64>,
    /// Waiting for a memory bank.
    pub memory: Option<f64>,
    /// Waiting on a stream port.
    pub stream: Option<f64>,
    /// Waiting on a neighbour's cascade.
    pub cascade: Option<f64>,
}

/// A core's calls, and the time around them.
#[derive(Clone, Debug, Serialize)]
pub struct CallSummary {
    /// The calls other than zeroing.
    pub kernel: CallStats,
    /// The calls that clear a tile of C, if they can be told apart.
    pub zeroing: Option<CallStats>,
    /// Both together, as mlir-aie's summary script counts them.
    pub all: CallStats,
    /// The mean cycles from one kernel call's entry to the next one's, while working.
    pub period: Option<f64>,
    /// The time in which it was making calls.
    pub working: Working,
    /// Present when it is known what a call computes.
    pub rate: Option<Rate>,
    /// The entry of a call in the steady part of the capture.
    #[serde(skip)]
    pub(super) landmark: u64,
}

/// The time from the first kernel entry to the last exit, less its pauses.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Working {
    /// Its length.
    pub cycles: u64,
    /// The share of it that lies inside calls.
    pub share_in_calls: f64,
    /// The shares of it that are stalls.
    pub stalls: Stalls,
    /// What was left out.
    pub pauses: Option<Pauses>,
}

/// The waits between launches, in a capture that spans several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Pauses {
    /// How many there are.
    pub count: u64,
    /// The unit's cycle at which the first began.
    pub first: u64,
    /// Their total length.
    pub cycles: u64,
}

/// Multiply-accumulates a cycle.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Rate {
    /// In a call of mean length.
    pub in_kernel: f64,
    /// Over the working time.
    pub sustained: f64,
    /// What the core could do, if the device and the type are known.
    pub peak: Option<Peak>,
}

/// What holds a core back.
#[derive(Clone, Debug, Serialize)]
pub struct Bound {
    /// `compute`, `data-movement`, `memory-conflicts`, `between-calls` or `unknown`.
    pub by: &'static str,
    /// The same for the user, with the figures behind it.
    pub sentence: String,
}
