//! Cycles or time from record to record; of several problems, their change since the first.

use std::collections::HashMap;

use plotters::style::{RED, RGBColor};

use super::HEIGHT;
use crate::commands::compare::chart::{Axis, Chart, Layer, Mark, Point};
use crate::commands::compare::run::{Measure, Run};
use crate::commands::compare::trend::{heading, series_names};
use crate::layout::shortened;
use crate::plotting::COLOURS;

const MAX_TICKS: usize = 8;
/// More dots would run together.
const MAX_DOTS: usize = 100;
const FAINT: RGBColor = RGBColor(200, 200, 200);

/// `None` if there is no timing to draw.
pub(in crate::commands::compare) fn trend(runs: &[Run], series: &[Vec<&Run>]) -> Option<Chart> {
    // The records of one build stand above each other.
    let builds = runs.chunk_by(|a, b| {
        a.place == b.place || (series.len() > 1 && a.source.name() == b.source.name())
    });
    let builds: Vec<_> = builds.collect();
    let places = builds.iter().zip(0..);
    let places = places.flat_map(|(runs, x)| runs.iter().map(move |run| (run.place, x)));
    let places: HashMap<_, _> = places.collect();
    let x_of = |run: &Run| f64::from(places[&run.place]);
    let (is_alone, names) = (series.len() == 1, series_names(series));

    let (mut curves, mut noise, mut drawn) = (Vec::new(), Vec::new(), Vec::new());
    for (runs, name) in series.iter().zip(&names) {
        let Some(measure) = runs.iter().rev().find_map(|run| run.measure()) else {
            continue;
        };
        let (mut curve, mut first) = (Vec::<Point>::new(), None);
        for &run in runs.iter().filter(|run| run.measure() == Some(measure)) {
            let cost = run.cycles().map(|it| it as f64).or(run.median_us)?;
            let (x, first) = (x_of(run), *first.get_or_insert(cost));
            curve.push((
                x,
                if is_alone {
                    cost
                } else {
                    100.0 * (cost / first - 1.0)
                },
            ));
            if let Some(share) = run.noise().filter(|_| is_alone && run.cycles().is_none()) {
                noise.push([
                    (x, cost * (1.0 - share).max(0.0)),
                    (x, cost * (1.0 + share)),
                ]);
            }
            drawn.push(run);
        }
        curves.push((name, curve));
    }
    let last = *drawn.last()?;

    let dots = curves
        .iter()
        .flat_map(|it| &it.1)
        .chain(noise.iter().flatten());
    let bounds = |(low, high): (f64, f64), dot: &Point| (low.min(dot.1), high.max(dot.1));
    let (low, high) = dots.fold((f64::INFINITY, f64::NEG_INFINITY), bounds);
    let room = ((high - low) * 0.1).max(if is_alone { high * 0.005 } else { 0.5 });
    let (y_title, unit) = match (is_alone, last.cycles()) {
        (true, Some(_)) => ("Predicted cycles", ""),
        (true, None) => ("Median time in us", ""),
        (false, _) => ("Cycles or time", "%"),
    };

    // The colours go to the problems that moved most.
    let reach = |curve: &[Point]| curve.iter().map(|dot| dot.1.abs()).fold(0.0, f64::max);
    curves.sort_by(|a, b| reach(&b.1).total_cmp(&reach(&a.1)));
    let marks = |curve: &[Point]| {
        let dots = curve.iter().filter(|_| curve.len() <= MAX_DOTS);
        let line = [Mark::Line(curve.to_vec())].into_iter();
        Vec::from_iter(line.chain(dots.copied().map(Mark::Dot)))
    };
    let others = curves
        .iter()
        .skip(COLOURS.len())
        .flat_map(|it| marks(&it.1));
    let mut layers = vec![Layer {
        name: if is_alone { "noise" } else { "others" }.into(),
        colour: FAINT,
        marks: others
            .chain(noise.iter().map(|it| Mark::Line(it.to_vec())))
            .collect(),
    }];
    layers.extend(
        curves
            .iter()
            .zip(COLOURS)
            .map(|((name, curve), colour)| Layer {
                name: if is_alone {
                    String::new()
                } else {
                    (*name).clone()
                },
                colour,
                marks: marks(curve),
            }),
    );
    let broken = runs.iter().filter(|run| !run.is_sound());
    layers.push(Layer {
        name: "wrong result or error".into(),
        colour: RED,
        marks: broken
            .map(|run| Mark::Cross((x_of(run), low - room / 2.0)))
            .collect(),
    });

    let mut notes = Measure::caveats(drawn.iter().copied());
    if drawn.len() < runs.iter().filter_map(Run::measure).count() {
        notes.push("Records with another measure than the last one's are left out.");
    }
    let ticks = builds
        .iter()
        .rev()
        .step_by(builds.len().div_ceil(MAX_TICKS));
    let ticks = ticks.map(|runs| (x_of(&runs[0]), shortened(runs[0].source.name(), 13)));
    Some(Chart {
        title: match is_alone {
            true => heading(&series[0]),
            false => "Change since the first record".into(),
        },
        x: Axis::named("Record", -0.5..builds.len() as f64 - 0.5, ticks.collect()),
        y: Axis::linear(y_title, low - room..high + room, unit),
        height: HEIGHT,
        layers,
        notes,
    })
}
