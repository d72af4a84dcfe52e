//! Hides what depends on the machine, the build or the moment.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use serde_json::Value;

/// Keys whose values vary. The type of the value, and the length of an array, still show.
const VARYING_KEYS: &str = "baseline_median_us ceiling_share cold_samples_us gbps gflops \
    max_us mean_us median_us min_us read_ceiling_gbps samples_us seconds setup_us stddev_us \
    threads total_us unix_time version";

/// Patterns, and what replaces them.
const REWRITES: [(&str, &str); 4] = [
    (r"(?m)^note: the data .* fits the .* cache.*\n", ""),
    (r"(?m)^Device: .* \(cpu\)$", "Device: [cpu] (cpu)"),
    (r"(?m)^(  Device += ).*", "${1}[cpu]"),
    (
        r#"("cpu"/>\s*<property name="device.name" value=")[^"]*"#,
        "${1}[cpu]",
    ),
];

/// Patterns in which each group is a time or a rate, with any padding before it. `#` stands for a
/// number.
const TIMINGS: [&str; 14] = [
    r"median (#) us \(one launch\), (#) G",
    r"median (#) us \(\d+ launches, (#) to (#) us, deviation (#)%\), (#) G",
    r"median (#) us then, (#) us now \((#)%\)",
    r"(?:Verify time:| after|Average time +=) (#) s",
    r"(?:time|gflops)(?:=| = )(#)",
    r"(?:Read ceiling:|set-up|ours is) (#)",
    r#"(?:time=|median_us" value=)"(#)""#,
    // A line of a sweep, and a row of its CSV.
    r" ( *#) us ( *#) GOP/s",
    r"(?m)^\d+,\d+,\d+,(#),(#),i16,",
    // A row of the benchmarks' table.
    r"(?m)^\S+ ( *#) ( *#) ( *#) ( *#) ( *#)% ( *#)x$",
    // The columns of the original `asum` and `nnz`, whose widths follow the values.
    r"(?m)^f\d\d_[rc],\d+,\d+,\d+,(#),(#),(#),",
    r"(?m)^\d+,\d+,\d+,\d+,row,(#),(#),",
    r" row  ( *#)  ( *#) ",
    r" dir  ( *)GB/s  ( *)msec ",
];

pub(super) fn text(text: &str) -> String {
    static REWRITERS: LazyLock<[(Regex, &str); REWRITES.len()]> =
        LazyLock::new(|| REWRITES.map(|(pattern, with)| (Regex::new(pattern).unwrap(), with)));
    static TIMERS: LazyLock<[Regex; TIMINGS.len()]> = LazyLock::new(|| {
        TIMINGS.map(|pattern| Regex::new(&pattern.replace('#', r"[-+]?\d[\d.]*")).unwrap())
    });
    let mut text = text.to_owned();
    for (regex, with) in &*REWRITERS {
        text = regex.replace_all(&text, *with).into();
    }
    for regex in &*TIMERS {
        text = regex.replace_all(&text, hide_groups).into();
    }
    text
}

/// The match with `#` for each group that holds more than padding.
fn hide_groups(found: &Captures) -> String {
    let whole = found.get(0).unwrap();
    let mut text = whole.as_str().to_owned();
    for group in (1..found.len()).rev().filter_map(|index| found.get(index)) {
        let range = group.start() - whole.start()..group.end() - whole.start();
        text.replace_range(
            range,
            if group.as_str().trim().is_empty() {
                ""
            } else {
                "#"
            },
        );
    }
    text
}

pub(super) fn json(value: &mut Value) {
    match value {
        Value::String(words) => *words = text(words),
        Value::Array(items) => items.iter_mut().for_each(json),
        Value::Object(object) => {
            let is_cpu = object.get("kind").is_some_and(|kind| kind == "cpu");
            let is_tool = object.contains_key("commit");
            for (key, value) in object {
                match key.as_str() {
                    "name" if is_cpu => hide(value),
                    "target" if is_tool => hide(value),
                    // A build outside a checkout has no commit, and a cache may be unknown.
                    "commit" | "fits_cache" => *value = "[any]".into(),
                    key if VARYING_KEYS.split(' ').any(|varying| varying == key) => hide(value),
                    _ => json(value),
                }
            }
        }
        _ => {}
    }
}

fn hide(value: &mut Value) {
    match value {
        Value::Number(_) => *value = "#".into(),
        Value::String(_) => *value = "[text]".into(),
        Value::Array(items) => items.iter_mut().for_each(hide),
        _ => json(value),
    }
}
