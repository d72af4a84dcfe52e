//! Writes the modelled schedule as the packets that the configured trace units would send.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use designs::Target;
use designs::registers::Port;
use designs::trace::{
    Encoder, Frame, MODELLED_TIMER, Mode, PACKET_WORDS, SLOTS, TraceConfig, Unit, UnitConfig,
    UnitKind, event_name,
};

use super::schedule::{Schedule, Signal};
use super::{CoreWork, Workload};

const PACKET_BYTES: usize = 4 * PACKET_WORDS;

impl Workload {
    /// The first `capacity` bytes, at most, that a launch leaves in the trace buffer. Slots whose
    /// events the model does not have stay low.
    pub fn capture(&self, config: &TraceConfig, capacity: usize) -> Vec<u8> {
        let mut recorders: Vec<_> = config
            .units
            .iter()
            .map(|unit| self.record(unit, capacity))
            .collect();
        let end = recorders.iter().map(|recorder| recorder.cycle).max();
        let end = end.unwrap_or(0);
        let mut streams = Vec::new();
        let mut packets = Vec::new();
        for (stream, mut recorder) in recorders.drain(..).enumerate() {
            recorder.encoder.stop(end);
            let words = recorder.encoder.finish();
            recorder.sent.resize(words.len() / PACKET_WORDS, end);
            let sent = recorder.sent.into_iter().enumerate();
            packets.extend(sent.map(|(packet, cycle)| (cycle, stream, packet)));
            streams.push(words);
        }
        packets.sort_unstable();
        let words = packets.iter().flat_map(|&(_, stream, packet)| {
            &streams[stream][packet * PACKET_WORDS..][..PACKET_WORDS]
        });
        let bytes = words.flat_map(|word| word.to_le_bytes());
        bytes.take(capacity).collect()
    }

    /// Records one unit until its core has finished or it has filled the buffer by itself.
    fn record(&self, config: &UnitConfig, capacity: usize) -> Recorder {
        let mut recorder = Recorder::new(config, self.target);
        let place = (config.unit.column, config.unit.row);
        let mut cores = self.cores.iter();
        let core = cores.find(|core| (core.column, core.row) == place);
        let Some(core) = core.filter(|_| config.mode == Mode::EventTime) else {
            return recorder;
        };
        let signals: [_; SLOTS] = std::array::from_fn(|slot| signal_in(config, slot, core));
        let mut schedule = Schedule::new(self, core);
        while let Some(settled) = schedule.advance() {
            for (signal, span) in schedule.spans.drain(..) {
                let watching = (0..SLOTS).filter(|&slot| signals[slot] == Some(signal));
                let slots: u8 = watching.map(|slot| 1 << slot).sum();
                if slots != 0 {
                    let edges = [span.start, span.end].map(|cycle| Reverse((cycle, slots)));
                    recorder.edges.extend(edges);
                }
            }
            recorder.write_before(settled);
            if recorder.sent.len() * PACKET_BYTES > capacity {
                return recorder;
            }
        }
        recorder.write_before(u64::MAX);
        recorder
    }
}

/// The modelled signal that a slot's event stands for.
fn signal_in(config: &UnitConfig, slot: usize, core: &CoreWork) -> Option<Signal> {
    let operand = |input: bool, channel: u8| {
        let mut operands = if input { 0..2 } else { 2..3 };
        operands.find(|&operand| core.channels[operand] == channel)
    };
    let name = event_name(config.module, config.events[slot], None)?;
    match (config.module, name) {
        (UnitKind::Core, "INSTR_EVENT_0") => Some(Signal::KernelEntry),
        (UnitKind::Core, "INSTR_EVENT_1") => Some(Signal::KernelExit),
        (UnitKind::Core, "INSTR_VECTOR") => Some(Signal::Multiplying),
        (UnitKind::Core, "INSTR_LOCK_ACQUIRE_REQ") => Some(Signal::LockAcquire),
        (UnitKind::Core, "INSTR_LOCK_RELEASE_REQ") => Some(Signal::LockRelease),
        (UnitKind::Core, "LOCK_STALL" | "GROUP_STALL") => Some(Signal::LockStall),
        (UnitKind::Core, _) if name.starts_with("PORT_RUNNING") => {
            let monitor = config.monitors[slot]?;
            let Port::Dma(channel) = monitor.port else {
                return None;
            };
            operand(monitor.master, channel).map(Signal::Moving)
        }
        (UnitKind::Mem, _) => {
            let channel = name.strip_prefix("DMA_")?.strip_suffix("_FINISHED_BD")?;
            let (direction, channel) = channel.split_once('_')?;
            operand(direction == "S2MM", channel.parse().ok()?).map(Signal::Moved)
        }
        _ => None,
    }
}

/// Turns the edges of overlapping signals into one unit's frames.
struct Recorder {
    encoder: Encoder,
    /// The cycles, not yet written, at which slots change.
    edges: BinaryHeap<Reverse<(u64, u8)>>,
    /// The slots that are high from `cycle` on.
    level: u8,
    cycle: u64,
    /// The cycle at which each whole packet left.
    sent: Vec<u64>,
}

impl Recorder {
    fn new(config: &UnitConfig, target: Target) -> Self {
        // A partition of npu1 starts at the array's second column: the first has no shim.
        let column = config.unit.column + u8::from(target == Target::Npu1);
        let unit = Unit {
            column,
            ..config.unit
        };
        let mut encoder = Encoder::new(unit, config.packet_id);
        encoder.push(Frame::Start {
            mode: config.mode,
            timer: MODELLED_TIMER,
            resumed: false,
        });
        Self {
            encoder,
            edges: BinaryHeap::new(),
            level: 0,
            cycle: 0,
            sent: Vec::new(),
        }
    }

    fn write_before(&mut self, limit: u64) {
        while let Some(&Reverse((cycle, slots))) = self.edges.peek()
            && cycle < limit
        {
            self.edges.pop();
            self.encoder
                .hold(self.level, self.cycle, cycle - self.cycle);
            self.sent.resize(self.encoder.packets(), cycle);
            self.level ^= slots;
            self.cycle = cycle;
        }
    }
}
