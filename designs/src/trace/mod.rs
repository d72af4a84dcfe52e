//! The hardware trace format of AIE2 and AIE2P.
//!
//! A trace buffer is a row of 8-word packets from several trace units. [`Splitter`] finds the
//! packets, one [`Decoder`] a unit turns their payloads into timed events, and [`Encoder`] does the
//! reverse. [`TraceConfig`] says which event each of a unit's eight slots stands for.

mod config;
mod decode;
mod encode;
mod events;
mod frame;
mod packet;
#[cfg(test)]
mod tests;

pub(crate) use config::{CONTROL_1, EVENTS as EVENT_WORDS};
pub use config::{Monitor, TraceConfig, UnitConfig};
pub use decode::{Decoder, Run, Sink};
pub use encode::Encoder;
pub use events::{event_name, event_number};
pub use frame::{Frame, Mode};
pub use packet::{Damage, PACKET_WORDS, Piece, Splitter, Unit, UnitKind};

/// The events that one trace unit can watch at a time.
pub const SLOTS: usize = 8;

/// The Start timer of a simulated capture, which lets a reader tell modelled cycles from measured
/// ones. Its top bytes spell `SIM`; a real timer would have to run for months to get there.
pub const MODELLED_TIMER: u64 = 0x53_494D_0000_0000;

/// The slots that are set in `mask`, lowest first.
pub fn slots_in(mask: u8) -> impl Iterator<Item = usize> {
    let rest = std::iter::successors(Some(mask), |&rest| Some(rest & rest.wrapping_sub(1)));
    rest.take_while(|&rest| rest != 0)
        .map(|rest| rest.trailing_zeros() as usize)
}
