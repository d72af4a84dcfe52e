//! From a trace capture to figures, an explanation, Perfetto JSON and a timeline.
//!
//! Every product is a pass over the capture that keeps a fixed amount of state for each unit, so
//! memory does not grow with the capture's length.

mod bound;
mod calls;
mod capture;
mod dump;
mod levels;
mod perfetto;
mod slots;
mod summary;
mod survey;
mod tally;
#[cfg(test)]
mod tests;
mod timeline;
mod warnings;

use designs::Target;
use designs::trace::{Decoder, Piece, Sink, TraceConfig};

pub use self::bound::Bound;
pub use self::calls::CallStats;
pub use self::capture::Capture;
pub use self::dump::{capture_warning, write_dump};
pub use self::slots::SlotNames;
pub use self::summary::{
    CallSummary, Kernel, Pauses, Rate, SlotSummary, Stalls, Summary, UnitSummary, Working,
};
use self::survey::Survey;
pub use self::timeline::{Lane, Timeline};
use measure::Result;
use measure::observer::Observer;

/// What is known about a capture besides its words. All of it is optional.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// From the design's instruction stream.
    pub config: TraceConfig,
    /// From the user; they win over `config`.
    pub names: Vec<SlotNames>,
    pub target: Option<Target>,
    /// What a kernel call computes, if the design is a matrix product.
    pub kernel: Option<Kernel>,
    /// The capture is known to be of one launch, so no gap in it is a wait for the next.
    pub one_launch: bool,
    /// Starts every unit at cycle 0, as mlir-aie's script does, instead of on one clock.
    pub unaligned: bool,
}

/// A decoded capture.
pub struct Trace<'a> {
    reader: Reader<'a>,
    pub summary: Summary,
}

impl<'a> Trace<'a> {
    /// Summarises `capture`. What puts the figures in doubt goes to `observer` as warnings.
    pub fn analyse(
        capture: &'a Capture<'a>,
        context: &Context,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        let survey = Survey::of(capture, observer)?;
        survey.require_packets(capture)?;
        let reader = Reader {
            capture,
            sources: slots::name_sources(&survey, context, observer),
            observer,
        };
        let mut tallies: Vec<_> = reader.sources.iter().map(tally::Tally::new).collect();
        let decoders = reader.replay("Decoding", 0, &mut tallies)?;
        let summary = Summary::new(&survey, &reader.sources, tallies, &decoders, context);
        for warning in warnings::about(capture, &survey, &summary) {
            observer.warn(&warning);
        }
        Ok(Self { reader, summary })
    }
}

/// Plays a capture's events to sinks, as often as needed.
struct Reader<'a> {
    capture: &'a Capture<'a>,
    /// In the order of [`Summary::units`].
    sources: Vec<slots::Source>,
    observer: &'a dyn Observer,
}

impl Reader<'_> {
    /// Sends the events of source `first + i` to `sinks[i]`, and returns their decoders.
    fn replay<S: Sink>(&self, task: &str, first: usize, sinks: &mut [S]) -> Result<Vec<Decoder>> {
        let sources = &self.sources[first..first + sinks.len()];
        let mut decoders: Vec<_> = sources.iter().map(|s| Decoder::new(s.mode)).collect();
        let mut indices: Vec<_> = sources.iter().map(|s| s.unit).zip(0usize..).collect();
        indices.sort_unstable();
        self.capture.scan(task, self.observer, &mut |_, piece| {
            if let Piece::Packet(unit, payload) = piece
                && let Ok(found) = indices.binary_search_by_key(&unit, |entry| entry.0)
            {
                let index = indices[found].1;
                decoders[index].feed(payload, &mut sinks[index]);
            }
        })?;
        Ok(decoders)
    }
}
