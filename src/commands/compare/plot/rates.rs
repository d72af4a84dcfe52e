//! Rates: as bars for designs and matrices, which have names, and as curves for sizes.

use std::collections::BTreeSet;

use plotters::style::{BLACK, RGBColor};

use super::HEIGHT;
use crate::commands::compare::chart::{Axis, Chart, Layer, Mark};
use crate::commands::compare::grouping::{Sides, grouped};
use crate::commands::compare::page::{figure, verdict};
use crate::commands::compare::run::{Measure, Run, names};
use crate::layout::shortened;
use crate::plotting::COLOURS;

/// More rows of bars would not fit a screen, so they become dots against size.
const MAX_BAR_ROWS: usize = 32;
const BAR_PIXELS: i32 = 16;
const CEILING: &str = "ceiling";

/// One rate on a chart.
struct Rate<'a> {
    /// Its colour's name in the legend.
    layer: String,
    /// Its row of bars.
    row: String,
    run: &'a Run<'a>,
    /// `None` for a run that went wrong.
    value: Option<f64>,
}

pub(in crate::commands::compare) fn sides(sides: &Sides) -> Vec<Chart> {
    let mut rates = Vec::new();
    for (side, layer) in sides.names.into_iter().enumerate() {
        for (pair, row) in sides.pairs.iter().zip(names(&sides.subjects())) {
            rates.extend(pair[side].map(|run| Rate {
                layer: format!("{}: {layer}", ["before", "after"][side]),
                row,
                run,
                value: run.rate(),
            }));
        }
    }
    let workloads = grouped(rates, |rate| &rate.run.record.workload);
    (workloads
        .iter()
        .filter_map(|(_, rates)| chart(rates, false)))
    .collect()
}

pub(in crate::commands::compare) fn table(runs: &[Run]) -> Vec<Chart> {
    let workloads = grouped(runs, |run| &run.record.workload);
    (workloads.iter().filter_map(|(_, runs)| workload(runs))).collect()
}

fn workload(runs: &[&Run]) -> Option<Chart> {
    let mut rates = Vec::new();
    let named: Vec<_> = names(runs)
        .into_iter()
        .zip(runs)
        .zip(variants(runs))
        .collect();
    // A record's kernels share a row, as they share the vendor's rate.
    let records = grouped(named, |it| std::ptr::from_ref(it.0.1.record));
    let row_of = |name: &str, run: &Run| {
        let row = name.strip_suffix(run.kernel()).unwrap_or(name);
        row.trim_end().to_owned()
    };
    let rows = records.iter().map(|(_, it)| row_of(&it[0].0.0, it[0].0.1));
    let are_distinct = BTreeSet::from_iter(rows).len() == records.len();
    let sizes = BTreeSet::from_iter(runs.iter().filter_map(|run| Some(run.size()? as u64)));
    let is_sized = |run: &&Run| {
        let shape = ["m", "k", "n"].map(|key| run.problem(key)).join("x");
        run.problem("matrix").is_empty() && run.point().is_none_or(|it| it == shape)
    };
    let as_curves = sizes.len() > 2 && runs.iter().all(is_sized);
    for (_, kernels) in &records {
        for (place, ((name, run), variant)) in kernels.iter().enumerate() {
            let row = match (are_distinct || as_curves, run.problem("tile")) {
                (true, _) => row_of(name, run),
                (_, tile) => format!("{} {tile} ({})", row_of(name, run), run.source.name()),
            };
            // A row of bars says in its own name what sets it apart.
            let has_rows = !as_curves && records.len() <= MAX_BAR_ROWS;
            let variant = if has_rows { "" } else { variant };
            let mut add = |layer: &str, value| {
                let (layer, row) = (format!("{layer}{variant}"), row.clone());
                rates.push(Rate {
                    layer,
                    row,
                    run,
                    value,
                });
            };
            add(format!("ours {}", run.kernel()).trim_end(), run.rate());
            if let Some((_, rate)) = run.vendor().filter(|_| place + 1 == kernels.len()) {
                add("vendor", Some(rate));
            }
        }
    }
    chart(&rates, as_curves)
}

/// For each run, what sets it apart from others of its size, as in ` f64_r H100`.
fn variants(runs: &[&Run]) -> Vec<String> {
    let parts: [fn(&Run) -> String; 6] = [
        |run| run.source.label().unwrap_or("").into(),
        |run| run.problem("precision"),
        |run| run.problem("dtype_in"),
        |run| run.problem("dtype_out"),
        |run| run.problem("tile"),
        |run| run.device().into(),
    ];
    // Each needs a colour, one more for its vendor, and two dots to join.
    let has_vendor = runs.iter().any(|run| run.vendor().is_some());
    let most = (COLOURS.len() / (1 + usize::from(has_vendor))).min(runs.len() / 2);
    let count = |names: &[String]| BTreeSet::from_iter(names).len();
    let mut variants = vec![String::new(); runs.len()];
    for part in parts {
        let finer = runs.iter().zip(&variants);
        let finer: Vec<_> = finer
            .map(|(run, it)| format!("{it} {}", part(run)))
            .collect();
        if (count(&variants) + 1..=most).contains(&count(&finer)) {
            variants = finer;
        }
    }
    variants
}

