//! Turns the tallies of a capture into its summary.

use std::cmp::Reverse;

use designs::trace::{Decoder, MODELLED_TIMER, Mode, SLOTS, UnitKind, slots_in};

use super::bound;
use super::calls::Sorted;
use super::context::Context;
use super::inventory::Inventory;
use super::slots::TracedUnit;
use super::summary::{
    CallSummary, Pauses, Rate, SlotSummary, Stalls, Summary, UnitSummary, Working,
};
use super::tally::{Activity, Counts, Gaps, Tally};

/// The program counters that are listed for each slot of an event-PC stream.
const TOP_PCS: usize = 3;

/// Pauses make up more than this share of the time between calls.
const PAUSE_SHARE: f64 = 0.75;

impl Summary {
    pub(super) fn new(
        inventory: &Inventory,
        traced_units: &[TracedUnit],
        tallies: Vec<Tally>,
        decoders: &[Decoder],
        context: &Context,
    ) -> Self {
        let timers = decoders.iter().filter_map(|decoder| decoder.start_timer);
        let origin = timers.min().filter(|_| !context.unaligned);
        let parts = traced_units.iter().zip(tallies).zip(decoders);
        let units: Vec<_> = parts
            .map(|((traced, tally), decoder)| {
                UnitSummary::new(traced, &tally, decoder, origin, context)
            })
            .collect();
        let running = |unit: &UnitSummary| unit.packets > 0 && !unit.stopped;
        let ends = units.iter().map(|unit| unit.offset + unit.cycles);
        let mut summary = Self {
            modelled: units
                .iter()
                .any(|unit| unit.start_timer == Some(MODELLED_TIMER)),
            aligned: !context.unaligned,
            target: context.target,
            kernel: context.kernel,
            buffer_bytes: 4 * inventory.words,
            used_bytes: 4 * inventory.used_words,
            full: inventory.reaches_end() && units.iter().any(running),
            packets: inventory.packets(),
            damaged_packets: inventory.damaged,
            cycles: ends.max().unwrap_or(0),
            bound: None,
            units,
        };
        summary.bound = summary.busiest_core().and_then(|core| core.bound.clone());
        summary
    }

    /// The core that spends most of its working time in calls. The others wait at least as much,
    /// so it shows what holds the design back. One call says nothing about waiting.
    pub fn busiest_core(&self) -> Option<&UnitSummary> {
        let rank = |unit: &UnitSummary| {
            let calls = unit.calls.as_ref();
            let rank = calls.map(|calls| (calls.all.count > 1, calls.working.share_in_calls));
            rank.unwrap_or((false, -1.0))
        };
        let judged = self.units.iter().rev().filter(|unit| unit.bound.is_some());
        judged.max_by(|a, b| rank(a).partial_cmp(&rank(b)).expect("shares are numbers"))
    }
}

impl UnitSummary {
    fn new(
        traced: &TracedUnit,
        tally: &Tally,
        decoder: &Decoder,
        origin: Option<u64>,
        context: &Context,
    ) -> Self {
        let whole = Counts {
            cycles: decoder.cycles,
            high: tally.high(),
        };
        let sorted = tally.work.calls.sort(context.kernel.is_some());
        let calls =
            sorted.map(|sorted| CallSummary::new(traced, &tally.work, sorted, decoder, context));
        let (calls, working) = calls.unzip();
        let slot = |slot: usize| SlotSummary {
            name: (traced.names[slot].clone()).unwrap_or_else(|| format!("slot {slot}")),
            port: traced.monitors[slot].map(|monitor| monitor.to_string()),
            matrix: traced.matrix(slot, context),
            count: tally.spans(slot) + tally.by_pc.iter().map(|at| at[slot]).sum::<u64>(),
            cycles: whole.high[slot],
            share: share(whole.high[slot], whole.cycles),
            working_share: working.map(|counts| share(counts.high[slot], counts.cycles)),
            top_pcs: top_pcs(&tally.by_pc, slot),
        };
        let is_timed_core =
            traced.module == UnitKind::Core && decoder.mode == Mode::EventTime && whole.cycles > 0;
        let mut summary = Self {
            unit: traced.unit,
            design_column: traced.in_design.map(|tile| tile.column),
            mode: decoder.mode,
            packets: traced.arrival.map_or(0, |(_, packets)| packets),
            cycles: decoder.cycles,
            start_timer: decoder.start_timer,
            offset: (decoder.start_timer.zip(origin)).map_or(0, |(timer, origin)| timer - origin),
            stopped: decoder.stopped,
            overruns: decoder.overruns,
            unknown_bytes: decoder.unknown_bytes,
            named: traced.names.iter().any(Option::is_some),
            slots: (0..SLOTS).map(slot).collect(),
            stalls: is_timed_core.then(|| Stalls::new(traced, whole)),
            calls,
            bound: None,
        };
        summary.bound = bound::judge(&summary);
        summary
    }
}

