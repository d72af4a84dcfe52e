//! Draws a trace as lanes over time: the whole capture, and a close-up when that is too dense.
//!
//! A lane shows single spans while they are far enough apart, and otherwise the share of each
//! pixel's cycles in which the event is high. The picture's size does not depend on the length.

use std::ops::Range;

use designs::trace::Mode;
use measure::Result;
use trace::{Lane, Timeline, Trace, UnitSummary};

use super::svg::{Font, Svg};
use super::text::{MODELLED, is_used, label, percent};

const WIDTH: f64 = 1100.0;
const MARGIN: f64 = 16.0;
/// The lanes' left edge and width. Labels lie to their left and shares to their right.
const LEFT: f64 = 250.0;
const BINS: u64 = 780;
const LANE_HEIGHT: f64 = 16.0;
const LANE_PITCH: f64 = 20.0;
/// About what fits in a label and in a line of the heading.
const LABEL_CHARS: usize = 34;
const LINE_CHARS: usize = 165;
/// More units than this get no close-up but the busiest core's.
const CLOSE_UP_UNITS: usize = 3;

const KERNEL: &str = "#2166ac";
const ZEROING: &str = "#92c5de";
const STALL: &str = "#d6402b";
const PORT: &str = "#1b9e77";
const OTHER: &str = "#7570b3";
const GROUND: &str = "#f3f4f6";
const GRID: &str = "#d5d8dd";
const HIGHLIGHT: &str = "#f2b705";

const BODY: Font = Font {
    size: 12,
    bold: false,
    colour: "#1f2328",
    anchor: "start",
};
const HEADING: Font = Font { bold: true, ..BODY };
const TITLE: Font = Font {
    size: 16,
    ..HEADING
};
const NOTE: Font = Font {
    size: 11,
    colour: "#59636e",
    ..BODY
};
const LABEL: Font = Font {
    size: 11,
    anchor: "end",
    ..BODY
};

/// The picture of `cycles`, or of the whole trace.
pub(super) fn draw(trace: &Trace, title: &str, cycles: Option<Range<u64>>) -> Result<String> {
    let summary = &trace.summary;
    let mut page = Page {
        svg: Svg::default(),
        y: MARGIN,
    };
    page.paragraph(TITLE, &shortened(title, LINE_CHARS / 2));
    if summary.modelled {
        page.paragraph(HEADING, MODELLED);
    }
    if let Some(bound) = &summary.bound {
        page.paragraph(BODY, &bound.sentence);
    }
    let is_timed = |unit: &UnitSummary| unit.mode == Mode::EventTime && unit.packets > 0;
    let units = &summary.units;
    let timed = units.iter().filter(|unit| is_timed(unit)).count();

    let (heading, close_up) = match cycles {
        None => ("Whole capture, in cycles", trace.close_up()),
        Some(_) => ("Chosen cycles", None),
    };
    let Range { start, end } = cycles.unwrap_or(0..u64::MAX);
    let window = start..end.min(summary.cycles + 1).max(start + 1);
    let timelines = trace.timelines(window, BINS)?;
    let rows = units.iter().zip(&timelines).filter(|row| is_timed(row.0));
    page.panel(heading, &rows.collect::<Vec<_>>(), close_up.as_ref());

    if let Some(window) = close_up {
        let busiest = summary.busiest_core().filter(|_| timed > CLOSE_UP_UNITS);
        let is_shown = |unit: &UnitSummary| busiest.is_none_or(|core| core.unit == unit.unit);
        let timelines = trace.timelines(window, BINS)?;
        let rows = units.iter().zip(&timelines);
        let rows = rows.filter(|row| is_timed(row.0) && is_shown(row.0));
        page.panel(
            "The cycles marked in yellow",
            &rows.collect::<Vec<_>>(),
            None,
        );
    }
    page.y += 8.0;
    for unit in units.iter().filter(|unit| !is_timed(unit)) {
        page.paragraph(NOTE, &format!("{} has no timed events.", unit.unit));
    }
    page.paragraph(
        NOTE,
        "Where spans are too close to draw apart, the height is the share of cycles in which the \
         event is high. Percentages are of the cycles shown.",
    );
    Ok(page.svg.finish(WIDTH, page.y + MARGIN))
}

/// A picture that is filled from the top down.
struct Page {
    svg: Svg,
    y: f64,
}

/// A lane's label, and what is drawn in it in which colour.
type Row<'a> = (String, &'a Lane, &'static str);

impl Page {
    fn paragraph(&mut self, font: Font, text: &str) {
        let mut lines = vec![String::new()];
        for word in text.split_inclusive(' ') {
            match lines.last_mut() {
                Some(line) if line.len() + word.len() <= LINE_CHARS => *line += word,
                _ => lines.push(word.into()),
            }
        }
        for line in lines {
            self.y += f64::from(font.size) + 5.0;
            self.svg.text(MARGIN, self.y - 3.0, font, line.trim_end());
        }
    }

