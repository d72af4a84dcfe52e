//! Draws charts, one below the other, as an SVG file.

use std::io::{self, Write};
use std::ops::Range;

use plotters::coord::Shift;
use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::layout::{printable, shortened};
use crate::plotting::{abbreviate, padded, ticks};

const WIDTH: u32 = 960;
const MARGIN: i32 = 20;
const FONT: (&str, i32) = ("sans-serif", 16);
/// The height of a line in that font, and a generous width of a character.
const LINE: i32 = 20;
const CHARACTER: i32 = 8;

pub(super) type Point = (f64, f64);
type Pixel = (i32, i32);
type Drawn = Result<(), DrawingAreaErrorKind<io::Error>>;

pub(super) struct Chart {
    pub(super) title: String,
    pub(super) x: Axis,
    pub(super) y: Axis,
    /// Of the area between the axes.
    pub(super) height: i32,
    pub(super) layers: Vec<Layer>,
    pub(super) notes: Vec<&'static str>,
}

/// Marks of one colour. Layers with a name and marks make the legend.
pub(super) struct Layer {
    pub(super) name: String,
    pub(super) colour: RGBColor,
    pub(super) marks: Vec<Mark>,
}

pub(super) enum Mark {
    Dot(Point),
    Cross(Point),
    Line(Vec<Point>),
    /// Between two corners.
    Bar(Point, Point),
    /// To the right of the point.
    Beside(Point, String),
}

#[derive(Clone)]
pub(super) struct Axis {
    title: String,
    range: Range<f64>,
    is_logarithmic: bool,
    ticks: Vec<(f64, String)>,
}

impl Axis {
    /// With about six round ticks, each followed by `unit`.
    pub(super) fn linear(title: &str, range: Range<f64>, unit: &str) -> Self {
        let rough = (range.end - range.start) / 8.0;
        let decade = 10f64.powf(rough.log10().floor());
        let mut steps = [1.0, 2.0, 5.0].into_iter().map(|it| it * decade);
        let step = steps.find(|&it| it >= rough).unwrap_or(10.0 * decade);
        let first = (range.start / step).ceil();
        let decimals = (-step.log10().floor()).clamp(0.0, 9.0) as usize;
        let values = (0..=8).map(|index| (first + f64::from(index)) * step);
        let ticks = values.filter(|it| range.contains(it));
        let ticks = ticks.map(|it| (it, format!("{it:.decimals$}{unit}")));
        Self::named(title, range.clone(), ticks.collect())
    }

    /// The ticks are the names of `values` if those leave each other room, or else round numbers.
    pub(super) fn logarithmic(title: &str, mut values: Vec<(f64, String)>) -> Self {
        values.sort_by(|a, b| a.0.total_cmp(&b.0));
        values.dedup();
        let range = padded(values.iter().map(|it| it.0));
        let per_pixel = (range.end / range.start).ln() / f64::from(WIDTH as i32 - 8 * MARGIN);
        let have_room = values.windows(2).all(|two| {
            let characters = (two[0].1.len() + two[1].1.len()) / 2 + 1;
            (two[1].0 / two[0].0).ln() > per_pixel * f64::from(CHARACTER) * characters as f64
        });
        let round = ticks(&range).into_iter().map(|it| (it, abbreviate(it)));
        let (title, ticks) = match have_room {
            true => (format!("Problem, by {}", title.to_lowercase()), values),
            false => (title.into(), round.collect()),
        };
        Self {
            is_logarithmic: true,
            ..Self::named(&title, range, ticks)
        }
    }

    pub(super) fn named(title: &str, range: Range<f64>, ticks: Vec<(f64, String)>) -> Self {
        Self {
            title: title.into(),
            range,
            is_logarithmic: false,
            ticks,
        }
    }

    fn label(&self, value: f64) -> String {
        let tick = self.ticks.iter().find(|tick| tick.0 == value);
        tick.map_or(String::new(), |tick| tick.1.clone())
    }
}

