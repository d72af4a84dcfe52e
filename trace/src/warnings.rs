//! What is missing from a capture or wrong with it.

use designs::Encoding;
use designs::trace::Mode;

use super::capture::Capture;
use super::inventory::Inventory;
use super::summary::{Summary, UnitSummary};

/// The units that one warning names.
const UNITS_NAMED: usize = 4;

pub(super) fn about(capture: &Capture, inventory: &Inventory, summary: &Summary) -> Vec<String> {
    let mut warnings = garbled(capture, inventory);
    warnings.extend(damage(capture, inventory));
    if capture.whole_words_end < capture.contents.len() {
        warnings.push(format!("{} is cut short inside a word", capture.name));
    }
    if summary.full {
        warnings.push(full_buffer(inventory));
    }
    let mut warn = |applies: &dyn Fn(&UnitSummary) -> bool, what: &str| {
        let units: Vec<_> = summary.units.iter().filter(|unit| applies(unit)).collect();
        let named = units.iter().take(UNITS_NAMED).map(|u| u.unit.to_string());
        let named = named.collect::<Vec<_>>().join(", ");
        match units.len() {
            0 => {}
            1..=UNITS_NAMED => warnings.push(format!("{named}: {what}")),
            all => warnings.push(format!("{named} and {} more: {what}", all - UNITS_NAMED)),
        }
    };
    let decoded = |unit: &UnitSummary| unit.packets > 0 && unit.mode != Mode::Execution;
    warn(
        &|unit| unit.packets == 0,
        "set up for tracing, but sent no packet; less than a packet of data stays on the chip",
    );
    warn(
        &|unit| unit.packets > 0 && unit.mode == Mode::Execution,
        "traced in execution mode, whose format is not documented; its packets are skipped",
    );
    warn(
        &|unit| decoded(unit) && unit.start_timer.is_none(),
        "no Start frame, so the capture opens in the middle of tracing, as it does after an \
         earlier launch; cycles count from the first frame and are not aligned",
    );
    warn(
        &|unit| decoded(unit) && !unit.stopped && !summary.full,
        "no Stop frame, so the last events may have stayed on the chip",
    );
    warn(
        &|unit| unit.overruns > 0,
        "the unit overran and lost events; trace fewer or quieter events",
    );
    warn(
        &|unit| unit.unknown_bytes > 0,
        "skipped bytes that open no frame; later cycles may be wrong",
    );
    warn(
        &|unit| {
            let rate = unit.calls.as_ref().and_then(|calls| calls.rate);
            rate.is_some_and(|rate| {
                let peak = rate.peak.filter(|peak| !peak.assumed);
                peak.is_some_and(|peak| rate.in_kernel > f64::from(peak.macs))
            })
        },
        "faster than the device's peak, so the tile, the type or the device is not this capture's",
    );
    warnings
}

pub(super) fn full_buffer(inventory: &Inventory) -> String {
    let bytes = 4 * inventory.words;
    // Buffers have round sizes. mlir-aie's Python host leaves the zeros out of its dump.
    let doubt = match bytes % 256 {
        0 => "",
        _ => ", unless the dump was cut or stripped of zeros",
    };
    format!(
        "the trace buffer is full ({bytes} bytes{doubt}), so later events are missing; raise the \
         trace size, in the design and in -t, or trace fewer events"
    )
}

fn garbled(capture: &Capture, inventory: &Inventory) -> Vec<String> {
    let (name, garbled) = (&capture.name, &inventory.garbled);
    let named = garbled.named.iter().map(|(_, bad)| {
        let error = bad.error(&capture.contents);
        format!("{name}: {error}; it is skipped, and any later cycles may be wrong")
    });
    let more = garbled.count - garbled.named.len() as u64;
    let more = (more > 0).then(|| format!("{name}: {more} more garbled words are skipped"));
    named.chain(more).collect()
}

fn damage(capture: &Capture, inventory: &Inventory) -> Vec<String> {
    let named = inventory.damage.iter().map(|(word, damage)| {
        let place = match capture.encoding {
            Encoding::Text => format!("word {}", word + 1),
            Encoding::Binary => format!("byte {}", 4 * word),
        };
        format!(
            "{}: damaged packet at {place}: {damage}; later cycles of its unit may be early",
            capture.name
        )
    });
    let more = inventory.damaged - inventory.damage.len() as u64;
    let more = (more > 0).then(|| format!("{}: {more} more damaged packets", capture.name));
    named.chain(more).collect()
}
