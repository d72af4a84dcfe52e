//! Draws a sweep as two SVG plots: the rates, and the roofline.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use files::output;
use host::run::{CoreKind, Setup};
use measure::Result;
use measure::record::DeviceKind;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::bars;
use super::labels::{Area, MAX_CHARACTERS, Room};
use super::record::PointResult;
use crate::layout::{printable, shortened};
use crate::plotting::{COLOURS, abbreviate, padded, ticks};

pub(super) const FILES: [&str; 2] = ["rate.svg", "roofline.svg"];
/// In pixels, without the legend and the notes below.
const SIZE: (u32, u32) = (960, 560);
const LEGEND_LINE_HEIGHT: u32 = 20;
/// Among more, no name could be told to belong to one dot.
const MAX_NAMED_DOTS: usize = 200;
const PREDICTED: &str =
    "Simulated rates come from predicted cycles at the nominal clock, without DDR and firmware.";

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

pub(super) struct Plot<'a> {
    pub(super) title: String,
    x_label: &'a str,
    y_label: &'a str,
    pub(super) series: Vec<Drawn<'a>>,
    notes: Vec<String>,
}

pub(super) struct Drawn<'a> {
    label: &'a str,
    pub(super) names: &'a [String],
    pub(super) dots: &'a [(f64, f64)],
    roof: Vec<(f64, f64)>,
}

pub(super) type Drawing = Result<(), DrawingAreaErrorKind<io::Error>>;

/// Writes `rate.svg` and `roofline.svg` in `folder`, or removes those of an earlier sweep if no
/// point has a time.
pub(super) fn draw(points: &[PointResult], bandwidth_gbps: f64, folder: &Path) -> Result<()> {
    let series = group(points);
    let [rate, roofline] = FILES.map(|name| folder.join(name));
    let devices = points.iter().filter(|point| point.speed().is_some());
    let simulated = |point: &PointResult| point.ran_on(DeviceKind::Sim);
    let (y_label, notes) = match (
        devices.clone().all(simulated),
        devices.clone().any(simulated),
    ) {
        (true, _) => ("Predicted GOP/s", vec![PREDICTED.into()]),
        (_, true) => ("GOP/s", vec![PREDICTED.into()]),
        _ => ("GOP/s at the median time", Vec::new()),
    };
    let devices: BTreeSet<&str> = devices
        .filter_map(|point| Some(&*point.device.as_ref()?.name))
        .collect();
    let devices = Vec::from_iter(devices).join(", ");
    if series.is_empty() {
        let _ = [rate, roofline].map(std::fs::remove_file);
        return Ok(());
    }
    let by_size = series.iter().map(|(label, series)| Drawn {
        label,
        names: &series.names,
        dots: &series.by_size,
        roof: Vec::new(),
    });
    let sizes = series.values().flat_map(|series| &series.by_size);
    let sizes: Vec<_> = sizes.map(|dot| dot.0).collect();
    let has_one_size = sizes.len() > 1 && sizes.iter().all(|&size| size == sizes[0]);
    let plot = Plot {
        title: match has_one_size {
            true => format!("{y_label}: {devices}"),
            false => format!("Rate against size: {devices}"),
        },
        x_label: "Operations (2 M K N)",
        series: by_size.collect(),
        y_label,
        notes: notes.clone(),
    };
    match has_one_size {
        true => write(&rate, |svg| bars::render(&plot, svg))?,
        false => write(&rate, |svg| plot.render(svg))?,
    }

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
    let lines = format!("Lines: DDR at {bandwidth_gbps} GB/s, and the cores' nominal peak.");
    let plot = Plot {
        title: format!("Roofline: {devices}"),
        x_label: "Operations per byte of A, B and C",
        series: by_intensity.collect(),
        y_label,
        notes: [notes, vec![lines]].concat(),
    };
    write(&roofline, |svg| plot.render(svg))
}

fn write(path: &Path, render: impl FnOnce(&mut String) -> Drawing) -> Result<()> {
    output::write(path, |out| {
        let mut svg = String::new();
        render(&mut svg).map_err(io::Error::other)?;
        out.write_all(svg.as_bytes())
    })
}

fn group(points: &[PointResult]) -> BTreeMap<String, Series> {
    let mut groups = BTreeMap::<String, Series>::new();
    for point in points {
        let (Some(speed), Some(problem), Some(Setup { design, .. })) =
            (point.speed(), point.problem.whole(), &point.setup)
        else {
            continue;
        };
        let basis = match point.predicted().map(|predicted| predicted.cores) {
            None => "",
            Some(CoreKind::Executed) => ", executed",
            Some(CoreKind::Modelled) => ", modelled",
        };
        let bfp16 = point.problem.form.filter(|form| form.bfp16);
        let label = format!(
            "{}{} to {}, cores: {} of {}{basis}",
            problem.dtype_in,
            bfp16.map_or("", |_| " as bfp16"),
            problem.dtype_out,
            design.cores,
            design.target
        );
        let operations = 2.0 * problem.shape.macs();
        let bytes: f64 = problem
            .operand_bytes()
            .map(|bytes| bytes as f64)
            .iter()
            .sum();
        let series = groups.entry(label).or_default();
        let name = printable(&point.name);
        let name = name.strip_suffix("/final.xclbin").unwrap_or(&name);
        series.names.push(shortened(name, MAX_CHARACTERS));
        series.by_size.push((operations, speed.gops));
        series.by_intensity.push((operations / bytes, speed.gops));
        series.peak_gops = Some(design.peak_gops).filter(|&peak| peak > 0.0);
    }
    groups
}

