//! `compare`. Where speed matters, real records get samples that the test chooses.

mod files;
mod views;

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::support::Scratch;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/0.1.0");
const ASUM: &str = "asum -n 1000 -i 2 --device cpu";
const SWEEP: &str = "sweep --family single-core -K 32 -N 32 --device sim --iters 1 --warmup 0";

fn record(scratch: &Scratch, command: &str) -> Value {
    scratch
        .run(&format!("{command} --json -"))
        .exits(0)
        .record()
}

/// Gives a result 21 samples that lie evenly within 1% of `median_us`, and the rate `gbps`.
fn retime(result: &mut Value, median_us: f64, gbps: f64) {
    let samples = (-10..=10).map(|step| median_us * (1.0 + f64::from(step) / 1e3));
    result["samples_us"] = samples.collect();
    result["gbps"] = json!(gbps);
}

/// Saves `record` as `NAME.json`, with that median and date.
fn save_timed(scratch: &Scratch, record: &Value, name: &str, median_us: f64, unix_time: u64) {
    let mut record = record.clone();
    retime(&mut record["results"][0], median_us, 1000.0 / median_us);
    record["unix_time"] = json!(unix_time);
    scratch.write(&format!("{name}.json"), record.to_string());
}

/// The cells after `first` in the line of a text table that begins with it.
#[track_caller]
fn row<'a>(text: &'a str, first: &str) -> Vec<&'a str> {
    let cells = |line: &'a str| {
        let cells = line.split("  ").map(str::trim);
        Vec::from_iter(cells.filter(|cell| !cell.is_empty()))
    };
    let mut rows = text.lines().map(cells);
    let row = rows.find(|row| row.first() == Some(&first));
    row.unwrap_or_else(|| panic!("no row {first:?} in\n{text}"))[1..].to_vec()
}

fn csv_rows(scratch: &Scratch, name: &str) -> Vec<HashMap<String, String>> {
    let mut reader = csv::Reader::from_path(scratch.path(name)).unwrap();
    reader.deserialize().map(Result::unwrap).collect()
}

/// What a plot says, having checked that it is XML that only draws.
fn plot_texts(scratch: &Scratch, name: &str) -> Vec<String> {
    let text = scratch.text(name);
    let plot = roxmltree::Document::parse(&text).unwrap();
    let elements = plot.descendants().filter(|node| node.is_element());
    let drawing = ["svg", "rect", "line", "polyline", "circle", "text"];
    let text_of = |node: roxmltree::Node| {
        assert!(drawing.contains(&node.tag_name().name()), "{node:?}");
        Some(node.text()?.trim().to_owned())
    };
    elements.filter_map(text_of).collect()
}

#[track_caller]
fn assert_plot_says(scratch: &Scratch, name: &str, expected: &[&str]) {
    let texts = plot_texts(scratch, name);
    for text in expected {
        assert!(texts.iter().any(|it| it == text), "{text:?} in {texts:?}");
    }
}
