//! Reduces any stretch of a trace to a fixed number of bins, for a picture.

use std::ops::Range;

use designs::trace::{Run, SLOTS, Sink, slots_in};
use measure::Result;

use super::decode::Trace;
use super::levels::{Brackets, Levels, clip};

/// An overview with more calls or spans than these cannot show single ones.
const LEGIBLE_CALLS: u64 = 24;
const LEGIBLE_SPANS: u64 = 400;
/// About how many a close-up shows.
const CLOSE_UP_CALLS: u64 = 7;
const CLOSE_UP_SPANS: u64 = 60;

/// How much of each bin something fills.
#[derive(Clone, Debug)]
pub struct Lane {
    /// The cycles that it is high in each bin.
    pub high: Vec<u64>,
    /// How often it goes high in the window.
    pub spans: u64,
}

/// One unit's activity in a window.
#[derive(Clone, Debug)]
pub struct Timeline {
    /// The cycles shown, on the common clock.
    pub window: Range<u64>,
    /// The width of a bin. The last one may reach past the window.
    pub bin_cycles: u64,
    /// A lane for each slot.
    pub slots: [Lane; SLOTS],
    /// The time inside calls other than zeroing.
    pub kernel_calls: Lane,
    /// The time inside calls that clear a tile of C.
    pub zeroing_calls: Lane,
}

impl Trace<'_> {
    /// Each unit's activity in `window`, which is not empty, in at most `bins` bins.
    pub fn timelines(&self, window: Range<u64>, bins: u64) -> Result<Vec<Timeline>> {
        let bin_cycles = (window.end - window.start).div_ceil(bins);
        let lane = Lane {
            high: vec![0; (window.end - window.start).div_ceil(bin_cycles) as usize],
            spans: 0,
        };
        let units = self.reader.traced_units.iter().zip(&self.summary.units);
        let painters = units.map(|(traced, unit)| Painter {
            timeline: Timeline {
                window: window.clone(),
                bin_cycles,
                slots: std::array::from_fn(|_| lane.clone()),
                kernel_calls: lane.clone(),
                zeroing_calls: lane.clone(),
            },
            offset: unit.offset,
            levels: Levels::default(),
            brackets: Brackets::of(traced),
            longest_zeroing: (unit.calls.as_ref()).and_then(|calls| Some(calls.zeroing?.max)),
        });
        let mut painters: Vec<_> = painters.collect();
        self.reader.replay("Drawing", 0, &mut painters)?;
        Ok(painters.into_iter().map(|p| p.timeline).collect())
    }

    /// A short, typical stretch to draw as well, when the whole trace is too dense to read.
    pub fn close_up(&self) -> Option<Range<u64>> {
        let summary = &self.summary;
        if let Some(core) = summary.busiest_core()
            && let Some(calls) = &core.calls
        {
            let period = calls.working.cycles / calls.all.count;
            if summary.cycles / period.max(1) <= LEGIBLE_CALLS {
                return None;
            }
            let first = core.offset + calls.landmark.saturating_sub(period / 8);
            let end = first + period * CLOSE_UP_CALLS.min(calls.all.count + 1);
            return Some(first..end.min(summary.cycles + 1));
        }
        let timed = summary.units.iter().filter(|unit| unit.cycles > 0);
        let slots = timed.flat_map(|unit| unit.slots.iter().map(move |slot| (slot.count, unit)));
        let (spans, unit) = slots.max_by_key(|&(spans, _)| spans)?;
        let first = unit.offset + unit.cycles / 2;
        (spans > LEGIBLE_SPANS).then(|| first..first + unit.cycles.div_ceil(spans) * CLOSE_UP_SPANS)
    }
}

struct Painter {
    timeline: Timeline,
    offset: u64,
    levels: Levels,
    brackets: Brackets,
    longest_zeroing: Option<u64>,
}

impl Painter {
    /// Paints `count` calls in a row.
    fn paint_calls(&mut self, first: u64, length: u64, count: u64) {
        let cycles = Run {
            slots: 1,
            first,
            period: 1,
            count: length * count,
        };
        let timeline = &mut self.timeline;
        let Some(cycles) = clip(cycles, &timeline.window) else {
            return;
        };
        let lane = match Some(length) <= self.longest_zeroing {
            true => &mut timeline.zeroing_calls,
            false => &mut timeline.kernel_calls,
        };
        lane.spans += count;
        for (bin, high) in spread(cycles, timeline.window.start, timeline.bin_cycles) {
            lane.high[bin] += high;
        }
    }
}

/// The bins that `run` has cycles in, with the number in each. Empty bins are jumped over.
fn spread(run: Run, origin: u64, bin_cycles: u64) -> impl Iterator<Item = (usize, u64)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let bin =
            (done < run.count).then(|| (run.first + done * run.period - origin) / bin_cycles)?;
        let before = done;
        done = run.count_before(origin.saturating_add((bin + 1) * bin_cycles));
        Some((bin as usize, done - before))
    })
}

impl Sink for Painter {
    fn run(&mut self, mut run: Run) {
        run.first += self.offset;
        let held = self.levels.advance(&run);
        if run.slots & self.brackets.slots() != 0 {
            let marks = self.brackets.mark(&run, held);
            if let Some(call) = marks.ended {
                self.paint_calls(call.start, call.end - call.start, 1);
            }
            if marks.repeated > 0 {
                self.paint_calls(run.first, run.period, marks.repeated);
            }
        }
        let timeline = &mut self.timeline;
        let Some(run) = clip(run, &timeline.window) else {
            return;
        };
        let pulses = if run.period > 1 { run.count - 1 } else { 0 };
        for slot in slots_in(run.slots) {
            timeline.slots[slot].spans += u64::from(held >> slot & 1 == 0) + pulses;
        }
        for (bin, high) in spread(run, timeline.window.start, timeline.bin_cycles) {
            slots_in(run.slots).for_each(|slot| timeline.slots[slot].high[bin] += high);
        }
    }

    fn pc(&mut self, _: u8, _: u16, _: u64) {}
}
