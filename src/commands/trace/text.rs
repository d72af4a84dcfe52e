//! A trace's summary as text.

use designs::trace::Mode;
use measure::observer::Observer;
use trace::{CallStats, CallSummary, SlotSummary, Stalls, Summary, UnitSummary};

use crate::console::{Console, say};

pub(super) const MODELLED: &str = "These cycles are modelled, not measured; the simulator leaves out DDR and the DMAs' bank conflicts.";

pub(super) fn print(summary: &Summary, console: &Console) {
    say!(
        console,
        "Trace: {} packets in {} of {} bytes, {} cycles",
        summary.packets,
        summary.used_bytes,
        summary.buffer_bytes,
        summary.cycles
    );
    if summary.modelled {
        say!(console, "{MODELLED}");
    }
    let heard = || summary.units.iter().filter(|unit| unit.packets > 0);
    for unit in heard() {
        say!(console);
        print_unit(summary, unit, console);
        print_design_names(unit, console);
    }
    if let Some(bound) = &summary.bound {
        say!(console, "\n{}", bound.sentence);
    }
    if heard().any(|unit| !unit.named) {
        console.notice(
            "some slots are only numbered, so no calls or stalls are found in them; name them \
             with -i INSTS or --slots",
        );
    }
    if let Some(calls) = summary.busiest_core().and_then(|core| core.calls.as_ref()) {
        match calls.rate.map(|rate| rate.peak) {
            None => console.notice("for a matrix kernel's MACs a cycle, add -x XCLBIN or --tile"),
            Some(None) => console.notice("for the peak rate, add -x, or --dtype-in and --target"),
            Some(Some(_)) => {}
        }
    }
}

fn print_unit(summary: &Summary, unit: &UnitSummary, console: &Console) {
    let (name, packets) = (unit.unit, unit.packets);
    match unit.mode {
        Mode::Execution => say!(console, "{name}: {packets} packets in execution mode"),
        Mode::EventPc => {
            say!(console, "{name}: {packets} packets in event-PC mode");
            print_slots(unit, "  commonest at", commonest_pcs, console);
        }
        Mode::EventTime => {
            let (cycles, first) = (unit.cycles, unit.offset);
            say!(
                console,
                "{name}: {packets} packets, {cycles} cycles from cycle {first}"
            );
            if let Some(calls) = &unit.calls {
                print_calls(summary, calls, console);
            }
            if let Some(stalls) = unit.stalls.filter(|_| unit.named) {
                say!(console, "  stalls, whole capture: {}", describe(stalls));
            }
            if let Some(calls) = &unit.calls {
                say!(
                    console,
                    "  stalls, while working: {}",
                    describe(calls.working.stalls)
                );
            }
            let working = if unit.calls.is_some() { " working" } else { "" };
            let heading = format!("{:>12}{:>8}{working}", "cycles", "share");
            print_slots(unit, &heading, time_taken, console);
        }
    }
}

/// Packets carry the device's columns and ports, where a design has its own columns and matrices.
fn print_design_names(unit: &UnitSummary, console: &Console) {
    let slots = unit.slots.iter().enumerate();
    let matrices =
        slots.filter_map(|(index, slot)| Some(format!("slot {index} carries {}", slot.matrix?)));
    let place = (unit
        .design_column
        .filter(|&column| column != unit.unit.column))
    .map(|column| format!("this is tile ({column},{})", unit.unit.row));
    let names: Vec<_> = place.into_iter().chain(matrices).collect();
    if !names.is_empty() {
        say!(console, "  in the design, {}", names.join(", "));
    }
}

fn print_calls(summary: &Summary, calls: &CallSummary, console: &Console) {
    let row = |label: &str, stats: CallStats| {
        let CallStats {
            count,
            first,
            min,
            mean,
            max,
        } = stats;
        say!(
            console,
            "  {label} calls: {count}; cycles first {first}, min {min}, mean {mean:.1}, max {max}"
        );
    };
    row("kernel", calls.kernel);
    if let Some(zeroing) = calls.zeroing {
        row("zeroing", zeroing);
    }
    if let Some(period) = calls.period {
        say!(
            console,
            "  period: {period:.1} cycles from one kernel call to the next"
        );
    }
    let (Some(rate), Some(kernel)) = (calls.rate, summary.kernel) else {
        return;
    };
    let of_peak = |macs: f64| match rate.peak {
        Some(peak) => format!("{macs:.1} ({:.0}%)", 100.0 * macs / f64::from(peak.macs)),
        None => format!("{macs:.1}"),
    };
    let peak = match (rate.peak, summary.target, kernel.dtype_in) {
        (Some(peak), Some(target), Some(dtype)) => {
            let assumed = if peak.assumed { "assumed to be " } else { "" };
            let bfp16 = if kernel.bfp16 { " as bfp16" } else { "" };
            format!(
                "; the {target} peak for {dtype}{bfp16} is {assumed}{}",
                peak.macs
            )
        }
        _ => String::new(),
    };
    say!(
        console,
        "  MACs a cycle: {} in a {} call, {} while working{peak}",
        of_peak(rate.in_kernel),
        kernel.tile,
        of_peak(rate.sustained)
    );
}

fn describe(stalls: Stalls) -> String {
    let Stalls {
        lock,
        memory,
        stream,
        cascade,
    } = stalls;
    let usual = [("lock", lock), ("memory", memory), ("stream", stream)];
    let kinds = usual
        .into_iter()
        .chain(cascade.map(|_| ("cascade", cascade)));
    let kinds = kinds.map(|(kind, share)| match share {
        Some(share) => format!("{kind} {}", percent(share)),
        None => format!("{kind} not traced"),
    });
    kinds.collect::<Vec<_>>().join(", ")
}

/// A table of the slots in use, whose last columns are `heading` and `rest`.
fn print_slots(
    unit: &UnitSummary,
    heading: &str,
    rest: fn(&SlotSummary) -> String,
    console: &Console,
) {
    let slots = || {
        unit.slots
            .iter()
            .enumerate()
            .filter(|(_, slot)| is_used(slot))
    };
    let width = slots().map(|(_, slot)| label(slot).chars().count()).max();
    let width = width.unwrap_or(0).max("event".len());
    say!(
        console,
        "  slot  {:width$}{:>12}{heading}",
        "event",
        "count"
    );
    for (index, slot) in slots() {
        let (label, count) = (label(slot), slot.count);
        say!(
            console,
            "  {index:>4}  {label:width$} {count:>11}{}",
            rest(slot)
        );
    }
}

fn time_taken(slot: &SlotSummary) -> String {
    let working = slot
        .working_share
        .map(|share| format!("{:>8}", percent(share)));
    let working = working.unwrap_or_default();
    format!(" {:>11}{:>8}{working}", slot.cycles, percent(slot.share))
}

fn commonest_pcs(slot: &SlotSummary) -> String {
    let pcs = slot.top_pcs.iter();
    pcs.map(|(pc, count)| format!("  {pc:#06x} ({count})"))
        .collect()
}

pub(super) fn is_used(slot: &SlotSummary) -> bool {
    slot.count > 0 || slot.name != "NONE"
}

/// The slot's event, and the port that it watches.
pub(super) fn label(slot: &SlotSummary) -> String {
    match &slot.port {
        Some(port) => format!("{} ({port})", slot.name),
        None => slot.name.clone(),
    }
}

pub(super) fn percent(share: f64) -> String {
    match share > 0.0 && share < 0.0005 {
        true => "<0.1%".into(),
        false => format!("{:.1}%", 100.0 * share),
    }
}
