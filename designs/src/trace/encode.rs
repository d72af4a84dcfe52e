//! Writes one unit's packets as the hardware does.

use super::frame::{Frame, MAX_REPEAT, Mode, SYNC_CYCLES};
use super::packet::{PACKET_WORDS, Unit};

/// Packs frames into packets. No frame but Start crosses a word; filler pads the rest.
#[derive(Clone, Debug)]
pub struct Encoder {
    header: u32,
    words: Vec<u32>,
    /// The bytes of the word being filled, and how many they are.
    partial: (u32, usize),
    /// The last cycle that [`Self::hold`] has written.
    cycle: u64,
}

impl Encoder {
    /// An encoder with nothing written, not even a Start frame.
    pub fn new(unit: Unit, packet_id: u8) -> Self {
        Self {
            header: unit.header(packet_id),
            words: Vec::new(),
            partial: (0, 0),
            cycle: 0,
        }
    }

    /// An event-time stream whose Start frame, at cycle 0, reads `timer`.
    pub fn started(unit: Unit, packet_id: u8, timer: u64) -> Self {
        let mut encoder = Self::new(unit, packet_id);
        encoder.push(Frame::Start {
            mode: Mode::EventTime,
            timer,
            resumed: false,
        });
        encoder
    }

    /// Writes a frame as it is.
    pub fn push(&mut self, frame: Frame) {
        let (bits, length) = frame.write();
        while self.partial.1 != 0 && self.partial.1 + length > 4 {
            self.push(Frame::Filler);
        }
        for &byte in &bits.to_be_bytes()[8 - length..] {
            let (word, filled) = self.partial;
            self.partial = (word << 8 | u32::from(byte), filled + 1);
            if self.partial.1 == 4 {
                if self.words.len().is_multiple_of(PACKET_WORDS) {
                    self.words.push(self.header);
                }
                self.words.push(std::mem::take(&mut self.partial).0);
            }
        }
    }

    /// Holds `slots` high for `cycles` cycles from `first`, which must be later than cycle 0 and
    /// than every cycle held before.
    pub fn hold(&mut self, slots: u8, first: u64, cycles: u64) {
        if slots == 0 || cycles == 0 {
            return;
        }
        let gap = self.sync(first - self.cycle - 1);
        self.push(Frame::Event { slots, gap });
        let mut left = cycles - 1;
        if gap > 0 && left > 0 {
            // Repeat would play the gap again too.
            self.push(Frame::Event { slots, gap: 0 });
            left -= 1;
        }
        while left > 0 {
            let count = left.min(MAX_REPEAT.into());
            self.push(Frame::Repeat(count as u16));
            left -= count;
        }
        self.cycle = first + cycles - 1;
    }

    /// Writes a Stop frame at `cycle`, or at the last cycle held if that is later.
    pub fn stop(&mut self, cycle: u64) {
        let gap = self.sync(cycle.saturating_sub(self.cycle));
        self.push(Frame::Stop { gap });
    }

    /// Writes the Sync frames of a quiet stretch, and returns what is left of it.
    fn sync(&mut self, gap: u64) -> u32 {
        for _ in 0..gap / u64::from(SYNC_CYCLES) {
            self.push(Frame::Sync);
        }
        (gap % u64::from(SYNC_CYCLES)) as u32
    }

    /// The number of whole packets so far.
    pub fn packets(&self) -> usize {
        self.words.len() / PACKET_WORDS
    }

    /// The packets, the last one padded with filler.
    pub fn finish(mut self) -> Vec<u32> {
        while self.partial.1 != 0 || !self.words.len().is_multiple_of(PACKET_WORDS) {
            self.push(Frame::Filler);
        }
        self.words
    }
}
