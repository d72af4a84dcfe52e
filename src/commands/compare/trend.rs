//! Each problem from record to record.

use std::collections::BTreeSet;

use super::change::{Change, Outcome};
use super::grouping::fullest;
use super::page::{Page, cost, verdict};
use super::run::{Run, common_problem, names};
use crate::layout::{cell, shortened};
use crate::stored::TILE;

/// With more series than this, each gets one line.
const MAX_LISTED_SERIES: usize = 4;
/// Keeps a long history within the 65,536 characters of a comment on GitHub.
const MAX_ROWS: usize = 100;

pub(super) fn write(series: &[Vec<&Run>], threshold: f64, page: &mut Page) {
    if series.len() <= MAX_LISTED_SERIES {
        return series.iter().for_each(|it| listing(it, threshold, page));
    }
    let line = |(runs, name): (&Vec<&Run>, String)| {
        let (steps, last) = (steps(runs, threshold), runs[runs.len() - 1]);
        let worst = worst_step(runs, &steps);
        [
            name,
            runs.len().to_string(),
            cost(first_comparable(runs)),
            cost(last),
            cell(overall(runs, threshold).map(Change::percent)),
            cell(steps[runs.len() - 1].map(|it| format!("{} {}", it.percent(), it.outcome.name())))
                .trim_start()
                .into(),
            cell(worst.map(|(run, it)| format!("{} at {}", it.percent(), run.source.name()))),
        ]
    };
    let rows: Vec<_> = series.iter().zip(series_names(series)).map(line).collect();
    page.heading(&format!("Trends of {} problems", series.len()));
    let header = [
        "",
        "records",
        "first",
        "last",
        "change",
        "last step",
        "largest slowdown",
    ];
    page.table(header, &rows);
}

/// Names that tell the series apart.
pub(super) fn series_names(series: &[Vec<&Run>]) -> Vec<String> {
    let subjects = series.iter().filter_map(|it| fullest(it.iter().copied()));
    let subjects: Vec<_> = subjects.collect();
    let one_device = subjects
        .iter()
        .all(|it| it.device() == subjects[0].device());
    let name = |(name, run): (String, &&Run)| match one_device || run.device().is_empty() {
        true => name,
        false => format!("{name} on {}", run.device()),
    };
    names(&subjects)
        .into_iter()
        .zip(&subjects)
        .map(name)
        .collect()
}

/// All that is known of a series.
pub(super) fn heading(runs: &[&Run]) -> String {
    let subject = fullest(runs.iter().copied()).unwrap_or(runs[0]);
    let (point, problem) = (subject.point().unwrap_or(""), common_problem(runs));
    let title = [point, &problem, subject.kernel(), subject.device()];
    Vec::from_iter(title.into_iter().filter(|it| !it.is_empty())).join(", ")
}

fn listing(runs: &[&Run], threshold: f64, page: &mut Page) {
    page.heading(&heading(runs));
    let steps = steps(runs, threshold);
    let tiles = runs.iter().map(|run| run.problem(TILE));
    let retiled = BTreeSet::from_iter(tiles.filter(|it| !it.is_empty())).len() > 1;
    let row = |(run, step): (&&Run, &Option<Change>)| {
        let core = run.busiest_core();
        [
            run.source.name().into(),
            verdict(run),
            cell(retiled.then(|| run.problem(TILE))),
            cell(run.measure().map(|_| cost(run))),
            cell(core.map(|it| it.memory_stalls)),
            cell(core.map(|it| it.lock_stalls)),
            cell(step.map(Change::percent)),
            cell(step.map(|it| it.outcome.name())),
            cell(run.trouble().map(|it| shortened(it, 80))),
        ]
    };
    let hidden = runs.len().saturating_sub(MAX_ROWS);
    let rows: Vec<_> = runs.iter().zip(&steps).skip(hidden).map(row).collect();
    let header = [
        "record",
        "verdict",
        TILE,
        "cost",
        "memory stalls",
        "lock stalls",
        "change",
        "outcome",
        "note",
    ];
    page.table(header, &rows);

    let mut sentences = Vec::new();
    if let Some(change) = overall(runs, threshold) {
        let [first, last] = [first_comparable(runs), runs[runs.len() - 1]];
        let [first, last] = [first, last].map(|run| run.source.name());
        let (percent, outcome) = (change.percent(), change.outcome.name());
        sentences.push(format!("From {first} to {last}: {percent}, {outcome}."));
    }
    if let Some((run, step)) = worst_step(runs, &steps) {
        let (percent, name) = (step.percent(), run.source.name());
        sentences.push(format!("The largest slowdown is {percent}, at {name}."));
    }
    if hidden > 0 {
        sentences.push(format!(
            "--csv and --plot also have the {hidden} earlier records."
        ));
    }
    if !sentences.is_empty() {
        page.paragraph(&sentences.join(" "));
    }
}

/// Each run against the one before; or, so that a failure hides no slowdown, against the last
/// that was timed.
fn steps(runs: &[&Run], threshold: f64) -> Vec<Option<Change>> {
    let (mut previous, mut last_timed) = (None, None);
    let mut steps = Vec::new();
    for &run in runs {
        let old = last_timed.filter(|_| run.measure().is_some()).or(previous);
        steps.push(old.map(|_| Change::between(old, Some(run), threshold)));
        previous = Some(run);
        last_timed = run.measure().map(|_| run).or(last_timed);
    }
    steps
}

/// The first run that has the measure of the last.
fn first_comparable<'a>(runs: &[&'a Run<'a>]) -> &'a Run<'a> {
    let measure = runs.iter().rev().find_map(|run| run.measure());
    (runs.iter().find(|run| run.measure() == measure)).unwrap_or(&runs[0])
}

fn overall(runs: &[&Run], threshold: f64) -> Option<Change> {
    let (first, last) = (first_comparable(runs), *runs.last()?);
    let change = Change::between(Some(first), Some(last), threshold);
    (change.ratio.is_some() && first.place != last.place).then_some(change)
}

fn worst_step<'a>(runs: &[&'a Run<'a>], steps: &[Option<Change>]) -> Option<(&'a Run<'a>, Change)> {
    let steps = runs
        .iter()
        .zip(steps)
        .filter_map(|(run, it)| Some((*run, (*it)?)));
    let slowdowns = steps.filter(|(_, it)| it.outcome == Outcome::Slower);
    slowdowns.max_by(|a, b| {
        a.1.ratio
            .unwrap_or(0.0)
            .total_cmp(&b.1.ratio.unwrap_or(0.0))
    })
}
