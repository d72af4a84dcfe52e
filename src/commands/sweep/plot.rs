//! Draws a sweep as two SVG plots: rate against size, and the roofline.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Range;
use std::path::Path;

use files::output;
use host::run::Setup;
use measure::Result;
use measure::record::DeviceKind;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::record::PointResult;

pub(super) const FILES: [&str; 2] = ["rate.svg", "roofline.svg"];
const SIZE: (u32, u32) = (900, 560);
/// The names of more would hide each other.
const MAX_NAMED_DOTS: usize = 40;
/// Okabe and Ito's colours, which stay distinct for colour-blind readers.
pub(crate) const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
];

/// The points that share a design but for its sizes.
#[derive(Default)]
struct Series {
    names: Vec<String>,
    /// (operations, GOP/s)
    by_size: Vec<(f64, f64)>,
    /// (operations a byte, GOP/s)
    by_intensity: Vec<(f64, f64)>,
    peak_gops: Option<f64>,
}

struct Plot<'a> {
    title: String,
    x_label: &'a str,
    series: Vec<Drawn<'a>>,
    footnote: String,
}

struct Drawn<'a> {
    label: &'a str,
    names: &'a [String],
    dots: &'a [(f64, f64)],
    roof: Vec<(f64, f64)>,
}

/// Writes `rate.svg` and `roofline.svg` in `folder`, or removes those of an earlier sweep if no
/// point has a time.
pub(super) fn draw(points: &[PointResult], bandwidth_gbps: f64, folder: &Path) -> Result<()> {
    let series = group(points);
    let [rate, roofline] = FILES.map(|name| folder.join(name));
    let devices = points.iter().filter(|point| !point.results.is_empty());
    let devices: BTreeSet<&str> = devices
        .filter_map(|point| Some(&*point.device.as_ref()?.name))
        .collect();
    let devices = Vec::from_iter(devices).join(", ");
    if series.is_empty() {
        let _ = [rate, roofline].map(std::fs::remove_file);
        return Ok(());
    }
    let caveat = match points.iter().any(|point| point.ran_on(DeviceKind::Sim)) {
        true => "The dots are the simulator's speed on a CPU, not an NPU's. ",
        false => "",
    };
    let by_size = series.iter().map(|(label, series)| Drawn {
        label,
        names: &series.names,
        dots: &series.by_size,
        roof: Vec::new(),
    });
    let plot = Plot {
        title: format!("Rate against size: {devices}"),
        x_label: "Operations (2 M K N)",
        series: by_size.collect(),
        footnote: caveat.into(),
    };
    output::write(&rate, |out| out.write_all(plot.render()?.as_bytes()))?;

    let ridges = series
        .values()
        .filter_map(|series| Some(series.peak_gops? / bandwidth_gbps));
    let span = padded(
        series
            .values()
            .flat_map(|series| &series.by_intensity)
            .map(|dot| dot.0)
            .chain(ridges),
    );
    let roof = |peak: f64| {
        [span.start, peak / bandwidth_gbps, span.end]
            .map(|x| (x, peak.min(x * bandwidth_gbps)))
            .to_vec()
    };
    let by_intensity = series.iter().map(|(label, series)| Drawn {
        label,
        names: &series.names,
        dots: &series.by_intensity,
        roof: series.peak_gops.map(roof).unwrap_or_default(),
    });
    let plot = Plot {
        title: format!("Roofline: {devices}"),
        x_label: "Operations per byte of A, B and C",
        series: by_intensity.collect(),
        footnote: format!("{caveat}Lines: {bandwidth_gbps} GB/s, and the cores' nominal peak."),
    };
    output::write(&roofline, |out| out.write_all(plot.render()?.as_bytes()))
}

fn group(points: &[PointResult]) -> BTreeMap<String, Series> {
    let mut groups = BTreeMap::<String, Series>::new();
    for point in points {
        let result = point.results.first().filter(|result| result.gflops > 0.0);
        let (Some(result), Some(problem), Some(Setup { design, .. })) =
            (result, point.problem.whole(), &point.setup)
        else {
            continue;
        };
        let label = format!(
            "{} to {}, cores: {} of {}",
            problem.dtype_in, problem.dtype_out, design.cores, design.target
        );
        let operations = 2.0 * problem.shape.macs();
        let bytes: f64 = problem
            .operand_bytes()
            .map(|bytes| bytes as f64)
            .iter()
            .sum();
        let series = groups.entry(label).or_default();
        // Escaped, since XML cannot hold every character that a file name can.
        series.names.push(point.name.escape_debug().to_string());
        series.by_size.push((operations, result.gflops));
        series
            .by_intensity
            .push((operations / bytes, result.gflops));
        series.peak_gops = Some(design.peak_gops).filter(|&peak| peak > 0.0);
    }
    groups
}

