//! The first pass over a capture, which reads headers only: its units, its damage, how full it is.

use designs::Stream;
use designs::trace::{Damage, PACKET_WORDS, Piece, Unit};
use measure::Result;
use measure::observer::Observer;

use super::capture::{Capture, DAMAGE_NAMED, Garbled};

pub(super) const EMPTY: &str = "the trace is empty";
pub(super) const EMPTY_CAUSES: &str = "the xclbin may be from a build without tracing, which has \
    no route from the trace units to the shim; the host may have read another buffer than the one \
    that the instruction stream names; the start event may never have fired; or the units recorded \
    less than one DMA burst, which stays on the chip (trace a busier event, or set a stop event)";

/// A file with more damaged packets than this for each good one is not a capture at all.
const MAX_DAMAGE_PER_PACKET: u64 = 16;
/// A larger file is not tried as an instruction stream, to name the user's mistake.
const MAX_MISTAKEN_STREAM_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(super) struct Inventory {
    /// Each unit with its number of packets, in the order of their first packets.
    pub(super) units: Vec<(Unit, u64)>,
    pub(super) words: u64,
    /// The words up to the end of the last packet.
    pub(super) used_words: u64,
    pub(super) damaged: u64,
    /// The first few damaged packets, with the index of their first word.
    pub(super) damage: Vec<(u64, Damage)>,
    pub(super) garbled: Garbled,
    /// The index of the first packet's header.
    first_packet: Option<u64>,
}

impl Inventory {
    pub(super) fn of(capture: &Capture, observer: &dyn Observer) -> Result<Self> {
        let mut inventory = Self::default();
        let mut last_start = None;
        (inventory.words, inventory.garbled) =
            capture.scan("Reading", observer, &mut |position, piece| {
                last_start = Some(position);
                inventory.count(position, piece);
            })?;
        let last_end = last_start.map_or(0, |start| start + PACKET_WORDS as u64);
        inventory.used_words = last_end.min(inventory.words);
        Ok(inventory)
    }

    fn count(&mut self, position: u64, piece: Piece<'_>) {
        match piece {
            Piece::Packet(unit, _) => match self.units.iter_mut().find(|known| known.0 == unit) {
                Some((_, packets)) => *packets += 1,
                None => {
                    self.first_packet.get_or_insert(position);
                    self.units.push((unit, 1));
                }
            },
            Piece::Damage(damage) => {
                self.damaged += 1;
                if self.damage.len() < DAMAGE_NAMED {
                    self.damage.push((position, damage));
                }
            }
        }
    }

    pub(super) fn packets(&self) -> u64 {
        self.units.iter().map(|(_, packets)| packets).sum()
    }

    /// Whether no unused buffer follows the data.
    pub(super) fn reaches_end(&self) -> bool {
        self.used_words == self.words
    }

    /// Says what the capture is instead, if it holds nothing to decode.
    pub(super) fn require_packets(&self, capture: &Capture) -> Result<()> {
        if let Some(&(words_before, bad)) = self.garbled.named.first() {
            let first_end = self.first_packet.map(|start| start + PACKET_WORDS as u64);
            let follows_packet = first_end.is_some_and(|end| end <= words_before);
            if !follows_packet && self.garbled.count >= self.packets() {
                return Err(capture.error(bad.error(&capture.contents)));
            }
        }
        if self.words == 0 {
            return Err(capture.error("expected a trace capture, but the file holds no words"));
        }
        if self.used_words == 0 {
            let message = format!("{EMPTY}: all its {} words are zero", self.words);
            return Err(capture.error(message).with_remedy(EMPTY_CAUSES));
        }
        let Some((position, damage)) = self.damage.first() else {
            return Ok(());
        };
        if capture.contents.len() <= MAX_MISTAKEN_STREAM_BYTES
            && Stream::parse(&capture.contents).is_ok()
        {
            let message = "expected a trace capture, but the file is an instruction stream";
            return Err(capture.error(message).with_remedy("pass it with -i"));
        }
        if self.damaged > MAX_DAMAGE_PER_PACKET * self.packets() {
            return Err(capture.error(format!(
                "not a trace capture: expected packets of {PACKET_WORDS} words that open with a \
                 header such as 00220001, but at word {} {damage}",
                position + 1
            )));
        }
        Ok(())
    }
}
