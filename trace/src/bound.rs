//! Says in one sentence what bounds a core.

use super::summary::{Bound, CallSummary, Pauses, SlotSummary, Stalls, UnitSummary};

/// With double buffers a core that is fed in time does not wait at all, so a stall of this share
/// is the first thing to mend.
const NOTABLE_STALL: f64 = 0.15;
/// A port that runs this much cannot go much faster.
const SATURATED_PORT: f64 = 0.75;
/// Below this share of time in calls, what happens between them matters more than the kernel.
const MOSTLY_IN_CALLS: f64 = 0.75;

/// `None` for a unit that is not a core, or whose events say nothing about it.
pub(super) fn judge(core: &UnitSummary) -> Option<Bound> {
    let calls = core.calls.as_ref();
    // One call has no time between calls, so then the whole capture is judged.
    let working = calls.filter(|calls| calls.all.count > 1).map(|c| c.working);
    let stalls = working.map_or(core.stalls?, |working| working.stalls);
    let time = if working.is_some() {
        "its working time"
    } else {
        "the capture"
    };
    let unit = core.unit;
    let (by, mut sentence) = match (longest_wait(stalls), stalls.memory, calls) {
        (Some((what, share)), memory, _) if share >= NOTABLE_STALL && Some(share) >= memory => (
            "data-movement",
            format!(
                "Bound by data movement: {unit} waits for {what} in {} of {time}{}",
                percent(share),
                port_clause(&core.slots, working.is_some())
            ),
        ),
        (_, Some(share), _) if share >= NOTABLE_STALL => (
            "memory-conflicts",
            format!(
                "Bound by memory bank conflicts: {unit} stalls on its memory in {} of {time}, so \
                 put the buffers that are used together in different banks",
                percent(share)
            ),
        ),
        (_, _, Some(calls)) if calls.working.share_in_calls < MOSTLY_IN_CALLS => (
            "between-calls",
            format!(
                "Bound by the time between kernel calls: {unit} is in a call for only {} of \
                 {time}, {}",
                percent(calls.working.share_in_calls),
                match stalls.lock {
                    Some(_) => "and lock stalls do not explain it, so give each call more work",
                    None => "and tracing LOCK_STALL would show whether it waits for data",
                }
            ),
        ),
        (_, _, Some(calls)) => ("compute", compute_sentence(core, calls)),
        (None, None, None) => return None,
        (_, _, None) => (
            "unknown",
            format!(
                "Not bound by the stalls that {unit} traces; to judge its kernel the capture needs \
                 a whole call, from INSTR_EVENT_0 to INSTR_EVENT_1"
            ),
        ),
    };
    if let Some(Pauses {
        count,
        first,
        cycles,
    }) = working.and_then(|working| working.pauses)
    {
        let first = first + core.offset;
        sentence += &match count {
            1 => format!(" (one pause of {cycles} cycles, at cycle {first}, is left out)"),
            _ => format!(
                " ({count} pauses of {cycles} cycles in all, the first at cycle {first}, are left out)"
            ),
        };
    }
    sentence.push('.');
    Some(Bound { by, sentence })
}

/// What the core waits for most, and for what share of the time.
fn longest_wait(stalls: Stalls) -> Option<(&'static str, f64)> {
    let waits = [
        ("locks", stalls.lock),
        ("streams", stalls.stream),
        ("the cascade", stalls.cascade),
    ];
    let traced = waits
        .into_iter()
        .filter_map(|(what, share)| Some((what, share?)));
    traced.max_by(|a, b| a.1.total_cmp(&b.1))
}

fn port_clause(slots: &[SlotSummary], working: bool) -> String {
    let share = |slot: &SlotSummary| slot.working_share.filter(|_| working).unwrap_or(slot.share);
    let ports = slots
        .iter()
        .filter(|slot| slot.name.starts_with("PORT_RUNNING"));
    let Some(busiest) = ports.max_by(|a, b| share(a).total_cmp(&share(b))) else {
        return String::new();
    };
    let name = match &busiest.port {
        Some(port) => format!("the stream {port}"),
        None => busiest.name.clone(),
    };
    let running = percent(share(busiest));
    if share(busiest) >= SATURATED_PORT {
        format!(", and {name} runs in {running} of it, so reuse more of what that carries")
    } else {
        format!(
            ", while its busiest traced port, {name}, runs in only {running}, so look at the \
             buffering, the memory tile and the shim"
        )
    }
}

fn compute_sentence(core: &UnitSummary, calls: &CallSummary) -> String {
    let mut sentence = match calls.all.count {
        1 => format!(
            "Bound by the kernel, as far as one call of {} shows",
            core.unit
        ),
        _ => format!(
            "Bound by the kernel: {} is in a call for {} of its working time",
            core.unit,
            percent(calls.working.share_in_calls)
        ),
    };
    if let Some(rate) = calls.rate
        && let Some(peak) = rate.peak
    {
        let share = percent(rate.in_kernel / f64::from(peak.macs));
        sentence += &format!(", and a tile product runs at {share} of the peak rate");
    }
    sentence
}

fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}
