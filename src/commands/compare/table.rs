//! Many sizes or matrices: our rate beside the vendor's and the ceiling.

use std::collections::BTreeSet;

use super::grouping::grouped;
use super::page::{Page, cost, figure, verdict};
use super::run::{Run, common_problem, names};
use crate::layout::cell;
use crate::stored::TILE;

/// By workload, and from small to large.
pub(super) fn sort(runs: &mut [Run]) {
    runs.sort_by_cached_key(|run| {
        let size = run.size().map_or(u64::MAX, |it| it as u64);
        (run.record.workload.clone(), size)
    });
}

pub(super) fn write(runs: &[Run], page: &mut Page) {
    for (_, runs) in grouped(runs, |run| &run.record.workload) {
        workload(&runs, page);
    }
}

fn workload(runs: &[&Run], page: &mut Page) {
    let devices = grouped(runs.iter().filter(|it| !it.device().is_empty()), |it| {
        it.device()
    });
    let on = (devices.len() == 1).then(|| format!(", {}", devices[0].0));
    page.heading(&(common_problem(runs) + &cell(on)));

    let names = names(runs);
    let are_distinct = BTreeSet::from_iter(&names).len() == names.len();
    let lead = |run: &Run| Some(run.rate()? / run.vendor()?.1);
    let row = |(run, name): (&&Run, &String)| {
        let share = run.rate().zip(run.ceiling());
        [
            name.clone(),
            cell((run.source.label()).or((!are_distinct).then_some(&run.source.path))),
            cell((devices.len() > 1).then(|| run.device())),
            run.problem(TILE),
            verdict(run),
            cell(run.measure().map(|_| cost(run))),
            cell(run.rate().map(figure)),
            cell(run.vendor().map(|it| format!("{} {}", figure(it.1), it.0))),
            cell(lead(run).map(|it| format!("{it:.2}x"))),
            cell(run.ceiling().map(figure)),
            cell(share.map(|(ours, ceiling)| format!("{:.1}%", 100.0 * ours / ceiling))),
            cell(run.trouble()),
        ]
    };
    let header = [
        "",
        "record",
        "device",
        TILE,
        "verdict",
        "cost",
        runs[0].unit(),
        "vendor",
        "ours / vendor",
        "ceiling",
        "of ceiling",
        "note",
    ];
    page.table(header, &Vec::from_iter(runs.iter().zip(&names).map(row)));

    // Of the first kernel of each record, which is the one that a user gets.
    let is_first = |run: &&&Run| {
        run.result.map(|it| &it.name) == run.record.results.first().map(|it| &it.name)
    };
    let leads: Vec<_> = runs
        .iter()
        .filter(is_first)
        .filter_map(|run| lead(run))
        .collect();
    if leads.len() > 1 {
        let mean = (leads.iter().map(|it| it.ln()).sum::<f64>() / leads.len() as f64).exp();
        let least = leads.iter().copied().fold(f64::INFINITY, f64::min);
        page.paragraph(&format!(
            "Ours is {mean:.2}x the vendor's rate in the geometric mean of {}, and {least:.2}x at the least.",
            leads.len()
        ));
    }
}