impl Ranged for Axis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, &value: &f64, (from, to): (i32, i32)) -> i32 {
        let scale = |it: f64| if self.is_logarithmic { it.ln() } else { it };
        let [start, end] = [self.range.start, self.range.end].map(scale);
        let share = ((scale(value) - start) / (end - start)).clamp(0.0, 1.0);
        from + (share * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        self.ticks.iter().map(|tick| tick.0).collect()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

pub(super) fn write(charts: &[Chart], out: &mut dyn Write) -> io::Result<()> {
    let mut svg = String::new();
    draw_all(charts, &mut svg).map_err(io::Error::other)?;
    out.write_all(svg.as_bytes())
}

fn draw_all(charts: &[Chart], svg: &mut String) -> Drawn {
    let height = charts
        .iter()
        .map(Chart::whole_height)
        .sum::<i32>()
        .max(3 * LINE);
    let whole = SVGBackend::with_string(svg, (WIDTH, height as u32)).into_drawing_area();
    whole.fill(&WHITE)?;
    if charts.is_empty() {
        let text = "No record has a timing of a right result.";
        whole.draw(&Text::new(text, (MARGIN, MARGIN), FONT))?;
    }
    let mut rest = whole.clone();
    for chart in charts {
        let (own, below) = rest.split_vertically(chart.whole_height());
        chart.draw(&own)?;
        rest = below;
    }
    whole.present()
}

impl Chart {
    /// Each entry with its place, in rows below the title; and where the last row ends.
    fn legend(&self) -> (Vec<(Pixel, String, RGBColor)>, i32) {
        let (mut entries, mut x, mut y) = (Vec::new(), MARGIN, 2 * LINE + 8);
        let named = self.layers.iter();
        for layer in named.filter(|it| !it.name.is_empty() && !it.marks.is_empty()) {
            let name = shortened(&layer.name, 56);
            let width = 36 + CHARACTER * name.chars().count() as i32;
            if x + width > WIDTH as i32 {
                (x, y) = (MARGIN, y + LINE);
            }
            entries.push(((x, y), name, layer.colour));
            x += width;
        }
        (entries, y + LINE + 10)
    }

    fn footer(&self) -> i32 {
        LINE * self.notes.len() as i32 + 20
    }

    fn whole_height(&self) -> i32 {
        self.legend().1 + self.height + 50 + self.footer()
    }

    fn draw(&self, area: &DrawingArea<SVGBackend, Shift>) -> Drawn {
        let title = shortened(&self.title, 88);
        area.draw(&Text::new(title, (MARGIN, 16), ("sans-serif", 22)))?;
        let (legend, top) = self.legend();
        for ((x, y), name, colour) in legend {
            area.draw(&Rectangle::new([(x, y), (x + 12, y + 12)], colour.filled()))?;
            area.draw(&Text::new(name, (x + 18, y), FONT))?;
        }
        let footer = self.whole_height() - self.footer();
        for (line, note) in (0..).zip(&self.notes) {
            area.draw(&Text::new(*note, (MARGIN, footer + 14 + LINE * line), FONT))?;
        }

        let widest = self.y.ticks.iter().map(|it| it.1.chars().count()).max();
        let labels = CHARACTER * widest.unwrap_or(0).min(48) as i32;
        let mut chart = ChartBuilder::on(area)
            .margin_top(top)
            .margin_bottom(self.footer())
            .margin_left(MARGIN)
            .margin_right(3 * MARGIN)
            .x_label_area_size(50)
            .y_label_area_size(labels + if self.y.title.is_empty() { 20 } else { 36 })
            .build_cartesian_2d(self.x.clone(), self.y.clone())?;
        chart
            .configure_mesh()
            .bold_line_style(BLACK.mix(0.1))
            .light_line_style(TRANSPARENT)
            .label_style(FONT)
            .x_desc(&self.x.title)
            .y_desc(&self.y.title)
            .x_label_formatter(&|value| self.x.label(*value))
            .y_label_formatter(&|value| self.y.label(*value))
            .draw()?;
        let plane = chart.plotting_area();
        for Layer { colour, marks, .. } in &self.layers {
            for mark in marks {
                match mark {
                    Mark::Dot(at) => plane.draw(&Circle::new(*at, 3, colour.filled())),
                    Mark::Cross(at) => plane.draw(&Cross::new(*at, 5, colour.stroke_width(2))),
                    Mark::Line(path) => {
                        plane.draw(&PathElement::new(path.clone(), colour.stroke_width(2)))
                    }
                    Mark::Bar(a, b) => plane.draw(&Rectangle::new([*a, *b], colour.filled())),
                    Mark::Beside(at, words) => {
                        let font = ("sans-serif", 14).into_font().color(&BLACK);
                        let font = font.pos(Pos::new(HPos::Left, VPos::Center));
                        let text = Text::new(printable(words), (5, 0), font);
                        plane.draw(&(EmptyElement::at(*at) + text))
                    }
                }?;
            }
        }
        Ok(())
    }
}
