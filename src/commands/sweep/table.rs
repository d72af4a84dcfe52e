//! The sweep as the CSV that mlir-aie's `plot_sweep.py` reads: `M,K,N,It1,...` in microseconds,
//! then columns of ours, which it ignores. It skips a row with empty times.

use std::io;
use std::io::Write;

use super::record::PointResult;
use crate::layout::{cell, no_formula, printable};

/// Scripts may count columns, so a new one goes at the end.
const OURS: [&str; 11] = [
    "dtype_in",
    "dtype_out",
    "device",
    "verdict",
    "name",
    "target",
    "tile",
    "array_columns",
    "cores",
    "estimated_cycles",
    "cycles",
];

pub(super) fn write(
    points: &[PointResult],
    iterations: u64,
    out: &mut dyn Write,
) -> io::Result<()> {
    let times = (1..=iterations).map(|iteration| format!("It{iteration}"));
    let header = ["M", "K", "N"].map(String::from).into_iter().chain(times);
    let header = header.chain(OURS.map(String::from)).collect();
    let points = points.iter().filter(|point| point.skipped.is_none());
    let rows = points.map(|point| row(point, iterations as usize));
    write_rows([header].into_iter().chain(rows), out)
}

pub(super) fn write_rows(
    rows: impl IntoIterator<Item = Vec<String>>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    for row in rows {
        table.write_record(row)?;
    }
    table.flush()
}

fn row(point: &PointResult, iterations: usize) -> Vec<String> {
    let (sizes, form) = (point.problem.sizes, point.problem.form);
    let sizes = sizes.map(|sizes| [sizes.m, sizes.k, sizes.n].map(|size| size.to_string()));
    let result = point.results.first();
    let times = (0..iterations).map(|index| cell(result.and_then(|it| it.samples_us.get(index))));
    let predicted = point.predicted();
    let ours: [_; OURS.len()] = [
        cell(form.map(|form| form.dtype_in)),
        cell(form.map(|form| form.dtype_out)),
        cell(point.device.as_ref().map(|device| device.kind.name())),
        point.verdict.to_string(),
        no_formula(&printable(&point.name)),
        cell(point.setup.as_ref().map(|setup| setup.design.target)),
        cell(point.tile()),
        cell(point.array_columns),
        cell(predicted.map(|predicted| predicted.kind())),
        cell(point.estimated_cycles),
        cell(predicted.map(|predicted| predicted.cycles)),
    ];
    let sizes = sizes.unwrap_or_default().into_iter();
    sizes.chain(times).chain(ours).collect()
}
