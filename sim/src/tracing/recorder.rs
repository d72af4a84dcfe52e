//! Turns the edges of overlapping events, which come in no order, into one unit's packets.

use designs::Target;
use designs::trace::{
    Encoder, Frame, MODELLED_TIMER, PACKET_WORDS, SLOTS, Unit, UnitConfig, slots_in,
};

pub(super) struct Recorder {
    encoder: Encoder,
    /// The array's cycle that is the unit's cycle 1.
    start: u64,
    /// Not yet written: a cycle, the slots that change in it, and by how much.
    edges: Vec<(u64, u8, i8)>,
    /// How many events hold each slot high from `cycle` on.
    holds: [i32; SLOTS],
    cycle: u64,
    /// The cycle at which each whole packet left.
    sent: Vec<u64>,
}

impl Recorder {
    pub(super) fn new(config: &UnitConfig, target: Target, start: u64) -> Self {
        // A partition of npu1 starts at the array's second column: the first has no shim.
        let column = config.unit.column + u8::from(target == Target::Npu1);
        let mut encoder = Encoder::new(
            Unit {
                column,
                ..config.unit
            },
            config.packet_id,
        );
        encoder.push(Frame::Start {
            mode: config.mode,
            timer: MODELLED_TIMER,
            resumed: false,
        });
        Self {
            encoder,
            start,
            edges: Vec::new(),
            holds: [0; SLOTS],
            cycle: start,
            sent: Vec::new(),
        }
    }

    pub(super) fn edge(&mut self, cycle: u64, slots: u8, change: i8) {
        if slots != 0 {
            self.edges.push((cycle, slots, change));
        }
    }

    pub(super) fn packets(&self) -> usize {
        self.encoder.packets()
    }

    fn level(&self) -> u8 {
        (0..SLOTS).fold(0, |level, slot| {
            level | u8::from(self.holds[slot] > 0) << slot
        })
    }

    pub(super) fn write_before(&mut self, limit: u64) {
        let mut edges = std::mem::take(&mut self.edges);
        // They come in long rising runs, which this sort merges.
        edges.sort_by_key(|&(cycle, ..)| cycle);
        let past = edges.partition_point(|&(cycle, ..)| cycle < limit);
        for together in edges[..past].chunk_by(|left, right| left.0 == right.0) {
            let level = self.level();
            for &(_, slots, change) in together {
                slots_in(slots).for_each(|slot| self.holds[slot] += i32::from(change));
            }
            if self.level() != level {
                self.write(level, together[0].0);
            }
        }
        edges.drain(..past);
        self.edges = edges;
    }

    /// Writes that `level` has held until `cycle`.
    fn write(&mut self, level: u8, cycle: u64) {
        self.encoder
            .hold(level, self.cycle - self.start + 1, cycle - self.cycle);
        self.sent.resize(self.encoder.packets(), cycle);
        self.cycle = cycle;
    }

    /// Each packet, with the cycle at which it left.
    pub(super) fn finish(mut self, end: u64) -> Vec<(u64, [u32; PACKET_WORDS])> {
        self.write_before(end);
        self.write(self.level(), end);
        self.encoder.stop(end - self.start);
        let words = self.encoder.finish();
        let cycles = self.sent.into_iter().chain(std::iter::repeat(end));
        cycles.zip(words.as_chunks().0.iter().copied()).collect()
    }
}