/// `None` if there is no rate to draw.
fn chart(rates: &[Rate], as_curves: bool) -> Option<Chart> {
    let timed = || rates.iter().filter(|rate| rate.value.is_some());
    let first = timed().next()?.run;
    let values = timed().flat_map(|rate| [rate.value, rate.run.ceiling()]);
    let top = values.flatten().fold(0.0, f64::max);
    let rate_axis = Axis::linear(first.unit(), 0.0..top * 1.1, "");
    let devices = BTreeSet::from_iter(timed().map(|rate| rate.run.device()));
    let mut chart = Chart {
        title: format!(
            "{}: {}",
            first.record.workload,
            Vec::from_iter(devices).join(", ")
        ),
        x: rate_axis.clone(),
        y: rate_axis,
        height: HEIGHT,
        layers: Vec::new(),
        notes: Measure::caveats(rates.iter().map(|rate| rate.run)),
    };
    let rows = grouped(rates, |rate| &rate.row);
    if as_curves || rows.len() > MAX_BAR_ROWS {
        against_size(rates, as_curves, &mut chart);
    } else {
        bars(rates, &rows, &mut chart);
    }
    Some(chart)
}

fn layer(name: &str, colour: RGBColor, marks: Vec<Mark>) -> Layer {
    let name = name.into();
    Layer {
        name,
        colour,
        marks,
    }
}

/// Row `r` lies between `-r` and `-r - 1`.
fn bars(rates: &[Rate], rows: &[(&String, Vec<&Rate>)], chart: &mut Chart) {
    let layers = grouped(rates, |rate| &rate.layer);
    let thickness = 1.0 / (layers.len() + 1) as f64;
    let top_of = |rate: &Rate| -(rows.iter().take_while(|row| *row.0 != rate.row).count() as f64);
    let mut ceilings = Vec::new();
    for (place, (name, rates)) in layers.iter().enumerate() {
        let mut marks = Vec::new();
        for rate in rates {
            let top = top_of(rate) - thickness * (place as f64 + 0.5);
            let (middle, bottom) = (top - thickness / 2.0, top - thickness);
            let (end, words) = (rate.value.unwrap_or(0.0), rate.value.map(figure));
            marks.push(Mark::Bar((0.0, top), (end, bottom)));
            let words = words.unwrap_or_else(|| verdict(rate.run));
            marks.push(Mark::Beside((end, middle), words));
            let ceiling = rate.run.ceiling();
            ceilings.extend(ceiling.map(|x| Mark::Line(vec![(x, top), (x, bottom)])));
        }
        (chart.layers).push(layer(name, COLOURS[place % COLOURS.len()], marks));
    }
    chart.layers.push(layer(CEILING, BLACK, ceilings));
    let ticks = rows
        .iter()
        .map(|(name, it)| (top_of(it[0]) - 0.5, shortened(name, 48)));
    chart.y = Axis::named("", -(rows.len() as f64)..0.0, ticks.collect());
    chart.height = BAR_PIXELS * (rows.len() * (layers.len() + 1)) as i32;
}

fn against_size(rates: &[Rate], as_curves: bool, chart: &mut Chart) {
    let dots = |rates: &[&Rate], value: &dyn Fn(&Rate) -> Option<f64>| {
        let dots = rates.iter().filter_map(|it| it.run.size().zip(value(it)));
        let mut dots: Vec<_> = dots.collect();
        dots.sort_by(|a, b| a.0.total_cmp(&b.0));
        let is_curve =
            as_curves && dots.len() > 1 && dots.windows(2).all(|two| two[0].0 < two[1].0);
        let line = is_curve.then(|| Mark::Line(dots.clone()));
        Vec::from_iter(line.into_iter().chain(dots.into_iter().map(Mark::Dot)))
    };
    let layers = grouped(rates, |rate| &rate.layer);
    let ceilings = layers
        .iter()
        .flat_map(|(_, it)| dots(it, &|it| it.run.ceiling()));
    chart.layers.push(layer(CEILING, BLACK, ceilings.collect()));
    for ((name, rates), colour) in layers.iter().zip(COLOURS.into_iter().cycle()) {
        chart
            .layers
            .push(layer(name, colour, dots(rates, &|it| it.value)));
    }
    if rates.iter().any(|rate| rate.value.is_none()) {
        chart.notes.push("Runs that went wrong are left out.");
    }
    let title = match rates[0].run.unit() {
        "GB/s" => "Bytes a call",
        _ => "Operations a call",
    };
    let name = |it: &Rate| Some((it.run.size()?, shortened(&it.row, 24)));
    chart.x = Axis::logarithmic(title, rates.iter().filter_map(name).collect());
}
