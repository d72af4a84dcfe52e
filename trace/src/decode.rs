//! A summarised capture, which can play its events again for an export or a picture.

use designs::trace::{Decoder, Piece, Sink};
use measure::Result;
use measure::observer::Observer;

use super::capture::Capture;
use super::context::Context;
use super::inventory::Inventory;
use super::summary::Summary;
use super::{slots, tally, warnings};

/// A decoded capture.
pub struct Trace<'a> {
    pub(super) reader: Reader<'a>,
    /// Its figures.
    pub summary: Summary,
}

impl<'a> Trace<'a> {
    /// Summarises `capture`. What puts the figures in doubt goes to `observer` as warnings.
    pub fn analyse(
        capture: &'a Capture<'a>,
        context: &Context,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        let inventory = Inventory::of(capture, observer)?;
        inventory.require_packets(capture)?;
        let reader = Reader {
            capture,
            traced_units: slots::name_units(&inventory, context, observer),
            observer,
        };
        let mut tallies: Vec<_> = reader.traced_units.iter().map(tally::Tally::new).collect();
        let decoders = reader.replay("Decoding", 0, &mut tallies)?;
        let summary = Summary::new(
            &inventory,
            &reader.traced_units,
            tallies,
            &decoders,
            context,
        );
        for warning in warnings::about(capture, &inventory, &summary) {
            observer.warn(&warning);
        }
        Ok(Self { reader, summary })
    }
}

/// Plays a capture's events to sinks, as often as needed.
pub(super) struct Reader<'a> {
    pub(super) capture: &'a Capture<'a>,
    /// In the order of [`Summary::units`].
    pub(super) traced_units: Vec<slots::TracedUnit>,
    pub(super) observer: &'a dyn Observer,
}

impl Reader<'_> {
    /// Sends the events of unit `first + i` to `sinks[i]`, and returns their decoders.
    pub(super) fn replay<S: Sink>(
        &self,
        task: &str,
        first: usize,
        sinks: &mut [S],
    ) -> Result<Vec<Decoder>> {
        let traced_units = &self.traced_units[first..first + sinks.len()];
        let mut decoders: Vec<_> = traced_units.iter().map(|s| Decoder::new(s.mode)).collect();
        let mut indices: Vec<_> = traced_units.iter().map(|s| s.unit).zip(0usize..).collect();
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
