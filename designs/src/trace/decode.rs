//! Turns one unit's payload words into timed events, in constant memory and constant time a frame.

use super::frame::{Frame, MAX_FRAME_BYTES, Mode, SYNC_CYCLES};
use super::packet::PACKET_WORDS;

/// A later Start frame cannot move the clock past this, so that sums of cycles never overflow.
const LATEST_RESTART: u64 = 1 << 60;

/// `slots` are high in `count` cycles, `period` apart, and nothing is high between those.
/// A period of 1 is a held level. The Start frame is at cycle 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    /// Bit i is slot i.
    pub slots: u8,
    /// The first of the cycles.
    pub first: u64,
    /// At least 1.
    pub period: u64,
    /// At least 1.
    pub count: u64,
}

impl Run {
    /// The cycle after the last high one.
    pub fn end(&self) -> u64 {
        self.first + (self.count - 1) * self.period + 1
    }

    /// How many of the high cycles come before `cycle`.
    pub fn count_before(&self, cycle: u64) -> u64 {
        let cycles = cycle.saturating_sub(self.first);
        cycles.div_ceil(self.period).min(self.count)
    }
}

/// Receives a unit's events in order.
pub trait Sink {
    /// Events of an event-time stream.
    fn run(&mut self, run: Run);

    /// Events of an event-PC stream: `slots` were high `count` times at `pc`.
    fn pc(&mut self, slots: u8, pc: u16, count: u64);
}

/// What a Repeat frame plays again.
#[derive(Clone, Copy, Debug)]
enum Last {
    Event { slots: u8, period: u64 },
    Pc { slots: u8, pc: u16 },
    Quiet { cycles: u64 },
}

/// The state of one unit's stream.
#[derive(Clone, Debug)]
pub struct Decoder {
    /// The mode of the last Start frame, or the one assumed.
    pub mode: Mode,
    /// The cycles covered so far.
    pub cycles: u64,
    /// The tile's timer at cycle 0, if the stream opens with a Start frame.
    pub start_timer: Option<u64>,
    /// Whether a Stop frame has come since the last Start.
    pub stopped: bool,
    /// How often the unit overran its queue and lost events.
    pub overruns: u64,
    /// The bytes skipped because they open no frame.
    pub unknown_bytes: u64,
    /// Whether no frame has been read yet.
    fresh: bool,
    last: Last,
    /// The cycle and timer of the last Start that was not a resumption.
    anchor: Option<(u64, u64)>,
    /// The first bytes of a frame that the last packet cut.
    cut: [u8; MAX_FRAME_BYTES],
    cut_length: usize,
}

impl Decoder {
    /// A decoder that reads frames in `mode` unless a Start frame names another.
    pub fn new(mode: Mode) -> Self {
        Self {
            mode,
            cycles: 0,
            start_timer: None,
            stopped: false,
            overruns: 0,
            unknown_bytes: 0,
            fresh: true,
            last: Last::Quiet { cycles: 1 },
            anchor: None,
            cut: [0; MAX_FRAME_BYTES],
            cut_length: 0,
        }
    }

    /// Reads the payload of the unit's next packet: at most seven words.
    pub fn feed(&mut self, payload: &[u32], sink: &mut impl Sink) {
        // Room for a cut frame in front, and for an 8-byte read at the last byte.
        let mut bytes = [0; 4 * PACKET_WORDS + 2 * MAX_FRAME_BYTES];
        bytes[..MAX_FRAME_BYTES].copy_from_slice(&self.cut);
        let mut end = self.cut_length;
        for word in payload {
            bytes[end..end + 4].copy_from_slice(&word.to_be_bytes());
            end += 4;
        }
        let window =
            |at: usize| -> [u8; MAX_FRAME_BYTES] { std::array::from_fn(|i| bytes[at + i]) };
        let mut at = 0;
        self.cut_length = 0;
        while at < end && self.mode != Mode::Execution {
            let (frame, length) = Frame::read(u64::from_be_bytes(window(at)), self.mode);
            // A running unit cannot change its mode, so such a Start is a damaged byte. Obeying
            // it would lose the rest of the stream.
            if matches!(frame, Frame::Start { mode, .. } if mode != self.mode)
                && !(self.fresh || self.stopped)
            {
                self.unknown_bytes += 1;
                at += 1;
                continue;
            }
            if at + length > end {
                (self.cut, self.cut_length) = (window(at), end - at);
                break;
            }
            at += length;
            self.apply(frame, sink);
        }
    }

    #[inline(always)]
    fn apply(&mut self, frame: Frame, sink: &mut impl Sink) {
        let mut count = 1;
        match frame {
            Frame::Event { slots, gap } => {
                let period = u64::from(gap) + 1;
                self.last = Last::Event { slots, period };
            }
            Frame::Pc { slots, pc } => self.last = Last::Pc { slots, pc },
            Frame::Sync => {
                let cycles = SYNC_CYCLES.into();
                self.last = Last::Quiet { cycles };
            }
            Frame::Filler | Frame::Repeat(0) => return,
            Frame::Repeat(times) => count = times.into(),
            Frame::Unknown(_) => return self.unknown_bytes += 1,
            Frame::Stop { gap } => {
                self.cycles += u64::from(gap);
                self.stopped = true;
                self.last = Last::Quiet { cycles: 1 };
                return;
            }
            Frame::Start {
                mode,
                timer,
                resumed,
            } => return self.start(mode, timer, resumed),
        }
        self.fresh = false;
        match self.last {
            Last::Event { slots, period } => {
                sink.run(Run {
                    slots,
                    first: self.cycles + period,
                    period,
                    count,
                });
                self.cycles += period * count;
            }
            Last::Pc { slots, pc } => sink.pc(slots, pc, count),
            Last::Quiet { cycles } => self.cycles += cycles * count,
        }
    }

    #[cold]
    fn start(&mut self, mode: Mode, timer: u64, resumed: bool) {
        if self.fresh {
            self.start_timer = Some(timer);
        }
        if let Some((cycle, earlier)) = self.anchor {
            // mlir-aie has the start event reset the timer just after the Start frame samples it.
            // Other hosts let it run. Take the first reading that does not turn the clock back.
            let mut readings = timer.checked_sub(earlier).into_iter().chain([timer]);
            let plausible = self.cycles..LATEST_RESTART;
            if let Some(since) = readings.find(|since| plausible.contains(&(cycle + since))) {
                self.cycles = cycle + since;
            }
        }
        if !resumed || self.anchor.is_none() {
            self.anchor = Some((self.cycles, timer));
        }
        self.overruns += u64::from(resumed);
        self.mode = mode;
        self.last = Last::Quiet { cycles: 1 };
        (self.fresh, self.stopped) = (false, false);
    }
}