    /// A heading and a time axis, and under them each unit's lanes.
    fn panel(
        &mut self,
        heading: &str,
        units: &[(&UnitSummary, &Timeline)],
        marked: Option<&Range<u64>>,
    ) {
        let Some(window) = units.first().map(|(_, timeline)| &timeline.window) else {
            return;
        };
        self.y += 30.0;
        self.svg.text(MARGIN, self.y, HEADING, heading);
        let centred = Font {
            anchor: "middle",
            ..NOTE
        };
        for tick in ticks(window) {
            self.svg
                .text(x_of(tick, window), self.y, centred, &grouped(tick));
        }

        self.y += 4.0;
        for (unit, timeline) in units {
            let rows = rows(unit, timeline);
            self.svg
                .text(MARGIN, self.y + 14.0, BODY, &unit.unit.to_string());
            let (top, height) = (self.y, LANE_PITCH * (rows.len() + 1) as f64);
            for tick in ticks(window) {
                self.svg
                    .rect(x_of(tick, window) - 0.5, top, 1.0, height, GRID);
            }
            self.y += LANE_PITCH;
            rows.iter().for_each(|row| self.lane(row, timeline));
            if let Some(marked) = marked {
                let [left, right] = [marked.start, marked.end].map(|cycle| x_of(cycle, window));
                self.svg
                    .rect(left, top + 10.0, (right - left).max(3.0), 7.0, HIGHLIGHT);
            }
        }
    }

    fn lane(&mut self, (label, lane, colour): &Row, timeline: &Timeline) {
        let Timeline {
            window, bin_cycles, ..
        } = timeline;
        let baseline = self.y + LANE_HEIGHT;
        let label = shortened(label, LABEL_CHARS);
        self.svg.text(LEFT - 8.0, baseline - 4.0, LABEL, &label);
        self.svg
            .rect(LEFT, self.y, BINS as f64, LANE_HEIGHT, GROUND);
        let cycles = window.end - window.start;
        let far_apart = lane.spans <= BINS / 16 || *bin_cycles == 1;
        let is_inside = |bins: u64| {
            let neighbours = [(bins as usize).wrapping_sub(2), bins as usize];
            neighbours.iter().all(|&bin| lane.high.get(bin) > Some(&0))
        };
        let bars = (1..).zip(&lane.high).map(|(bins, &high)| {
            let end = (bins * bin_cycles).min(cycles);
            let share = high as f64 / (end - (bins - 1) * bin_cycles) as f64;
            let height = match high {
                0 => 0.0,
                // A gap of less than a pixel would make two spans look like one.
                _ if far_apart && (0.5..1.0).contains(&share) && is_inside(bins) => 0.0,
                _ if far_apart => LANE_HEIGHT,
                _ => (share * LANE_HEIGHT).max(2.0),
            };
            (x_of(window.start + end, window), height)
        });
        self.svg.bars(LEFT, baseline, bars, colour);
        let share = lane.high.iter().sum::<u64>() as f64 / cycles as f64;
        self.svg
            .text(WIDTH - MARGIN, baseline - 4.0, LABEL, &percent(share));
        self.y += LANE_PITCH;
    }
}

fn rows<'a>(unit: &UnitSummary, timeline: &'a Timeline) -> Vec<Row<'a>> {
    let mut rows = Vec::new();
    if let Some(calls) = &unit.calls {
        rows.push(("kernel calls".into(), &timeline.kernel_calls, KERNEL));
        if calls.zeroing.is_some() {
            rows.push(("zeroing calls".into(), &timeline.zeroing_calls, ZEROING));
        }
    }
    for (slot, lane) in unit.slots.iter().zip(&timeline.slots) {
        let has = |words: &[&str]| words.iter().any(|word| slot.name.contains(word));
        let is_drawn_as_calls = unit.calls.is_some() && has(&["INSTR_EVENT_"]);
        let colour = match () {
            () if has(&["STALL", "STARVATION", "BACKPRESSURE", "CONFLICT"]) => STALL,
            () if has(&["PORT_", "DMA_"]) => PORT,
            () => OTHER,
        };
        if is_used(slot) && (unit.named || slot.count > 0) && !is_drawn_as_calls {
            let matrix = slot
                .matrix
                .map_or(String::new(), |name| format!("{name}: "));
            rows.push((matrix + &label(slot), lane, colour));
        }
    }
    rows
}

fn x_of(cycle: u64, window: &Range<u64>) -> f64 {
    let along = cycle.saturating_sub(window.start) as f64 / (window.end - window.start) as f64;
    LEFT + BINS as f64 * along.min(1.0)
}

/// Round cycle numbers, as many as there is room to label.
fn ticks(window: &Range<u64>) -> impl Iterator<Item = u64> {
    let label_width = 7 * grouped(window.end).len() as u64 + 16;
    let least = (window.end - window.start).div_ceil(BINS / label_width.max(80));
    let decade = 10u64.pow(least.ilog10());
    let mut steps = [1, 2, 5, 10].map(|factor| decade * factor).into_iter();
    let step = steps.find(|&step| step >= least).unwrap_or(least);
    (window.start.div_ceil(step)..=(window.end - 1) / step).map(move |tick| tick * step)
}

/// `number` with its digits in threes.
fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

fn shortened(text: &str, chars: usize) -> String {
    match text.chars().count() > chars {
        true => text.chars().take(chars - 1).chain(['…']).collect(),
        false => text.into(),
    }
}
