//! The sweep as the CSV that mlir-aie's `plot_sweep.py` reads: `M,K,N,It1,...` in microseconds,
//! then columns of ours, which it ignores. It skips a row with empty times.

use std::io;
use std::io::Write;

use super::record::PointResult;

pub(super) fn write(
    points: &[PointResult],
    iterations: u64,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    let times = (1..=iterations).map(|iteration| format!("It{iteration}"));
    let ours = ["dtype_in", "dtype_out", "device", "verdict", "name"];
    table.write_record(
        ["M", "K", "N"]
            .map(String::from)
            .into_iter()
            .chain(times)
            .chain(ours.map(String::from)),
    )?;
    for point in points.iter().filter(|point| point.skipped.is_none()) {
        let sizes = point
            .problem
            .sizes
            .map(|sizes| [sizes.m, sizes.k, sizes.n].map(|size| size.to_string()))
            .unwrap_or_default();
        let [dtype_in, dtype_out] = point
            .problem
            .form
            .map(|form| [form.dtype_in, form.dtype_out].map(|dtype| dtype.to_string()))
            .unwrap_or_default();
        let samples = point
            .results
            .first()
            .map_or(&[][..], |result| &result.samples_us);
        let times = (0..iterations as usize)
            .map(|index| samples.get(index).map(f64::to_string).unwrap_or_default());
        let device = point
            .device
            .as_ref()
            .map_or("", |device| device.kind.name());
        // A name begins with a size or with "final", so no spreadsheet takes it for a formula.
        let ours = [
            dtype_in,
            dtype_out,
            device.into(),
            point.verdict.to_string(),
            point.name.clone(),
        ];
        table.write_record(sizes.into_iter().chain(times).chain(ours))?;
    }
    table.flush()
}