impl Plot<'_> {
    fn render(&self) -> io::Result<String> {
        let mut svg = String::new();
        self.render_to(&mut svg).map_err(io::Error::other)?;
        Ok(svg)
    }

    fn render_to(&self, svg: &mut String) -> Result<(), DrawingAreaErrorKind<io::Error>> {
        let everything = || {
            self.series
                .iter()
                .flat_map(|series| series.dots.iter().chain(&series.roof))
        };
        let (x, y) = (
            padded(everything().map(|dot| dot.0)),
            padded(everything().map(|dot| dot.1)),
        );
        let area = SVGBackend::with_string(svg, SIZE).into_drawing_area();
        area.fill(&WHITE)?;
        area.draw(&Text::new(
            self.footnote.as_str(),
            (20, SIZE.1 as i32 - 22),
            ("sans-serif", 16),
        ))?;
        let mut chart = ChartBuilder::on(&area)
            .caption(&self.title, ("sans-serif", 24))
            .margin(20)
            .margin_bottom(35)
            .x_label_area_size(50)
            .y_label_area_size(70)
            .build_cartesian_2d(
                x.clone().log_scale().with_key_points(ticks(&x)),
                y.clone().log_scale().with_key_points(ticks(&y)),
            )?;
        chart
            .configure_mesh()
            .bold_line_style(BLACK.mix(0.12))
            .light_line_style(TRANSPARENT)
            .label_style(("sans-serif", 16))
            .x_desc(self.x_label)
            .y_desc("GOP/s at the median time")
            .x_label_formatter(&|value| abbreviate(*value))
            .y_label_formatter(&|value| abbreviate(*value))
            .draw()?;
        let dots: usize = self.series.iter().map(|series| series.dots.len()).sum();
        for (series, colour) in self.series.iter().zip(COLOURS.into_iter().cycle()) {
            chart.draw_series(LineSeries::new(
                series.roof.iter().copied(),
                colour.stroke_width(2),
            ))?;
            chart
                .draw_series(
                    series
                        .dots
                        .iter()
                        .map(|&dot| Circle::new(dot, 4, colour.mix(0.75).filled())),
                )?
                .label(series.label)
                .legend(move |(x, y)| Circle::new((x + 10, y), 4, colour.filled()));
            // A name goes on the side of its dot that has more room.
            let name = |(name, &dot): (&String, &(f64, f64))| {
                let (side, gap) = if dot.0 * dot.0 < x.start * x.end {
                    (HPos::Left, 7)
                } else {
                    (HPos::Right, -7)
                };
                let style = ("sans-serif", 12)
                    .into_font()
                    .color(&colour)
                    .pos(Pos::new(side, VPos::Center));
                EmptyElement::at(dot) + Text::new(name.clone(), (gap, 0), style)
            };
            if dots <= MAX_NAMED_DOTS {
                chart.draw_series(series.names.iter().zip(series.dots).map(name))?;
            }
        }
        chart
            .configure_series_labels()
            .position(SeriesLabelPosition::UpperLeft)
            .background_style(WHITE.mix(0.8))
            .label_font(("sans-serif", 16))
            .draw()?;
        area.present()
    }
}

/// The range of `values` on a logarithmic axis, with room around it.
pub(crate) fn padded(values: impl Iterator<Item = f64>) -> Range<f64> {
    let (low, high) = values.fold((f64::INFINITY, 0.0), |(low, high): (f64, f64), value| {
        (low.min(value), high.max(value))
    });
    low / 1.8..high * 1.8
}

/// Ticks at 1, 2 and 5 in each decade, or only at 1 on a long axis.
pub(crate) fn ticks(range: &Range<f64>) -> Vec<f64> {
    let decades = range.start.log10().floor() as i32..=range.end.log10().floor() as i32;
    let steps: &[f64] = if range.end / range.start > 1e4 {
        &[1.0]
    } else {
        &[1.0, 2.0, 5.0]
    };
    let all = decades.flat_map(|decade| steps.iter().map(move |step| step * 10f64.powi(decade)));
    all.filter(|tick| range.contains(tick)).collect()
}

/// A tick's label, as in `200M`.
pub(crate) fn abbreviate(value: f64) -> String {
    let prefixes = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")];
    let (scale, prefix) = prefixes
        .into_iter()
        .find(|&(scale, _)| value >= scale)
        .unwrap_or((1.0, ""));
    format!("{}{prefix}", (value / scale) as f32)
}
