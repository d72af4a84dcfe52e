//! Turns one unit's payload words into timed events, in constant memory and constant time a frame.

use std::hint::select_unpredictable;

use super::frame::{Form, Kind, MAX_FRAME_BYTES, Mode, SYNC_CYCLES};
use super::packet::PACKET_WORDS;

/// A later Start frame cannot move the clock past this, so that sums of cycles never overflow.
const LATEST_RESTART: u64 = 1 << 60;

/// A packet's payload behind the start of a frame that the packet before it cut.
const MAX_BYTES: usize = 4 * (PACKET_WORDS - 1) + MAX_FRAME_BYTES;

/// `slots` are high in `count` cycles, `period` apart, and nothing is high between those.
/// A period of 1 is a held level. The Start frame is at cycle 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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
struct Last {
    /// Whether it was an event at all, or only time.
    is_event: bool,
    slots: u8,
    /// Its cycles, or in an event-PC stream its program counter.
    value: u64,
}

impl Last {
    const fn quiet(cycles: u64) -> Self {
        Self {
            is_event: false,
            slots: 0,
            value: cycles,
        }
    }
}

/// The state of one unit's stream.
#[derive(Clone, Debug)]
pub struct Decoder {
    /// The mode of the last Start frame, or the one assumed.
    pub mode: Mode,
    /// The cycles covered so far; none in an event-PC stream.
    pub cycles: u64,
    /// The tile's timer at cycle 0, if the stream opens with a Start frame.
    pub start_timer: Option<u64>,
    /// Whether a Stop frame has come since the last Start.
    pub stopped: bool,
    /// How often tracing started anew after the first frame, as it may for each launch.
    pub restarts: u64,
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
    /// Room for one packet's runs.
    runs: [Run; MAX_BYTES],
}

impl Decoder {
    /// A decoder that reads frames in `mode` unless a Start frame names another.
    pub fn new(mode: Mode) -> Self {
        Self {
            mode,
            cycles: 0,
            start_timer: None,
            stopped: false,
            restarts: 0,
            overruns: 0,
            unknown_bytes: 0,
            fresh: true,
            last: Last::quiet(1),
            anchor: None,
            cut: [0; MAX_FRAME_BYTES],
            cut_length: 0,
            runs: [Run::default(); MAX_BYTES],
        }
    }

    /// Reads the payload of the unit's next packet: at most seven words.
    pub fn feed(&mut self, payload: &[u32], sink: &mut impl Sink) {
        // Eight bytes can be read at any place in it.
        let mut bytes = [0; MAX_BYTES + MAX_FRAME_BYTES];
        bytes[..MAX_FRAME_BYTES].copy_from_slice(&self.cut);
        let mut end = std::mem::take(&mut self.cut_length);
        for word in payload {
            bytes[end..end + 4].copy_from_slice(&word.to_be_bytes());
            end += 4;
        }
        let (mut at, mut runs) = (0, 0);
        while at < end && self.mode != Mode::Execution {
            let window = *bytes[at..].first_chunk().expect("the array has room");
            let mut form = Form::table(self.mode)[usize::from(bytes[at])];
            if form.kind == Kind::Start && !self.accepts_start(bytes[at]) {
                (form.kind, form.length) = (Kind::Unknown, 1);
            }
            if at + usize::from(form.length) > end {
                (self.cut, self.cut_length) = (window, end - at);
                break;
            }
            at += usize::from(form.length);
            let bits = u64::from_be_bytes(window);
            if self.mode == Mode::EventTime && matches!(form.kind, Kind::Event | Kind::Repeat) {
                let run = self.advance(form, bits);
                self.runs[runs] = run;
                runs += usize::from(self.last.is_event & (run.count > 0));
            } else {
                self.apply_rare(form, bits, sink);
            }
        }
        for &run in &self.runs[..runs] {
            sink.run(run);
        }
    }

    /// Plays an Event or Repeat frame of an event-time stream, with no branch on which it is.
    #[inline(always)]
    fn advance(&mut self, form: Form, bits: u64) -> Run {
        let (slots, value) = form.fields(bits);
        let is_event = form.kind == Kind::Event;
        let run = Run {
            slots: select_unpredictable(is_event, slots, self.last.slots),
            period: select_unpredictable(is_event, value + 1, self.last.value),
            count: select_unpredictable(is_event, 1, value),
            first: self.cycles,
        };
        self.last = Last {
            is_event: self.last.is_event | is_event,
            slots: run.slots,
            value: run.period,
        };
        self.fresh &= run.count == 0;
        self.cycles += run.period * run.count;
        Run {
            first: run.first + run.period,
            ..run
        }
    }

    /// A running unit cannot change its mode, so a Start that does is a damaged byte. Obeying it
    /// would lose the rest of the stream.
    fn accepts_start(&self, first_byte: u8) -> bool {
        Mode::from_bits(first_byte)
            .is_some_and(|mode| mode == self.mode || self.fresh || self.stopped)
    }

    fn apply_rare(&mut self, form: Form, bits: u64, sink: &mut impl Sink) {
        let (slots, value) = form.fields(bits);
        match form.kind {
            Kind::Pc => {
                self.last = Last {
                    is_event: true,
                    slots,
                    value,
                };
                self.fresh = false;
                sink.pc(slots, value as u16, 1);
            }
            Kind::Repeat if self.last.is_event && value > 0 => {
                sink.pc(self.last.slots, self.last.value as u16, value);
            }
            Kind::Sync => {
                self.last = Last::quiet(SYNC_CYCLES.into());
                self.fresh = false;
                self.pass(SYNC_CYCLES.into());
            }
            Kind::Stop => {
                self.last = Last::quiet(1);
                self.stopped = true;
                self.pass(value);
            }
            Kind::Start => self.start(bits),
            Kind::Unknown => self.unknown_bytes += 1,
            Kind::Event | Kind::Repeat => {}
        }
    }

    /// Lets quiet cycles pass, in a stream that keeps time.
    fn pass(&mut self, cycles: u64) {
        if self.mode == Mode::EventTime {
            self.cycles += cycles;
        }
    }

    #[cold]
    fn start(&mut self, bits: u64) {
        let (first_byte, timer) = ((bits >> 56) as u8, bits << 8 >> 8);
        let resumed = first_byte & 4 != 0;
        if self.fresh {
            self.start_timer = Some(timer);
        }
        if let Some((cycle, earlier)) = self.anchor.filter(|_| self.mode == Mode::EventTime) {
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
        self.restarts += u64::from(!resumed && !self.fresh);
        self.overruns += u64::from(resumed);
        self.mode = Mode::from_bits(first_byte).unwrap_or(self.mode);
        self.last = Last::quiet(1);
        (self.fresh, self.stopped) = (false, false);
    }
}
