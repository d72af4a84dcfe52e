//! A row for each run, with the same columns whatever the view. What is not known is empty.

use std::io::{self, Write};

use super::run::{Run, common_problem, shown};
use crate::layout::{cell, no_formula};
use crate::stored::TILE;

type Column = (&'static str, fn(&Run) -> String);

const COLUMNS: [Column; 23] = [
    ("file", |run| no_formula(&run.source.path)),
    ("label", |run| no_formula(run.source.label().unwrap_or(""))),
    ("unix_time", |run| cell(run.source.record.unix_time)),
    ("workload", |run| no_formula(&run.record.workload)),
    ("point", |run| no_formula(run.point().unwrap_or(""))),
    ("problem", |run| {
        let problem = common_problem(&[run]);
        no_formula(problem[run.record.workload.len()..].trim_start())
    }),
    ("tile", |run| no_formula(&run.problem(TILE))),
    ("kernel", |run| {
        no_formula(run.result.map_or("", |it| &it.name))
    }),
    ("device", |run| {
        no_formula(&shown(run.record.device("kind")))
    }),
    ("device_name", |run| no_formula(run.device())),
    ("verdict", |run| no_formula(run.verdict())),
    ("samples", |run| {
        cell(run.result.map(|it| it.samples_us.len()))
    }),
    ("median_us", |run| cell(run.median_us)),
    ("noise", |run| cell(run.noise())),
    ("cores", |run| match run.record.executed_cores() {
        true => "executed".into(),
        false => cell(run.cycles().map(|_| "modelled")),
    }),
    ("cycles", |run| cell(run.cycles())),
    ("memory_stalls", |run| {
        cell(run.busiest_core().map(|it| it.memory_stalls))
    }),
    ("lock_stalls", |run| {
        cell(run.busiest_core().map(|it| it.lock_stalls))
    }),
    ("unit", |run| cell(run.rate().map(|_| run.unit()))),
    ("rate", |run| cell(run.rate())),
    ("vendor", |run| {
        no_formula(run.vendor().map_or("", |it| it.0))
    }),
    ("vendor_rate", |run| cell(run.vendor().map(|it| it.1))),
    ("ceiling", |run| cell(run.ceiling())),
];

pub(super) fn write(runs: &[Run], out: &mut dyn Write) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    table.write_record(COLUMNS.map(|(name, _)| name))?;
    for run in runs {
        table.write_record(COLUMNS.map(|(_, value)| value(run)))?;
    }
    table.flush()
}