impl Plot<'_> {
    /// That of the legend and the notes.
    pub(super) fn footer_height(&self) -> u32 {
        (self.series.len().div_ceil(2) + self.notes.len() + 2) as u32 * LEGEND_LINE_HEIGHT
    }

    pub(super) fn draw_footer(
        &self,
        area: &DrawingArea<SVGBackend, Shift>,
        top: i32,
        last_note: Option<String>,
    ) -> Drawing {
        let height = |line: usize| top + (LEGEND_LINE_HEIGHT * line as u32) as i32 + 14;
        let style = font(16, BLACK, HPos::Left);
        for (index, series) in self.series.iter().enumerate() {
            let (x, y) = (95 + 430 * (index % 2) as i32, height(index / 2));
            area.draw(&Circle::new((x, y), 4, style_of(index).1))?;
            area.draw_text(series.label, &style, (x + 12, y))?;
        }
        let notes = self.notes.iter().chain(&last_note);
        for (note, line) in notes.zip(self.series.len().div_ceil(2)..) {
            area.draw_text(note, &style, (90, height(line) + 6))?;
        }
        Ok(())
    }

    fn render(&self, svg: &mut String) -> Drawing {
        let everything = || {
            self.series
                .iter()
                .flat_map(|series| series.dots.iter().chain(&series.roof))
        };
        let (x, y) = (
            padded(everything().map(|dot| dot.0)),
            padded(everything().map(|dot| dot.1)),
        );
        let below = self.footer_height();
        let area = SVGBackend::with_string(svg, (SIZE.0, SIZE.1 + below)).into_drawing_area();
        area.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&area)
            .caption(&self.title, ("sans-serif", 24))
            .margin(20)
            .margin_bottom(below + 10)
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
            .y_desc(self.y_label)
            .x_label_formatter(&|value| abbreviate(*value))
            .y_label_formatter(&|value| abbreviate(*value))
            .draw()?;
        let mut dots = Vec::new();
        for (index, series) in self.series.iter().enumerate() {
            let (colour, style) = style_of(index);
            let roof = series.roof.iter().copied();
            chart.draw_series(LineSeries::new(roof, colour.mix(0.45).stroke_width(2)))?;
            chart.draw_series(series.dots.iter().map(|&dot| Circle::new(dot, 4, style)))?;
            let pixels = series.dots.iter().map(|dot| chart.backend_coord(dot));
            dots.extend(
                pixels
                    .zip(series.names)
                    .map(|(at, name)| (at, name, colour)),
            );
        }

        let (across, down) = chart.plotting_area().get_pixel_range();
        let frame = Area {
            top_left: (across.start, down.start),
            bottom_right: (across.end, down.end),
        };
        let mut room = Room::new(frame, dots.iter().map(|dot| dot.0));
        // The fastest are named first.
        dots.sort_by_key(|((_, y), ..)| *y);
        let mut named = 0;
        for &(dot, name, colour) in dots.iter().filter(|_| dots.len() <= MAX_NAMED_DOTS) {
            let Some(edge) = room.take(dot, name) else {
                continue;
            };
            let (side, gap) = match edge.0 > dot.0 {
                true => (HPos::Left, -2),
                false => (HPos::Right, 2),
            };
            area.draw_text(name, &font(12, colour, side), edge)?;
            if edge.1 != dot.1 {
                area.draw(&PathElement::new(
                    [dot, (edge.0 + gap, edge.1)],
                    colour.mix(0.5),
                ))?;
            }
            named += 1;
        }
        let unnamed = (named < dots.len()).then(|| {
            format!(
                "There is room to name {named} of {} points; the CSV has all.",
                dots.len()
            )
        });
        self.draw_footer(&area, SIZE.1 as i32, unnamed)?;
        area.present()
    }
}

/// A series's colour, and how its marks are drawn: hollow, once the colours are used up.
pub(super) fn style_of(series: usize) -> (RGBColor, ShapeStyle) {
    let colour = COLOURS[series % COLOURS.len()];
    match series / COLOURS.len() % 2 {
        0 => (colour, colour.mix(0.75).filled()),
        _ => (colour, colour.stroke_width(2)),
    }
}

pub(super) fn font(size: i32, colour: RGBColor, side: HPos) -> TextStyle<'static> {
    let font = ("sans-serif", size).into_font();
    font.color(&colour).pos(Pos::new(side, VPos::Center))
}