impl Stalls {
    fn new(traced: &TracedUnit, counts: Counts) -> Self {
        let of = |event| {
            let slot = slots_in(traced.core_slot(event)).next()?;
            Some(share(counts.high[slot], counts.cycles))
        };
        Self {
            lock: of("LOCK_STALL"),
            memory: of("MEMORY_STALL"),
            stream: of("STREAM_STALL"),
            cascade: of("CASCADE_STALL"),
        }
    }
}

impl CallSummary {
    /// Also returns the counts of the working time.
    fn new(
        traced: &TracedUnit,
        work: &Activity,
        sorted: Sorted,
        decoder: &Decoder,
        context: &Context,
    ) -> (Self, Counts) {
        let pauses = pauses(work, &sorted, decoder).filter(|_| !context.one_launch);
        let Sorted {
            all,
            kernel,
            zeroing,
        } = sorted;
        let in_calls = all.mean * all.count as f64;
        let span = work.last_exit.minus(work.first_entry);
        let counts = span.minus(pauses.unwrap_or_default().total);
        let rate = context.kernel.map(|computed| Rate {
            in_kernel: computed.tile.macs() / kernel.mean,
            sustained: computed.tile.macs() * kernel.count as f64 / counts.cycles as f64,
            peak: (context.target.zip(computed.dtype_in))
                .map(|(target, dtype)| target.peak(dtype, computed.bfp16)),
        });
        let before_last = counts.cycles - work.calls.last_length.unwrap_or(0);
        let summary = Self {
            kernel,
            zeroing,
            all,
            period: (kernel.count > 1).then(|| before_last as f64 / (kernel.count - 1) as f64),
            working: Working {
                cycles: counts.cycles,
                share_in_calls: in_calls / counts.cycles as f64,
                stalls: Stalls::new(traced, counts),
                pauses: pauses.map(|gaps| Pauses {
                    count: gaps.count,
                    first: gaps.first,
                    cycles: gaps.total.cycles,
                }),
            },
            rate,
            landmark: match all.count {
                ..8 => work.first_entry.cycles,
                _ => work.landmarks[0],
            },
        };
        (summary, counts)
    }
}

/// The long gaps between calls, if the capture shows a change of launch for each of them. Any
/// more, and they may be the design's own stalls, so all of them count as working time.
fn pauses(work: &Activity, calls: &Sorted, decoder: &Decoder) -> Option<Gaps> {
    // A capture with no Start frame opens with the tail of an earlier launch. It takes three
    // tiles of C to show that one long gap is not the wait for every tile.
    let tiles = calls.zeroing.map_or(0, |zeroing| zeroing.count);
    let has_tail = decoder.start_timer.is_none() && tiles >= 3;
    let changes = decoder.restarts + u64::from(has_tail);
    let (gaps, all) = (work.launch_gaps, calls.all);
    let span = work.last_exit.cycles - work.first_entry.cycles;
    let between_calls = span as f64 - all.mean * all.count as f64;
    let are_pauses = (1..=changes).contains(&gaps.count)
        && gaps.total.cycles as f64 > PAUSE_SHARE * between_calls
        && gaps.total.cycles / gaps.count > all.max;
    are_pauses.then_some(gaps)
}

fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

fn top_pcs(by_pc: &[[u64; SLOTS]], slot: usize) -> Vec<(u16, u64)> {
    let counts = (0..).zip(by_pc).map(|(pc, counts)| (pc, counts[slot]));
    let mut counts: Vec<_> = counts.filter(|&(_, count)| count > 0).collect();
    counts.sort_by_key(|&(_, count)| Reverse(count));
    counts.truncate(TOP_PCS);
    counts.shrink_to_fit();
    counts
}
